"""Small runs that between them call every kernel. `python -m validation.kernels` checks that they do."""

from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from distperm.analyses import ANALYSES
from distperm.inputs.text.plain_numbers import parse_plain
from distperm.runs.lifecycle import call
from distperm.stats.catalog import WITH_CALLS, WITHOUT_CALLS
from distperm.stats.scoring import score_masks
from distperm.stats.tails import splitting
from distperm.tools.options import SimulateOptions
from distperm.tools.simulate import simulate

_GENES = 12


def _run(command: str, **options: Any) -> Any:
    return call(ANALYSES[command], {"workers": 1, "quiet": True, **options})


def _cohort(samples: int, *, is_awkward: bool = False) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Give expression, a cause that it follows ever more closely, and a sheet. Awkward values have ties and gaps."""
    rng, ids = np.random.default_rng(0), [f"S{number}" for number in range(samples)]
    is_case = np.arange(samples) % 5 == 0
    cause = is_case + rng.normal(0, 0.1, (_GENES, samples))
    expression = rng.standard_normal(cause.shape) + np.linspace(0, 5, _GENES)[:, None] * cause
    if is_awkward:
        expression[::3], expression[1::3] = expression[::3].round(), np.exp(3 * expression[1::3])
        cause[::2], cause[1::4] = cause[::2].round(), np.exp(12 * cause[1::4])
        expression[rng.random(cause.shape) < 0.05] = np.nan
    sheet = {"sample": ids, "group": np.where(is_case, "case", "control"), "batch": np.arange(samples) % 2}
    genes = [f"G{number}" for number in range(_GENES)]
    frames = pd.DataFrame(expression, genes, ids), pd.DataFrame(cause, genes, ids)
    return *frames, pd.DataFrame(sheet).assign(age=rng.normal(60, 10, samples))


def _in_every_design(command: str, causes: tuple[str, ...] = (), **options: Any) -> None:
    """Run on a cohort that is enumerated and on one that has tails, tidy and awkward, plain and adjusted."""
    for samples, is_awkward, design in (
        (7, False, {}),
        (100, False, {}),
        (60, True, {}),
        (100, True, {"strata": "batch"}),
        (100, True, {"covariates": "age"}),
    ):
        expression, cause, sheet = _cohort(samples, is_awkward=is_awkward)
        matrices = {name: cause.apply(np.roll, shift=index).abs() for index, name in enumerate(causes)}
        _run(command, expression=expression, samples=sheet, permutations=1000, **matrices, **design, **options)


def _explain(_: Path) -> None:
    for statistic in WITHOUT_CALLS:
        _in_every_design("explain", ("by",), statistic=statistic, label="above:0.5", keep_suspect_samples=True)
    expression, cause, _sheet = _cohort(60)
    for kind, label, step in product(
        (np.float32, float), ("cluster-high:0.5", "top:0.2"), ("quantile", "center-genes")
    ):
        _run("explain", expression=expression.astype(kind), by=cause, label=label, preprocess=step, method="fixed")
    parse_plain(b"1\n", ord("\t"), 1)


def _outliers(_: Path) -> None:
    groups: dict[str, Any] = {"group": "group", "case": "case", "tail_depth": 6}
    _in_every_design("outliers", statistic=list(WITH_CALLS), fdr="discrete", fwer=True, **groups)
    # Splitting is the last resort of some statistics, which no small cohort is sure to need.
    for scorer, *_others in score_masks.signatures:
        splitting._climb.compile((scorer, *splitting._climb.signatures[0][1:]))


def _cis(_: Path) -> None:
    for statistic in ("normal-scores", "pearson", "spearman"):
        _in_every_design("cis", ("by", "methylation"), statistic=statistic, keep_suspect_samples=True)


def _genome(folder: Path) -> None:
    """Run what needs a whole cohort, with reports."""
    simulate(SimulateOptions.check({"out": folder, "genes": 600, "samples": 60}))
    files = {name: str(folder / f"{name}.tsv") for name in ("expression", "samples")}
    placed = files | {"annotation": str(folder / "genes.tsv"), "where": "status=tumour"}
    sets = {"sets": str(folder / "gene_sets.gmt"), "permutations": 200, "min_size": 3}
    for name in ("segments.seg", "copy_number.tsv"):
        genome = placed | {"copy_number": str(folder / name), "permutations": 200}
        cis = _run("cis", out=folder / f"cis-{name}", **genome)
        trans = _run("trans", out=folder / f"trans-{name}", **genome)
    _run("enrich", result=cis, out=folder / "enrich", **sets)
    _run("enrich", result=trans, locus="G001", **sets)
    _run("outliers", out=folder / "rare", **files)
    outliers = _run("outliers", group="status", case="tumour", method="fixed", permutations=200, **files)
    _run("enrich", result=outliers, **sets)
    _run("subtypes", outliers=outliers, model="tree", bootstraps=100, shuffles=100, out=folder / "tree")
    classes = _run("subtypes", outliers=outliers, out=folder / "mixture")
    _run("assign", subtypes=classes, expression=files["expression"])


REHEARSALS: tuple[Callable[[Path], None], ...] = (_outliers, _cis, _explain, _genome)
