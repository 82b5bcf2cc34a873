"""Which cases share their outlier genes? (Wang and Rekaya 2010)"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from distperm.analyses.lifecycle import Context, Outcome, keep_array
from distperm.clusters.job import Arrays, Job, joined, slices
from distperm.errors import InputError, examples
from distperm.inputs.sheet_table import Sheet
from distperm.inputs.sheets import read_sheet
from distperm.narration import Narrator, counted
from distperm.options.analyses import SubtypesOptions
from distperm.results import Result, open_result
from distperm.stats.sharing import nulls
from distperm.stats.sharing.classes import SIGNIFICANT, assign, choose_classes, coverages
from distperm.stats.sharing.tree import SHARED, count_returns, grow_tree, members, pack

MOST_CASES, MOST_CALLS = 10_000, 100_000_000
_BLOCKS = 20


def subtypes(options: SubtypesOptions, context: Context) -> Outcome | None:
    job = context.job
    source = open_result(options.outliers) if isinstance(options.outliers, str) else options.outliers
    if not isinstance(source, Result) or source.run["command"] != "outliers":
        raise InputError("`subtypes` needs a result of `outliers`, or its folder.")
    statistic = options.statistic or (source.statistics[0] if len(source.statistics) == 1 else "lsoss")
    genes, selection = _select(source, statistic, options)
    is_case = source.array("is_case")[:]
    cases = [sample for sample, case in zip(source.samples, is_case, strict=True) if case]
    if len(cases) > MOST_CASES or len(cases) * len(genes) > MOST_CALLS:
        raise InputError(
            f"{len(genes):,} genes in {len(cases):,} cases are past the limits of {MOST_CASES:,} cases and "
            f"{MOST_CALLS:,} calls. Select fewer genes, with --max-q."
        )
    shown = _shown_columns(options, source.tables["sheet"][is_case], cases, job.narrator)
    job.narrator.note(selection)
    job.narrator.note(f"Clustering {counted(len(cases), 'case')} by their calls in those genes.")
    if job.dry:
        job.narrator.say(f"Tasks: about {3 * _BLOCKS}. This was a dry run: nothing was clustered or written.")
        return None

    calls = np.ascontiguousarray(source.matrix("calls", genes["row"], statistic).to_numpy(bool)[:, is_case])
    tree = grow_tree(pack(calls, np.arange(len(calls))))
    subtrees = pd.DataFrame(tree, columns=["left", "right", "size", "shared"]).assign(
        support=0.0, p_value=1.0, p_gaussian=1.0
    )
    if tree[:, SHARED].any():
        signs = np.where(genes["direction"] == "less", -1, 1)[:, None]
        ranks = (signs * source.matrix("expression", genes["row"]).loc[:, is_case]).rank(axis=1).to_numpy()
        subtrees = subtrees.assign(**_assess(job, options, calls, tree, ranks))

    chosen = choose_classes(calls, tree, subtrees["p_value"].to_numpy())
    names, cores = [f"C{number + 1}" for number in range(len(chosen))], [members(tree)[row] for row in chosen]
    signatures = [calls[:, core].all(axis=1) for core in cores]
    samples = _case_table(cases, names, calls, cores, signatures)
    subtrees["subtype"] = pd.Series(names, chosen, "string")
    listed = genes[genes.columns.intersection(["gene", "symbol", "row"])].reset_index(drop=True)
    parts = [listed[signature].assign(subtype=name) for name, signature in zip(names, signatures, strict=True)]
    in_signatures = pd.concat(parts or [listed[:0].assign(subtype="")], ignore_index=True)[["subtype", *listed]]

    classes = [_describe_class(subtrees.loc[row], samples, shown) for row in chosen]
    facts = {
        "options": {"statistic": statistic},
        "source": {key: source.run.get(key) for key in ("run_id", "options")},
        "counts": {"genes": len(genes), "cases": len(cases), "unassigned": int(samples["subtype"].isna().sum())},
        "classes": classes,
        "findings": [selection, *_findings(classes, len(genes))],
    }
    tables = {"samples": samples, "signatures": in_signatures, "subtrees": subtrees, "selected": listed, "sheet": shown}
    outcome = Outcome(tables, {}, facts, {"tree.nwk": _newick(subtrees, cases)})
    if len(calls):
        keep_array(job, outcome, "calls", calls, ("gene", "sample"))
        keep_array(job, outcome, "gene", listed["gene"], ("gene",))
    keep_array(job, outcome, "sample", cases, ("sample",))
    return outcome


def _select(source: Result, statistic: str, options: SubtypesOptions) -> tuple[pd.DataFrame, str]:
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


def _bootstrap(calls: np.ndarray, tree: np.ndarray, seed: int, block: slice) -> Arrays:
    return {"counts": count_returns(calls, tree, seed, block.start, block.stop)[None]}


def _null_block(null: Callable[[range], np.ndarray], block: slice) -> Arrays:
    return {"counts": null(range(block.start, block.stop))}


def _assess(job: Job, options: SubtypesOptions, calls: np.ndarray, tree: np.ndarray, ranks: np.ndarray) -> Arrays:
    """Give each subtree its support and both p-values. Every replicate has a seed of its own."""

    def replicate(label: str, task: Callable[[slice], Arrays], count: int) -> np.ndarray:
        return joined(job.map(label.lower(), label, task, slices(count, max(count // _BLOCKS, 25))), "counts")

    returns = replicate("Bootstrap", partial(_bootstrap, calls, tree, options.seed), options.bootstraps)
    shuffles = replicate(
        "Shuffles", partial(_null_block, partial(nulls.under_shuffling, calls, options.seed)), options.shuffles
    )
    gaussian = partial(nulls.under_one_gaussian, nulls.normal_scores(ranks), calls.sum(axis=1), options.seed)
    with threadpool_limits(1):  # Dask's threads already fill the cores.
        draws = replicate("Gaussian", partial(_null_block, gaussian), options.shuffles)
    return {
        "support": returns.sum(axis=0) / options.bootstraps,
        "p_value": nulls.subtree_p_values(tree, shuffles),
        "p_gaussian": nulls.subtree_p_values(tree, draws),
    }


def _case_table(
    cases: list[str], names: list[str], calls: np.ndarray, cores: list[list[int]], signatures: list[Any]
) -> pd.DataFrame:
    subtype = [names[number] if number >= 0 else None for number in assign(calls, cores, signatures)]
    core = np.isin(np.arange(len(cases)), [case for own in cores for case in own])
    columns = {f"coverage_{name}": column for name, column in zip(names, coverages(calls, signatures).T, strict=True)}
    return pd.DataFrame({"sample": cases, "subtype": pd.array(subtype, "string"), "core": core, **columns})


def _describe_class(subtree: pd.Series, samples: pd.DataFrame, shown: pd.DataFrame) -> dict[str, Any]:
    inside = (samples["subtype"] == subtree["subtype"]).to_numpy(bool, na_value=False)

    def tally(values: pd.Series) -> str:
        return ", ".join(f"{count} {value or 'missing'}" for value, count in values.value_counts().items())

    return {
        "subtype": subtree["subtype"],
        "core": int(subtree["size"]),
        "assigned": int(inside.sum() - subtree["size"]),
        "signature": int(subtree["shared"]),
        **{name: float(subtree[name]) for name in ("support", "p_value", "p_gaussian")},
        **{f"{column} in the core": tally(shown[column][inside & samples["core"]]) for column in shown},
        **{f"{column} in all": tally(shown[column][inside]) for column in shown},
    }


def _findings(classes: list[dict[str, Any]], genes: int) -> list[str]:
    if not genes:
        return ["No gene is selected, so there is nothing to cluster."]
    if not classes:
        return [
            "No class is significant: no group of up to four fifths of the cases shares more outlier genes than "
            "shuffled calls would."
        ]
    sentences = [
        f"Found {counted(len(classes), 'class')} of cases that share more outlier genes than shuffled calls would."
    ]
    for found in classes:
        verdict = (
            "It is a distinct group: co-expression alone does not explain it"
            if found["p_gaussian"] < SIGNIFICANT
            else "It could be part of a continuum: co-expression alone can explain it"
        )
        sentences.append(
            f"{found['subtype']} has {counted(found['core'], 'core case')} that share "
            f"{counted(found['signature'], 'gene')} "
            f"(p = {found['p_value']:.2g}, support {found['support']:.0%}), and {found['assigned']} more assigned. "
            f"{verdict} (p = {found['p_gaussian']:.2g})."
        )
    return sentences


def _newick(subtrees: pd.DataFrame, cases: list[str]) -> str:
    """Label inner nodes `support/p/Gaussian p`. Clusters that share nothing hang side by side from the root."""
    texts = ["'" + case.replace("'", "''") + "'" for case in cases]
    for node in subtrees.to_dict("records"):
        children = f"{texts[int(node['left'])]},{texts[int(node['right'])]}"
        label = f"{node['support']:.3g}/{node['p_value']:.3g}/{node['p_gaussian']:.3g}"
        texts.append(f"({children}){label}" if node["shared"] else children)
    return (texts[-1] if subtrees["shared"].iloc[-1] else f"({texts[-1]})") + ";\n"
