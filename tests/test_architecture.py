"""The pins follow the declared dependencies, and an analysis keeps to its folder. `make lint` checks the layers."""

import ast
import re
import tomllib

from conftest import ROOT

from distperm.analyses import ANALYSES
from distperm.stats.catalog import WITH_CALLS, WITHOUT_CALLS


def test_the_pins_cover_every_dependency():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    for pins in (ROOT / "requirements").iterdir():
        pinned = set(re.findall(r"(?m)^[\w-]+", pins.read_text()))
        assert {re.match(r"[\w-]+", line)[0] for line in declared} <= pinned, pins.name


def named_in(source):
    """Give the commands and statistics that the code tests for, and the analyses' own options that it lists."""
    names = {*ANALYSES, *WITH_CALLS, *WITHOUT_CALLS}
    models = [analysis.options for analysis in ANALYSES.values()]
    options = {name for model in models for name in model.model_fields}
    shared = {name for model in models for base in model.__bases__ if base.__doc__ for name in base.model_fields}
    found = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Compare) and re.search(r"command|statistic|analysis|\.name", ast.unparse(node)):
            found |= names & {part.value for part in ast.walk(node) if isinstance(part, ast.Constant)}
        elif isinstance(node, ast.Tuple | ast.List | ast.Set) and len(node.elts) > 1:
            items = {getattr(item, "value", None) for item in node.elts}
            if items <= ANALYSES.keys() or (items <= options and any("_" in name for name in items - shared)):
                found |= items
    return found


def test_nothing_outside_an_analysis_asks_for_it_by_name():
    faulty = 'options.command == "explain" or statistic.name in ("copa",) or ("by_column", "strata")'
    assert named_in(faulty) == {"explain", "copa", "by_column", "strata"}
    package = ROOT / "distperm"
    # The demo and a study are users of the analyses, and the kernels implement the statistics.
    exempt = [*map(package.joinpath, ("tools/demo.py", "tools/study", "stats")), *(package / "analyses").glob("*/")]
    files = [path for path in package.rglob("*.py") if not any(map(path.is_relative_to, exempt))]
    assert {str(path): names for path in files if (names := named_in(path.read_text()))} == {}
