"""The plan of `subtypes`: select genes, grow the tree, and assess its subtrees."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from distperm.analyses.outliers.options import DEFAULT_STATISTIC
from distperm.analyses.outliers.result import Outliers
from distperm.analyses.subtypes.expression import keep_expression
from distperm.analyses.subtypes.options import SubtypesOptions
from distperm.analyses.subtypes.tables import case_table, describe_class, findings, newick
from distperm.data.loader import Loader
from distperm.errors import InputError, examples
from distperm.inputs.sheets.reading import read_sheet
from distperm.inputs.sheets.table import Sheet
from distperm.narration import Narrator, counted
from distperm.runs.outcome import Outcome, SmallArray
from distperm.runtime.plan import Plan
from distperm.runtime.records import Joined
from distperm.runtime.refs import Ref
from distperm.runtime.sizes import slices
from distperm.stats.clustering import nulls
from distperm.stats.clustering.classes import choose_classes
from distperm.stats.clustering.tree import SHARED, count_returns, grow_tree, members, pack

MOST_CASES, MOST_CALLS = 10_000, 100_000_000
_LEAST_BLOCKS = 20


def plan_subtypes(options: SubtypesOptions, loader: Loader) -> Callable[[], Outcome]:
    plan = loader.plan
    source = Outliers.read(options.outliers) if isinstance(options.outliers, str) else options.outliers
    if not isinstance(source, Outliers) or source.run["command"] != "outliers":
        raise InputError("`subtypes` needs a result of `outliers`, or its folder.")
    statistic = options.statistic or (source.statistics[0] if len(source.statistics) == 1 else DEFAULT_STATISTIC)
    genes, selection = _select(source, statistic, options)
    is_case = source.array("is_case")[:]
    cases = [sample for sample, case in zip(source.samples, is_case, strict=True) if case]
    if len(cases) > MOST_CASES or len(cases) * len(genes) > MOST_CALLS:
        raise InputError(
            f"{len(genes):,} genes in {len(cases):,} cases are past the limits of {MOST_CASES:,} cases and "
            f"{MOST_CALLS:,} calls. Select fewer genes, with --max-q."
        )
    shown = _shown_columns(options, source.tables["sheet"][is_case], cases, plan.narrator)
    plan.note(selection)
    plan.note(f"Clustering {counted(len(cases), 'case')} by their calls in those genes.")

    calls = np.ascontiguousarray(source.matrix("calls", genes["row"], statistic).to_numpy(bool)[:, is_case])
    tree = grow_tree(pack(calls, np.arange(len(calls))))
    assessed = None
    if tree[:, SHARED].any():
        signs = np.where(genes["direction"] == "less", -1, 1)[:, None]
        ranks = (signs * source.matrix("expression", genes["row"]).loc[:, is_case]).rank(axis=1).to_numpy()
        assessed = _assess(plan, options, calls, tree, ranks)
    add_expression = keep_expression(plan, source, statistic, is_case, options.chunk_genes)

    def finish() -> Outcome:
        with threadpool_limits(1):  # Dask's threads already fill the cores.
            assessment = plan.compute(assessed) if assessed else _Assessment(0.0, 1.0, 1.0)
        subtrees = pd.DataFrame(tree, columns=["left", "right", "size", "shared"]).assign(**assessment._asdict())
        outcome = _classes(subtrees, tree, calls, genes, cases, shown)
        outcome.facts["findings"].insert(0, selection)
        origin = {key: source.run.get(key) for key in ("run_id", "options")}
        outcome.facts |= {"options": {"statistic": statistic}, "source": origin}
        add_expression(outcome)
        return outcome

    return finish


def _classes(
    subtrees: pd.DataFrame,
    tree: np.ndarray,
    calls: np.ndarray,
    genes: pd.DataFrame,
    cases: list[str],
    shown: pd.DataFrame,
) -> Outcome:
    chosen = choose_classes(calls, tree, subtrees["p_value"].to_numpy())
    names, cores = [f"C{number + 1}" for number in range(len(chosen))], [members(tree)[row] for row in chosen]
    signatures = [calls[:, core].all(axis=1) for core in cores]
    samples = case_table(cases, names, calls, cores, signatures)
    subtrees["subtype"] = pd.Series(names, chosen, "string")
    listed = genes[genes.columns.intersection(["gene", "symbol", "row"])].reset_index(drop=True)
    parts = [listed[signature].assign(subtype=name) for name, signature in zip(names, signatures, strict=True)]
    in_signatures = pd.concat(parts or [listed[:0].assign(subtype="")], ignore_index=True)[["subtype", *listed]]

    classes = [describe_class(subtrees.loc[row], samples, shown) for row in chosen]
    counts = {"genes": len(genes), "cases": len(cases), "unassigned": int(samples["subtype"].isna().sum())}
    facts = {"counts": counts, "classes": classes, "findings": findings(classes, len(genes))}
    tables = {"samples": samples, "signatures": in_signatures, "subtrees": subtrees, "selected": listed, "sheet": shown}
    arrays = {"sample": SmallArray(cases, ("sample",))}
    if len(calls):
        arrays |= {"calls": SmallArray(calls, ("gene", "sample")), "gene": SmallArray(listed["gene"], ("gene",))}
    return Outcome(tables, facts, arrays=arrays, texts={"tree.nwk": newick(subtrees, cases)})


def _select(source: Outliers, statistic: str, options: SubtypesOptions) -> tuple[pd.DataFrame, str]:
    ranked = source.ranked(statistic)
    column, limit = ("q_value", options.max_q) if options.max_q else ("p_value", options.max_p or 0.05)
    genes = ranked[ranked[column] < limit]
    by_chance = limit * len(genes if options.max_q else ranked)
    verb = "has" if len(genes) == 1 else "have"
    sentence = f"{counted(len(genes), 'gene')} {verb} {column[0]} < {limit:g} by {statistic}"
    return genes, f"{sentence}, where chance alone would give up to about {by_chance:,.0f}."


def _shown_columns(
    options: SubtypesOptions, stored: pd.DataFrame, cases: list[str], narrator: Narrator
) -> pd.DataFrame:
    """Give the cases' values in `show_columns`, from `samples` or else from what the outliers run stored."""
    if options.samples is not None and options.show_columns:
        sheet = read_sheet(options)
        if sheet.by_position:
            raise InputError(f"{sheet.name} has no sample ids to find the cases by. Give --samples a table with ids.")
        rows, ids = sheet.rows_of(cases)
        lacking = [case for case, own in zip(cases, rows, strict=True) if not own]
        if len(lacking) == len(cases):
            raise InputError(
                f"No samples in common: the cases are {examples(cases, 3)}, and {sheet.name} has {examples(ids, 3)}."
            )
        if lacking:
            narrator.note(f"{sheet.name} lacks {counted(len(lacking), 'case')}: {examples(lacking)}.")
        for note in sheet.notes:
            narrator.note(note)
        sheet = sheet.take(cases, rows)
        return pd.DataFrame({name: sheet.column(name) for name in options.show_columns})
    sheet = Sheet("The result of `outliers`", stored)
    try:
        return pd.DataFrame({name: sheet.column(name) for name in options.show_columns}, range(len(cases)))
    except InputError as error:
        raise InputError(f"{error} Add --samples with the sample sheet.") from None


