"""The plan of `explain`: select and match, preprocess, label, test."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from distperm.analyses.explain.options import ExplainOptions
from distperm.comparison.chunk_test import Groups, Labelled
from distperm.comparison.regions import find_regions
from distperm.comparison.table import status_in_other
from distperm.comparison.testing import plan_test
from distperm.data.checks import check_values
from distperm.data.cohort import Cohort
from distperm.data.dataset import Dataset, Measurement
from distperm.data.default_rule import default_rule
from distperm.data.genes import find_genes, line_up
from distperm.data.labels import Labeller, fit_labeller
from distperm.data.lazy import LazyMatrix
from distperm.data.loader import Loader
from distperm.data.passes import reorder
from distperm.data.summary import Summary, summarise
from distperm.errors import InputError, examples
from distperm.inputs.genes.table import gene_table
from distperm.options.syntax import Term, parse_rule
from distperm.runs.outcome import Outcome
from distperm.runtime.refs import Ref


@dataclass(frozen=True)
class _ByRule(Groups):
    explanatory: LazyMatrix
    labeller: Ref[Labeller]
    status: Ref[np.ndarray]
    stored: ClassVar[Mapping[str, type]] = {"explanatory": float, "labels": np.int8}

    def read(self, rows: slice) -> Labelled:
        values = self.explanatory[rows]
        return Labelled(self.labeller.get()(values), self.status.get()[rows], values)


def plan_explain(options: ExplainOptions, loader: Loader) -> Callable[[], Outcome]:
    plan, cohort = loader.plan, Cohort.read(options, loader)
    asked = parse_rule(options.label) if options.label else None
    data, rows = (_with_matrix if options.by_column is None else _with_column)(cohort, options, asked)
    design, strata = data.samples.design(), data.samples.strata()
    data = data.preprocessed()

    by = data.matrices["by"]
    summary = summarise(plan, by.values, strata.max() + 1)
    plan.note(checks := plan.derive(check_values, summary, by.name, data.samples.ids, options.keep_suspect_samples))
    rule = plan.derive(_choose_rule, asked, summary, by.name, checks)
    labeller = fit_labeller(plan, by.name, by.values, summary, rule, asked, strata, options.neutral)
    plan.note(plan.derive(_describe_labels, labeller), labeller)
    groups = _ByRule(
        reorder(plan, by.values, rows), labeller, plan.derive(status_in_other, summary, rows, data.is_ambiguous)
    )
    # A gene's own copy number pushes it one way. A column that all genes share raises some and lowers others.
    expected = "two-sided" if options.by_column else "less" if asked and asked.sign < 0 else "greater"
    test = plan_test(data, options, groups, design, [options.statistic], options.alternative or expected)

    def finish() -> Outcome:
        outcome, labels = test(), plan.compute(labeller)
        outcome.facts["options"]["label"] = str(labels.rule)
        outcome.facts["labels"] = {"description": labels.description, "cuts": labels.stated_cuts}
        if (regions := find_regions(outcome.tables["genes"])) is not None:
            outcome.tables["regions"] = regions
        return outcome

    return finish


def _with_matrix(cohort: Cohort, options: ExplainOptions, rule: Term | None) -> tuple[Dataset, np.ndarray]:
    """Add the explanatory matrix, and give each gene's row in it."""
    by = cohort.read_other(options.by, "by", "explanatory")
    if rule and rule.text:
        raise InputError("The rule equals:VALUE is for a column of words in --by-column.")
    data = Dataset.of(cohort, cohort.everyone.apply_options([by]).match(by))
    values = LazyMatrix.of_samples(by.values, data.samples.columns_in(by))
    rows = line_up(data.plan, data.genes, find_genes(data.genes, cohort.files[0], by), by, values)
    return data.described_by(by.genes, rows).with_matrix("by", Measurement(by.name, by.genes, values)), rows


def _with_column(cohort: Cohort, options: ExplainOptions, rule: Term | None) -> tuple[Dataset, np.ndarray]:
    """Make a column of the sheet into a matrix of one row, which every gene then meets."""
    column = str(options.by_column)
    data = Dataset.of(cohort, cohort.everyone.apply_options().require(column))
    sheet = data.samples.sheet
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
    by = Measurement(f"the column {column!r}", gene_table([column]), LazyMatrix.whole(np.array([values], float)))
    return data.with_matrix("by", by), np.zeros(len(data.genes), int)


def _choose_rule(asked: Term | None, seen: Summary, name: str, _checks: list[str]) -> Term:
    return asked or default_rule(seen.least.min(), seen.most.max(), seen.is_whole, name)


def _describe_labels(labeller: Labeller) -> list[str]:
    return [f"Group 1 is the {labeller.description}, by the rule {labeller.rule}."]
