"""Checking that results answer one question, and finding the tests that they share."""

from collections.abc import Callable
from typing import Any

from distperm.analyses.cis.catalog import JOINT
from distperm.analyses.combine.cohorts import Cohort
from distperm.errors import InputError, examples
from distperm.narration import Narrator
from distperm.options.syntax import parse_rule


def _differences(cohorts: list[Cohort], describe: Callable[[Cohort], Any]) -> str:
    """Say how the first cohort and the first one unlike it differ, or nothing if all agree."""
    first, *others = ((cohort.name, str(describe(cohort))) for cohort in cohorts)
    other = next((other for other in others if other[1].casefold() != first[1].casefold()), None)
    return "{!r} has {}, and {!r} has {}".format(*first, *other) if other else ""


def _require_same(cohorts: list[Cohort], describe: Callable[[Cohort], Any], remedy: str) -> None:
    if difference := _differences(cohorts, describe):
        raise InputError(f"The results answer different questions: {difference}. {remedy}")


def kind_of_group(cohort: Cohort) -> str:
    values = "low" if parse_rule(cohort.options["label"]).sign < 0 else "high"
    return f"{values} values of {'a column' if cohort.options['by_column'] else 'the explanatory matrix'}"


def _sheet_words(cohort: Cohort) -> str:
    options = cohort.options
    if cohort.command == "outliers":
        return f"the cases {options['group']}={options['case']}"
    value = parse_rule(options["label"]).text
    return f"the column {options['by_column']}" + f"={value}" * bool(value)


def _adjustment(cohort: Cohort) -> str:
    causes = cohort.result.run.get("alternatives", ())
    adjusted = [*cohort.options["covariates"], *(causes if len(causes) > 1 else ())]
    return f"{', '.join(sorted(adjusted))} in its model" if adjusted else "no covariates"


def check_question(cohorts: list[Cohort], narrator: Narrator, *, same_groups: bool) -> None:
    """Refuse results whose tests mean different things, and warn of lesser differences."""
    _require_same(cohorts, lambda cohort: f"run `{cohort.command}`", "Run one analysis on all the cohorts.")
    first = cohorts[0]
    if first.command == "cis":
        _require_same(cohorts, lambda cohort: f"the statistic {cohort.options['statistic']}", "Use one --statistic.")
    elif first.command == "explain":
        _require_same(cohorts, lambda cohort: f"{kind_of_group(cohort)} in group 1", "Label the cohorts alike.")
        if not first.options["by_column"] and (rules := _differences(cohorts, lambda each: each.options["label"])):
            narrator.caution(f"The cohorts are labelled by different rules: {rules}. Check that they mean one thing.")
    if not same_groups and (first.command == "outliers" or first.options.get("by_column")):
        _require_same(cohorts, _sheet_words, "If these are two names for the same groups, add --same-question.")
    if difference := _differences(cohorts, _adjustment):
        narrator.caution(f"The cohorts are adjusted differently: {difference}. So their effects are not quite alike.")


def shared_tests(cohorts: list[Cohort], narrator: Narrator) -> dict[str, str]:
    """Give each statistic or cause that two or more cohorts have, with the side on which it is combined."""
    layer, tests = cohorts[0].result.layer, {}
    for name in dict.fromkeys(name for cohort in cohorts for name in cohort.result.layers):
        having = [cohort for cohort in cohorts if name in cohort.result.layers]
        sides = {cohort.alternative(name): cohort.name for cohort in having}
        if len(having) == 1:
            narrator.note(f"Left out: {name}, which only {having[0].name!r} has.")
        elif name == JOINT and _differences(having, lambda cohort: cohort.result.layers):
            narrator.note("Left out: joint, since the cohorts' models have different causes.")
        elif {"greater", "less"} <= sides.keys():
            raise InputError(
                f"The results answer different questions: for {name}, {sides['greater']!r} looked for higher "
                f"expression, and {sides['less']!r} for lower. Run them with one --alternative."
            )
        else:
            tests[name] = next((side for side in sides if side != "two-sided"), "two-sided")
            if len(sides) > 1:
                narrator.note(f"{name} is combined on the side `{tests[name]}`, which all cohorts tested.")
    for cohort in cohorts:
        if not tests.keys() & set(cohort.result.layers):
            others = dict.fromkeys(name for other in cohorts if other is not cohort for name in other.result.layers)
            raise InputError(
                f"The results share no {layer}: {cohort.name!r} has {examples(cohort.result.layers)}, and the rest "
                f"have {examples(others)}. Run them with the same one."
            )
    return tests
