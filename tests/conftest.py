import http.server
import os
import shutil
import subprocess
import threading
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from browsers import Browser, start_chromium, start_firefox
from hypothesis import settings

from distperm.cli.main import run_command
from distperm.comparison.chunk_test import ChunkTest
from distperm.inputs.sheets.reading import read_sheet
from distperm.options.sheets import SheetOptions

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("seeded")

collect_ignore = [] if "DISTPERM_ISOLATED" in os.environ else ["isolated"]

ROOT = Path(__file__).parent.parent


def need(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    if missing:
        give_up = pytest.fail if os.environ.get("DISTPERM_REQUIRE_PROGRAMS") else pytest.skip
        give_up(f"needs {', '.join(missing)} on the PATH; .ci/run installs it")


@pytest.fixture(scope="session")
def public():
    """Public cohorts and reference values, which are not ours to distribute."""
    folder = Path(os.environ.get("DISTPERM_PUBLIC_DATA", ROOT.parent / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("the public cohorts are absent; set DISTPERM_PUBLIC_DATA")
    return folder


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command line in an empty folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more, status=0):
        found = run_command([*line.split(), *map(str, more)])
        out, err = capsys.readouterr()
        assert found == status, out + err
        assert "Warning" not in err
        return err if status else out

    return run


@pytest.fixture
def r(tmp_path):
    need("Rscript")

    def run(package, code):
        if subprocess.run(["Rscript", "-e", f"library({package})"], capture_output=True).returncode:
            need(f"R's {package}")
        subprocess.run(["Rscript", "-e", f"library({package}); {code}"], cwd=tmp_path, check=True, capture_output=True)

    return run


def _browser(start, tmp_path_factory, *programs):
    need(*programs)
    downloads = tmp_path_factory.mktemp("downloads")
    with start(downloads) as driver:
        yield Browser(driver, downloads)


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    yield from _browser(start_chromium, tmp_path_factory, "chromium", "chromedriver")


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    yield from _browser(start_firefox, tmp_path_factory, "firefox-esr", "geckodriver")


@pytest.fixture(params=["chromium", "firefox"])
def browser(request):
    return request.getfixturevalue(request.param)


def make_cohort(genes=60, samples=40, seed=0, missing=0.03):
    rng = np.random.default_rng(seed)
    ids = pd.Index([f"G{row}" for row in range(genes)], name="gene"), [f"S{column}" for column in range(samples)]
    gained = rng.random((genes, samples)) < rng.uniform(0.05, 0.4, (genes, 1))
    is_case = np.arange(samples) % 5 < 3
    values = rng.lognormal(2, 0.3, gained.shape) + 6 * gained * (np.arange(genes) % 4 == 0)[:, None]
    values[1::10] += 12 * (is_case & (rng.random(samples) < 0.8))
    values[rng.random(values.shape) < missing] = np.nan
    sheet = {
        "status": np.where(is_case, "tumour", "normal"),
        "batch": rng.choice(["x", "y"], samples),
        "purity": rng.random(samples).round(2),
    }
    return SimpleNamespace(
        expression=pd.DataFrame(values.round(2), *ids),
        by=pd.DataFrame((gained + rng.normal(0, 0.1, gained.shape)).round(2), *ids),
        sheet=pd.DataFrame(sheet, pd.Index(ids[1], name="sample")),
    )


@pytest.fixture
def cohort(tmp_path):
    """A small cohort, in memory and as e.tsv, c.tsv and s.tsv."""
    made = make_cohort()
    for name, frame in (("e", made.expression), ("c", made.by), ("s", made.sheet)):
        frame.to_csv(tmp_path / f"{name}.tsv", sep="\t", na_rep="NA")
    return made


@pytest.fixture
def interrupt(cli, monkeypatch):
    """Leave a run unfinished, with three of its six chunks tested."""

    def run(command):
        real = ChunkTest.__call__
        done = []

        def fail_later(task, rows):
            if len(done) == 3:
                raise OSError("the disk went away")
            done.append(rows)
            return real(task, rows)

        with monkeypatch.context() as patch:
            patch.setattr(ChunkTest, "__call__", fail_later)
            assert "resumes" in cli(f"{command} --chunk-genes 10 --workers 1", status=1)

    return run


@pytest.fixture
def web(tmp_path):
    """Serve the test's folder on loopback, with no ranges or listings. Set `status` to make it fail."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def send_head(self):
            return self.send_error(server.status) if server.status else super().send_head()

        def list_directory(self, path):
            self.send_error(403)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        server.status, server.host = None, f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def sheet_of(source):
    return read_sheet(SheetOptions(samples=source))


def in_input_order(result, statistic=None):
    genes = result.genes if statistic is None else result.genes[result.genes["statistic"] == statistic]
    return genes.sort_values("row").set_index("gene")


def assert_same(left, right):
    pd.testing.assert_frame_equal(left.genes, right.genes, check_exact=True)
