"""The plan of `subtypes`: take the cases, grow their tree if they have calls, and class them by the chosen model."""

from collections.abc import Callable

from threadpoolctl import threadpool_limits

from distperm.analyses.subtypes.by_mixture import classes_by_mixture
from distperm.analyses.subtypes.by_tree import classes_by_tree, plan_tree
from distperm.analyses.subtypes.cases import from_matrix, from_outliers
from distperm.analyses.subtypes.options import SubtypesOptions
from distperm.analyses.subtypes.tables import class_table
from distperm.data.loader import Loader
from distperm.runs.outcome import Outcome, SmallArray


def plan_subtypes(options: SubtypesOptions, loader: Loader) -> Callable[[], Outcome]:
    plan = loader.plan
    cases = from_matrix(options, loader) if options.expression else from_outliers(options, plan)
    plan.note(cases.selection)
    tree = plan_tree(plan, options, cases.selected) if cases.selected else None

    def finish() -> Outcome:
        with threadpool_limits(1):  # Dask's threads already fill the cores, and BLAS's would change the last bits.
            if tree and options.model == "tree":
                outcome = classes_by_tree(tree, cases)
            else:
                outcome = classes_by_mixture(plan, cases, options.seed)
            if tree:
                tree.add_to(outcome, cases.ids)
        outcome.facts["findings"].insert(0, cases.selection)
        unassigned = int(outcome.tables["samples"]["subtype"].isna().sum())
        outcome.facts["counts"] |= {"cases": len(cases.ids), "unassigned": unassigned}
        outcome.tables |= {"classes": class_table(outcome.facts["classes"]), "sheet": cases.shown}
        outcome.arrays["sample"] = SmallArray(cases.ids, ("sample",))
        cases.add_to(outcome)
        return outcome

    return finish
