"""Compiled code is cached safely."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

import distperm
from distperm.analyses.explain.options import ExplainOptions
from distperm.clusters.executor import Executor
from distperm.data.lazy import is_constant
from distperm.narration import Narrator
from distperm.runs import first_run
from distperm.stats import kernel_cache
from distperm.stats.jit import Kernel
from distperm.tools import compiling

CODE = """
import sys, numpy as np
from distperm.data.lazy import is_constant
for kind in sys.argv[1:]:
    assert is_constant(np.ones(3, kind)) and not is_constant(np.arange(3).astype(kind))
print(sum(is_constant.stats.cache_hits.values()))
"""
KINDS = ["f8", "f4", "i8", "i2"]


def start(folder, *kinds):
    return subprocess.Popen(
        [sys.executable, "-c", CODE, *kinds], env=os.environ | {"NUMBA_CACHE_DIR": str(folder)}, stdout=subprocess.PIPE
    )


def hits(process):
    return int(process.communicate()[0])


def test_processes_that_start_together_each_keep_their_own_code(tmp_path):
    assert list(map(hits, [start(tmp_path, kind) for kind in KINDS])) == [0] * 4
    assert hits(start(tmp_path, *KINDS)) == 4


def test_a_damaged_cache_is_passed_over(tmp_path):
    hits(start(tmp_path, "f8"))
    for path in tmp_path.rglob("*.kernel"):
        path.write_bytes(b"")
    assert hits(start(tmp_path, "f8")) == 0


def test_the_key_covers_every_file_with_a_kernel_and_no_page(tmp_path):
    package = shutil.copytree(Path(distperm.__file__).parent, tmp_path / "distperm")
    compiled = [path for path in package.rglob("*.py") if re.search("^@(kernel|helper|inline)", path.read_text(), re.M)]
    assert package / "data/lazy.py" in compiled
    key = kernel_cache.kernel_sources(package)
    assert all(path.read_bytes() in key for path in compiled)
    assert (package / "report/explorer.py").read_bytes() not in key


def test_numbas_private_parts_still_load_code_without_the_compiler(tmp_path):
    hits(start(tmp_path, "f8"))
    assert list(tmp_path.rglob("*.kernel")), "Numba did not use our cache"
    code = CODE + "assert 'numba.np.linalg' not in sys.modules"
    found = subprocess.run(
        [sys.executable, "-c", code, "f8"], env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, capture_output=True
    )
    assert (found.stdout.strip(), found.returncode) == (b"1", 0), found.stderr


def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path):
    (tmp_path / "file").touch()
    assert hits(start(tmp_path / "file", "f8")) == 0


@pytest.mark.parametrize(
    ("platform", "added", "lacking", "cpus"),
    [
        ("x86_64-linux", "avx512f avx512bw avx512cd avx512dq avx512vl", "", ["x86-64-v4", "x86-64-v3"]),
        ("x86_64-linux", "avx512f avx512cd", "avx512vl", ["x86-64-v3"]),
        ("x86_64-linux", "", "avx2", []),
        ("x86_64-linux", "avx512f avx512bw avx512cd avx512dq avx512vl", "bmi2", []),
        ("aarch64-linux", "", "", ["generic"]),
    ],
)
def test_portable_code_is_taken_only_with_all_its_features(platform, added, lacking, cpus):
    usual = f"cx16 sahf popcnt sse3 ssse3 sse4.1 sse4.2 avx avx2 bmi bmi2 f16c fma lzcnt movbe xsave {added}"
    features = [f"+{name}" for name in usual.split() if name != lacking] + [f"-{lacking}"]
    assert [cpu for _, cpu, _ in kernel_cache.runnable((platform, "own", ",".join(features)))] == ["own", *cpus]


def rehearse_one_kernel(_folder):
    assert is_constant(np.ones(3))


def test_portable_kernels_serve_a_user_with_an_empty_cache(tmp_path, cli, monkeypatch):
    host = is_constant.targetctx.codegen().magic_tuple()
    if len(kernel_cache.runnable(host)) == 1:
        pytest.skip("this CPU is older than the portable ones")
    monkeypatch.setattr(compiling, "REHEARSALS", [rehearse_one_kernel])
    assert "holds 1 kernel for" in cli("compile --portable --out shared")
    files = list(Path("shared").rglob("*.kernel"))
    assert len(files) == len(kernel_cache.portable_cpus(host[0]))
    monkeypatch.setenv("DISTPERM_KERNELS", str(shutil.move("shared", tmp_path / "moved")))
    assert hits(start(tmp_path / "own", "f8")) == 1
    assert not (tmp_path / "own").exists()


@pytest.mark.parametrize(("workers", "method", "helpers"), [(2, "auto", 1), (1, "auto", 0), (2, "fixed", 0)])
def test_a_first_run_has_one_helper_if_a_core_is_free_and_ends_it(monkeypatch, workers, method, helpers):
    monkeypatch.setattr(first_run, "_started", set())
    kernel_cache.cache_folder().mkdir(parents=True, exist_ok=True)
    options, before = (
        ExplainOptions.check({"expression": "e", "by": "c", "method": method}),
        set(psutil.Process().children()),
    )
    with first_run.tails_compiled_aside(options, Executor("threads", workers, Narrator(None))):
        assert set(psutil.Process().children()) <= before
        for listener in Kernel.on_compiling * 2:
            listener()
        assert len(set(psutil.Process().children()) - before) == helpers
    assert set(psutil.Process().children()) <= before
    assert not Kernel.on_compiling


def test_the_helper_compiles_the_tails_that_a_run_needs():
    code = """
import numpy as np, distperm
from distperm.runs.first_run import Kernel, estimate_a_tail
def compiled():
    return {(each, types) for each in Kernel.every if ".tails." in each.__module__ for types in each.signatures}
estimate_a_tail("snr")
ahead, labels = compiled(), np.tile(np.arange(200) < 15, (4, 1))
values = np.random.default_rng(0).normal(size=labels.shape) + 2 * labels
assert set(distperm.explain(values, by=labels, workers=1, quiet=True).genes["method"]) == {"tail"}
assert ahead and ahead == compiled()
"""
    subprocess.run([sys.executable, "-c", code], check=True)