class _Counts(NamedTuple):
    counts: Joined


class _Assessment(NamedTuple):
    """For each subtree."""

    support: np.ndarray | float
    p_value: np.ndarray | float
    p_gaussian: np.ndarray | float


def _bootstrap(calls: np.ndarray, tree: np.ndarray, seed: int, block: slice) -> _Counts:
    return _Counts(count_returns(calls, tree, seed, block.start, block.stop)[None])


def _null_block(null: Callable[[range], np.ndarray], block: slice) -> _Counts:
    return _Counts(null(range(block.start, block.stop)))


def _assessment(tree: np.ndarray, bootstraps: int, returns: _Counts, *by_null: _Counts) -> _Assessment:
    p_values = (nulls.subtree_p_values(tree, draws.counts) for draws in by_null)
    return _Assessment(returns.counts.sum(axis=0) / bootstraps, *p_values)


def _assess(
    plan: Plan, options: SubtypesOptions, calls: np.ndarray, tree: np.ndarray, ranks: np.ndarray
) -> Ref[_Assessment]:
    """Add the stages behind each subtree's support and both p-values. Every replicate has a seed of its own."""

    def replicate(label: str, task: Callable[[slice], _Counts], count: int) -> Ref[_Counts]:
        # Small data get few tasks.
        size = max(count // max(_LEAST_BLOCKS, plan.sizes.slots), 25 if calls.size < 1 << 16 else 1)
        return plan.stage(label.lower(), label, task, slices(count, size), _Counts)

    shuffled = partial(nulls.under_shuffling, calls, options.seed)
    gaussian = partial(nulls.under_one_gaussian, nulls.normal_scores(ranks), calls.sum(axis=1), options.seed)
    return plan.derive(
        _assessment,
        tree,
        options.bootstraps,
        replicate("Bootstrap", partial(_bootstrap, calls, tree, options.seed), options.bootstraps),
        replicate("Shuffles", partial(_null_block, shuffled), options.shuffles),
        replicate("Gaussian", partial(_null_block, gaussian), options.shuffles),
    )
