"""What a reader would call the explanatory values and the two groups, and when to use another analysis."""

import re
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

import pandas as pd

from distperm.comparison.methods import has_segments
from distperm.inputs.segments.scales import scale_clause
from distperm.options.syntax import parse_rule

_COPY_NUMBER = re.compile(r"(?i)(?<![a-z])(copy|cn[av]?|a?cgh|gistic\d?)(number)?(?![a-z])")
_MUTATIONS = re.compile(r"(?i)(?<![a-z])(mutations?|maf)(?![a-z])")


class Terms(NamedTuple):
    values: str
    """The title of an axis."""
    group1: str
    group0: str
    members: str
    """Completes "higher expression in ..."."""

    @classmethod
    def of(cls, run: dict[str, Any]) -> "Terms":
        """A matrix does not say what it measures, so this goes by its layout and its file's name."""
        options = run["options"]
        rule, column = parse_rule(options["label"]), options["by_column"]
        side = "high" if rule.sign > 0 else "low"
        if column and rule.name in ("equals", "given"):
            name = rule.text or "true"
            return cls(column, name, "other", f"the samples whose {column} is {name}")
        if column:
            return cls(column, f"{side} {column}", "other", f"the samples with {side} {column}")
        is_one_file = isinstance(options["by"], str) and not options["by"].startswith("<")
        file = PureWindowsPath(options["by"]).name if is_one_file else ""
        if has_segments(run) or _COPY_NUMBER.search(file):
            is_logged = any(step.startswith("log2") for step in options["by_preprocess"])
            is_logged |= any(scale_clause("log2") in note for note in run["notes"])
            change = "amplified" if rule.sign > 0 else "deleted"
            members = f"the samples where they are {change}"
            return cls("Copy number" + " (log2)" * is_logged, change, f"not {change}", members)
        if _MUTATIONS.search(file) and rule.sign > 0:
            return cls("Mutations", "mutated", "wild type", "the samples where they are mutated")
        members = f"the samples where they are {side} in {file or 'the explanatory matrix'}"
        return cls(f"Value in {file}" if file else "Explanatory value", side, "other", members)


def pointer_to_cis(genes: pd.DataFrame, options: dict[str, Any]) -> list[str]:
    """Give a sentence if over a fifth of the genes have the samples for a test, but not the labels."""
    has_enough = genes["n_group1"] + genes["n_group0"] >= 2 * options["min_group"]
    unlabelled = int(((genes["status"] == "too_few_samples") & has_enough).sum())
    if options["by_column"] or 5 * unlabelled <= len(genes):
        return []
    return [
        f"The labels leave {unlabelled:,} of the {len(genes):,} genes untested. `distperm cis` needs none: it tests "
        "every gene against the values themselves."
    ]
