"""The tree of shared outlier genes: growing it, assessing its subtrees, and the classes that it gives."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from distperm.analyses.subtypes.cases import Cases, Selected
from distperm.analyses.subtypes.options import SubtypesOptions
from distperm.analyses.subtypes.tables import case_table, class_names, describe_class, findings, newick
from distperm.errors import InputError
from distperm.narration import counted
from distperm.runs.outcome import Outcome, SmallArray
from distperm.runtime.plan import Plan
from distperm.runtime.records import Joined
from distperm.runtime.refs import Ref
from distperm.runtime.sizes import slices
from distperm.stats.clustering import nulls
from distperm.stats.clustering.classes import choose_classes
from distperm.stats.clustering.tree import SHARED, count_returns, grow_tree, members, pack

MOST_CASES, MOST_CALLS = 10_000, 100_000_000
_MOST_ASSESSED_BESIDE_A_MIXTURE = 500
_LEAST_BLOCKS = 20


@dataclass(frozen=True)
class Tree:
    genes: pd.DataFrame
    calls: np.ndarray
    merges: np.ndarray
    assess: Callable[[], "_Assessment"]

    @cached_property
    def subtrees(self) -> pd.DataFrame:
        table = pd.DataFrame(self.merges, columns=["left", "right", "size", "shared"])
        return table.assign(**self.assess()._asdict(), subtype=pd.Series(dtype="string"))

    def add_to(self, outcome: Outcome, cases: list[str]) -> None:
        outcome.tables |= {"subtrees": self.subtrees, "selected": self.genes}
        outcome.texts["tree.nwk"] = newick(self.subtrees, cases)
        if len(self.calls):
            outcome.arrays["calls"] = SmallArray(self.calls, ("gene", "sample"))
            outcome.arrays["gene"] = SmallArray(self.genes["gene"], ("gene",))


def plan_tree(plan: Plan, options: SubtypesOptions, selected: Selected) -> Tree | None:
    """Beside a mixture, a tree that would take far longer than it is left unassessed or, past the limits, out."""
    genes, cases = selected.genes, int(selected.is_case.sum())
    if cases > MOST_CASES or cases * len(genes) > MOST_CALLS:
        past = (
            f"{len(genes):,} genes in {cases:,} cases are past the limits of {MOST_CASES:,} cases and "
            f"{MOST_CALLS:,} calls"
        )
        if options.model == "tree":
            raise InputError(f"{past}. Select fewer genes, with --max-q.")
        plan.note(f"No tree is grown: {past}.")
        return None
    plan.note(f"Growing the tree of {counted(cases, 'case')} by their calls in those genes.")
    calls = selected.matrix("calls", genes).astype(bool, copy=False)
    merges, listed = grow_tree(pack(calls, np.arange(len(calls)))), genes.filter(["gene", "symbol", "row"])
    with_assessment = partial(Tree, listed.reset_index(drop=True), calls, merges)
    if not merges[:, SHARED].any():
        return with_assessment(lambda: _Assessment(0.0, 1.0, 1.0))
    if options.model != "tree" and cases > _MOST_ASSESSED_BESIDE_A_MIXTURE:
        plan.note(f"Above {_MOST_ASSESSED_BESIDE_A_MIXTURE} cases, only --model tree gives it support and p-values.")
        return with_assessment(lambda: _Assessment(np.nan, np.nan, np.nan))
    signs = np.where(genes["direction"] == "less", -1, 1)[:, None]
    ranks = pd.DataFrame(signs * selected.matrix("expression", genes)).rank(axis=1).to_numpy()
    return with_assessment(partial(plan.compute, _assess(plan, options, calls, merges, ranks)))


def classes_by_tree(tree: Tree, cases: Cases) -> Outcome:
    calls, subtrees, listed = tree.calls, tree.subtrees, tree.genes
    chosen = choose_classes(calls, tree.merges, subtrees["p_value"].to_numpy())
    names, cores = class_names(len(chosen)), [members(tree.merges)[row] for row in chosen]
    signatures = [calls[:, core].all(axis=1) for core in cores]
    samples = case_table(cases.ids, names, calls, cores, signatures)
    subtrees["subtype"] = pd.Series(names, chosen, "string")
    parts = [listed[signature].assign(subtype=name) for name, signature in zip(names, signatures, strict=True)]
    in_signatures = pd.concat(parts or [listed[:0].assign(subtype="")], ignore_index=True)[["subtype", *listed]]
    classes = [describe_class(subtrees.loc[row], samples, cases.shown) for row in chosen]
    facts = {"counts": {"genes": len(listed)}, "classes": classes, "findings": findings(classes, len(listed))}
    return Outcome({"samples": samples, "signatures": in_signatures}, facts)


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
