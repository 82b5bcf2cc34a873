"""A result is called up to date only where that can be shown."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from conftest import assert_same

import distperm

QUIET = {"label": "above:0.5", "quiet": True, "no_report": True}


def test_a_function_is_always_run_and_its_earlier_result_stays(cli, cohort):
    settings = {"quantile": 0.5}

    def shift(a, b, axis):
        return np.quantile(a, settings["quantile"], axis) - np.quantile(b, settings["quantile"], axis)

    options = {"by": cohort.by, "statistic": shift, "method": "fixed", "permutations": 64, **QUIET}
    first = distperm.explain(cohort.expression[:5], out="out", **options)
    assert distperm.explain(cohort.expression[:5], out="out", **options).run == first.run
    assert len(os.listdir("out/runs")) == 1
    settings["quantile"] = 0.9
    second = distperm.explain(cohort.expression[:5], out="out", **options)
    assert_same(second, distperm.explain(cohort.expression[:5], **options))
    assert not second.genes["score"].equals(first.genes["score"])
    assert_same(distperm.open_result(f"out/runs/{first.run['run_id']}"), first)


def test_a_store_on_a_web_server_is_read_again(cli, cohort, web):
    for values in (cohort.expression, -cohort.expression):
        values.to_csv("e.tsv", sep="\t")
        cli("ingest e.tsv --out e.zarr --overwrite")
        found = distperm.explain(f"http://{web.host}/e.zarr", by="c.tsv", out="out", **QUIET)
        assert_same(found, distperm.explain(values, by="c.tsv", **QUIET))


def test_a_quick_edit_on_a_web_server_is_seen(cli, cohort, web):
    command, before = f"explain http://{web.host}/e.tsv --by c.tsv --no-report --out out", os.stat("e.tsv")
    cli(command)
    Path("e.tsv").write_text(Path("e.tsv").read_text().replace(".7", ".8"))
    os.utime("e.tsv", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "differs in 'expression'" in cli(command, status=2)


def test_a_folder_of_links_is_what_they_lead_to(cli, cohort):
    cli("ingest e.tsv --out e.zarr")
    Path("links").mkdir()
    for name in os.listdir("e.zarr"):
        os.symlink(f"../e.zarr/{name}", f"links/{name}")
    result = distperm.explain("links", by="c.tsv", out="out", **QUIET)
    pd.testing.assert_frame_equal(result.matrix("expression"), cohort.expression)
    cli("ingest c.tsv --out e.zarr --overwrite")
    assert "differs in 'expression'" in cli("explain links --by c.tsv --label above:0.5 --out out", status=2)
    os.symlink("nowhere", "links/broken")
    assert "links/broken is a pipe or a broken link" in cli("explain links --by c.tsv --out other", status=2)
