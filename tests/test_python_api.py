"""The Python functions are typed, and their results are easy to ask."""

import inspect
import re
import subprocess
import sys
from fnmatch import fnmatch
from typing import Annotated

import numpy as np
import pandas as pd
import pytest
import signatures
import xarray as xr
from conftest import ROOT
from pydantic import Field

import distperm
from distperm.analyses import ANALYSES
from distperm.cli.parameters import ModelCommand, given_values
from distperm.options.base import Mark, Source, Sources
from distperm.options.cohort import CohortOptions
from distperm.options.matrices import with_prefix
from distperm.runs.analysis import Analysis
from distperm.tools.config import load_config

VALUES = pd.DataFrame(np.random.default_rng(0).normal(size=(4, 12)), ["g1", "g2", "g3", "g2"], list("abcdefghijkl"))
SHEET = pd.DataFrame({"status": ["case", "control"] * 6}, VALUES.columns)
ANNOTATION = "gene\tsymbol\tchromosome\tstart\tend\ng1\tERBB2\t1\t1\t9\ng3\tMYC\t1\t20\t29\n"


class PoolOptions(CohortOptions, with_prefix("left_", "the left matrix"), with_prefix("right_", "the right matrix")):
    """Stand in for an analysis with several inputs of each kind."""

    command = "pool"

    first: Annotated[Source, Mark.ARGUMENT] = Field(description="Another positional input.")
    results: Annotated[Sources, Mark.RESULT] = Field([], description="Earlier results.")


def outliers(**options):
    return distperm.outliers(VALUES, samples=SHEET, group="status", case="case", quiet=True, workers=1, **options)


@pytest.mark.parametrize("name", ANALYSES)
def test_signature_and_docstring_have_every_option(name):
    function, fields = getattr(distperm, name.replace("-", "_")), ANALYSES[name].options.model_fields
    assert inspect.signature(function).parameters.keys() == fields.keys()
    assert fields.keys() <= set(function.__doc__.splitlines())


def test_a_type_checker_follows_the_calls(tmp_path):
    (tmp_path / "use.py").write_text(
        "from pathlib import Path\n"
        "from typing import assert_type\n"
        "import numpy as np, distperm\n"
        "found = distperm.outliers([Path('a'), np.eye(2)], group='g', case=1, statistic=['t'], fdr='by')\n"
        "assert_type(found, distperm.Outliers)\n"
        "assert_type(distperm.subtypes(found, max_q=0.1), distperm.Subtypes)\n"
        "assert_type(distperm.explain('e', by='c', dry_run=True), distperm.Preview)\n"
        "distperm.explain('e', by='c', permutatons=10)\n"
        "distperm.explain('e', by='c', fdr='holm')\n"
        "distperm.explian\n"
    )
    # Following only these imports keeps the check to seconds.
    followed = "distperm,distperm.analyses.*,distperm.runs.hints,distperm.runs.result,distperm.runtime.preview"
    (tmp_path / "mypy.ini").write_text(
        f"[mypy]\nmypy_path={ROOT}\nfollow_imports=skip\nignore_missing_imports=True\n"
        f"[mypy-{followed},distperm.comparison.result]\nfollow_imports=silent\n"
    )
    said = subprocess.run([sys.executable, "-m", "mypy", "use.py"], cwd=tmp_path, capture_output=True, text=True).stdout
    assert re.findall(r"(?m)^use.py:(\d+): error", said) == ["8", "9", "10"], said
    assert (ROOT / "distperm/py.typed").exists()


def test_a_misspelt_keyword_gets_a_suggestion():
    with pytest.raises(distperm.InputError, match="Did you mean 'permutations'"):
        outliers(permutatons=10)


def test_a_dry_run_returns_the_plan():
    plan = outliers(dry_run=True)
    assert (type(plan), plan.shape) == (distperm.Preview, (4, 12))


def test_help_is_grouped_and_loads_no_numerical_library(cli):
    places = [cli("explain --help").index(f"  --{name} ") for name in ("by", "out", "seed", "workers", "by-layout")]
    assert places == sorted(places)
    code = "import sys; from distperm.cli.main import run_command as r; r(['explain', '-h']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "pandas", "dask", "xarray"} & set(loaded.split())


