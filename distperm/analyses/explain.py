"""Which genes' expression follows an explanatory measurement? (Hautaniemi et al. 2002)"""

from dataclasses import dataclass

import numpy as np

from distperm.analyses.cohort import Cohort
from distperm.analyses.lifecycle import Context, Outcome
from distperm.analyses.plan import describe_plan
from distperm.analyses.table import Status
from distperm.analyses.testing import Labels, test_genes
from distperm.clusters.job import Arrays, Job
from distperm.errors import InputError, examples
from distperm.inputs.gene_ids import AMBIGUOUS, UNMATCHED, GeneMatch
from distperm.inputs.gene_table import gene_table
from distperm.inputs.maf import is_from_maf
from distperm.narration import counted
from distperm.options.analyses import ExplainOptions
from distperm.options.syntax import Term, parse_rule
from distperm.prepare.default_rule import default_rule
from distperm.prepare.grid import Grid
from distperm.prepare.labels import Labeller, resolve
from distperm.prepare.passes import reorder
from distperm.prepare.survey import Survey, survey
from distperm.regions import find_regions
from distperm.store.matrices import Matrix


@dataclass(frozen=True)
class _ByRule(Labels):
    explanatory: Grid
    labeller: Labeller
    stored = ("explanatory", "labels")

    def read(self, rows: slice) -> Arrays:
        values = self.explanatory[rows]
        return {"explanatory": values, "labels": self.labeller(values)}


def explain(options: ExplainOptions, context: Context) -> Outcome | None:
    job, cohort = context.job, Cohort(options, context)
    selection, rule = cohort.selection, parse_rule(options.label) if options.label else None
    if options.by_column is None:
        by = cohort.read(options.by, "by")
        if rule and rule.text:
            raise InputError("The rule equals:VALUE is for a column of words in --by-column.")
        selection = cohort.selection = selection.apply_options([by]).match(by).finish()
        expression = cohort.expression()
        explanatory = Grid.of_samples(by.values, selection.columns_in(by))
        rows = _match_genes(job, cohort, by, explanatory)
    else:
        selection = cohort.selection = selection.apply_options().require(options.by_column).finish()
        expression = cohort.expression()
        by = _from_sheet(cohort, options, rule)
        explanatory, rows = Grid.whole(by.values), np.zeros(len(cohort.genes), int)
    design, strata = selection.design(), selection.strata()
    if job.dry:
        describe_plan(job, options, expression.shape, explanatory.shape)
        return None

    expression = cohort.preprocess(expression, cohort.matrices[0])
    explanatory = cohort.preprocess(explanatory, by, "by_")
    seen = survey(job, explanatory, strata.max() + 1)
    _check_values(job, options, by.name, seen, selection.ids)
    rule = rule or default_rule(seen.least.min(), seen.most.max(), seen.is_whole, by.name)
    labeller = resolve(job, by.name, explanatory, seen, rule, strata, options.neutral)
    job.narrator.note(f"Group 1 is the {labeller.description}, by the rule {rule}.")

    status = np.select(
        [(rows == AMBIGUOUS) | cohort.ambiguous, rows == UNMATCHED, seen.facts["filtered"][np.maximum(rows, 0)]],
        [Status.AMBIGUOUS_ID, Status.UNMATCHED, Status.FILTERED],
        Status.OK,
    )
    for column in {"symbol", "chromosome", "start", "end"} & (set(by.genes) - set(cohort.genes)):
        cohort.genes = cohort.genes.assign(**{column: by.genes[column].reindex(rows).to_numpy()})
    labels = _ByRule(reorder(job, "explanatory-aligned", explanatory, rows), labeller)
    # A gene's own copy number pushes it one way. A column that all genes share raises some and lowers others.
    expected = "two-sided" if options.by_column else "greater" if rule.sign > 0 else "less"
    alternative = options.alternative or expected
    outcome = test_genes(job, options, cohort, expression, labels, design, status, [options.statistic], alternative)

    outcome.facts["options"]["label"] = str(rule)
    outcome.facts["labels"] = {"description": labeller.description, "cuts": labeller.stated_cuts}
    outcome.arrays.setdefault("explanatory", labels.explanatory)
    if (regions := find_regions(outcome.tables["genes"])) is not None:
        outcome.tables["regions"] = regions
    return outcome