def test_a_new_analysis_needs_only_its_declaration(tmp_path, monkeypatch):
    monkeypatch.setitem(ANALYSES, "pool", Analysis(PoolOptions, "", "distperm.comparison.result:Result", {}))
    monkeypatch.setattr(Analysis, "package", property(lambda self: f"distperm.analyses.{self.name}"))
    texts = signatures.modules()
    text = texts[ROOT / "distperm/analyses/pool/api.py"]
    compile(text, "api.py", "exec")
    assert "expression: Matrices, first: Matrix, *, results: Earlier | Sequence[Earlier] = ()," in text
    assert {"left_layer:", "right_layer:"} <= set(text.split())
    assert '"pool": "distperm.analyses.pool.api"' in texts[ROOT / "distperm/__init__.py"]

    typed = ModelCommand("pool", PoolOptions, None).make_context("pool", "e f --results a --results b".split())
    assert PoolOptions.check(given_values(PoolOptions, typed.params)).results == ["a", "b"]
    (tmp_path / "c.yaml").write_text(
        "out: /o\ndefaults: {command: pool, expression: e, first: f}\n"
        "analyses: {all: {results: [b, old, a]}, a: {}, b: {}}"
    )
    batch = load_config(str(tmp_path / "c.yaml"))
    assert (list(batch.analyses), batch.needs["all"]) == (["a", "b", "all"], ["a", "b"])
    assert batch.analyses["all"].results == ["/o/b", str(tmp_path / "old"), "/o/a"]


def test_xarray_is_alike_in_memory_and_stored(tmp_path):
    held = outliers(statistic="t,os").to_xarray()
    outliers(statistic="t,os", out=tmp_path / "out", chunk_genes=2, no_report=True)
    result = distperm.open_result(tmp_path / "out")
    stored = result.to_xarray()
    assert stored["expression"].chunks == ((2, 2), (12,))
    xr.testing.assert_identical(stored.compute(), held)
    np.testing.assert_array_equal(stored["expression"].sel(gene="g3", sample=["c", "a"]), VALUES.loc["g3", ["c", "a"]])
    assert stored["p_value"].sel(statistic="os", gene="g1") == result.ranked("os").set_index("gene")["p_value"]["g1"]

    next(tmp_path.glob("out/runs/*/result.zarr/expression/c/1/0")).unlink()
    damaged = distperm.open_result(tmp_path / "out").to_xarray()["expression"]
    np.testing.assert_array_equal(damaged[:2], VALUES[:2])
    with pytest.raises(distperm.DistpermError, match="damaged"):
        damaged.compute()


def test_rows_are_ids_symbols_or_numbers(tmp_path):
    (tmp_path / "genes.tsv").write_text(ANNOTATION)
    result = outliers(annotation=tmp_path / "genes.tsv")
    for rows, expected in (("MYC", [2]), (["g2", 0, "ERBB2"], [1, 3, 0, 0]), (pd.Series([3, 2]), [3, 2]), ([], [])):
        np.testing.assert_array_equal(result.matrix("expression", rows), VALUES.iloc[expected])
    for arguments, message in (
        (("calls", "erb2"), "no gene 'erb2'. The closest are 'ERBB2'"),
        (("calls", 4), r"\(0 to 3\), not 4"),
        (("calls", [True]), "not True"),
        (("is_case",), "no matrix.*'expression', 'calls'"),
        (("call",), "It has .*'calls'"),
    ):
        with pytest.raises(distperm.InputError, match=message):
            result.matrix(*arguments)


def test_every_column_is_declared():
    found = outliers(fwer=True, method="fixed", permutations=50)
    classes = distperm.subtypes(found, max_p=1, bootstraps=5, shuffles=40, quiet=True, workers=1)
    for result in (found, classes):
        for table, columns in ANALYSES[result.run["command"]].tables.items():
            assert [name for name in result.tables[table] if not any(fnmatch(name, one) for one in columns)] == []
    assert classes.to_xarray()["calls"].dims == ("gene", "sample")