def _from_sheet(cohort: Cohort, options: ExplainOptions, rule: Term | None) -> Matrix:
    """Make a column of the sheet into a matrix of one row, which every gene then meets."""
    sheet, column = cohort.selection.sheet, str(options.by_column)
    if options.by_preprocess and set(options.by_preprocess) & {"center-samples", "cpm", "quantile"}:
        raise InputError("--by-column has one value per sample, so steps that work within a sample cannot apply.")
    if rule and rule.name.startswith("z-"):
        raise InputError(f"--by-column has one value per sample, so the rule {rule} has nothing to compare it with.")
    if rule and rule.text:
        values = sheet.equals(column, rule.text)
    elif set(sheet.levels(column)) == {"true", "false"}:
        values = sheet.levels(column) == "true"
    elif (numbers := sheet.numbers(column)) is not None:
        values = numbers
    else:
        raise InputError(
            f"The column {column!r} holds words: {examples(sorted(set(sheet.column(column))))}. "
            "Say which is group 1, with --label equals:VALUE."
        )
    return Matrix(f"the column {column!r}", np.array([values], float), gene_table([column]), cohort.selection.ids)


def _match_genes(job: Job, cohort: Cohort, by: Matrix, explanatory: Grid) -> np.ndarray:
    ids = cohort.genes["gene"]
    match = cohort.match(cohort.genes, by)
    rows = _merge_identical(match, explanatory, job)
    job.narrator.note(
        f"Matched {counted(int((rows >= 0).sum()), 'gene')} and {counted(explanatory.shape[1], 'sample')}."
    )
    for code, problem in ((UNMATCHED, "not in"), (AMBIGUOUS, "repeated, with differing values, in")):
        if len(lost := ids[rows == code]):
            job.narrator.note(f"Not tested: {counted(len(lost), 'gene')} {problem} {by.name}: {examples(lost)}.")
    met = [*rows, *(row for candidates in match.candidates.values() for row in candidates)]
    unused = np.setdiff1d(np.arange(len(by.genes)), met)
    sides = [("The expression", by.name, by.genes["gene"], by.genes["gene"].iloc[unused])]
    if not is_from_maf(by):  # A MAF names only the genes that are mutated.
        sides.append((by.name, "the expression", ids, ids[rows == UNMATCHED]))
    for name, other, genes, lacked in sides:
        if 5 * len(lacked) > len(genes):
            job.narrator.caution(
                f"{name} lacks {len(lacked):,} of the {len(genes):,} genes of {other}, such as "
                f"{examples(lacked[:3])}. If that is unexpected, check that both use one kind of id."
            )
    return rows


def _merge_identical(match: GeneMatch, explanatory: Grid, job: Job) -> np.ndarray:
    """Where a repeated id has the same values in all its rows, any of them will do."""
    repeated = np.unique([row for candidates in match.candidates.values() for row in candidates]).astype(int)
    contents: dict[int, int] = {}
    for part in job.chunks(len(repeated)):
        values = np.nan_to_num(explanatory[repeated[part]], nan=np.inf) + 0.0
        contents.update(zip(repeated[part].tolist(), (hash(row.tobytes()) for row in values), strict=True))
    for gene, candidates in match.candidates.items():
        if len({contents[row] for row in candidates}) == 1:
            match.rows[gene] = candidates[0]
    return match.rows


def _check_values(job: Job, options: ExplainOptions, name: str, seen: Survey, samples: list[str]) -> None:
    if not seen.count.any():
        raise InputError(f"{name} has no values left for the selected samples.")
    if infinite := seen.facts["infinite"].sum():
        job.narrator.note(f"{infinite:,} infinite values of {name} count as missing.")
    if suspects := [samples[index] for index in np.flatnonzero(seen.suspects())]:
        finding = (
            f"In {name}, the values of {examples(suspects)} spread over ten times as wide as the cohort's "
            f"(SD {np.nanmax(seen.sd):.3g}, against a median of {np.nanmedian(seen.sd):.3g})."
        )
        if not options.keep_suspect_samples:
            raise InputError(
                f"{finding} A broken array can take over the labels. "
                f"Add --exclude-samples {','.join(suspects)}, or --keep-suspect-samples."
            )
        job.narrator.note(f"{finding} Kept, as asked.")
