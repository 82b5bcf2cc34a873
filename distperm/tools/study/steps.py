"""The analyses that a study's data allow, as a config."""

import math
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import yaml

from distperm.analyses.cis.catalog import CAUSES
from distperm.analyses.outliers.options import FEWEST_CASES
from distperm.inputs.samples.ids import group_columns
from distperm.narration import counted
from distperm.store.paths import StorePath
from distperm.store.tables import to_tsv
from distperm.tools.options import StudyOptions
from distperm.tools.study.choices import (
    Expression,
    check_panels,
    choose_cause,
    choose_expression,
    choose_normals,
    has_segments,
)
from distperm.tools.study.patients import Patients, read_patients
from distperm.tools.study.profiles import Download
from distperm.tools.study.survey import Cause, Survey
from distperm.urls import public_name

GROUPS = "tumours_and_normals.tsv"
_HEADER = """\
# Written by `distperm study`, which will not replace it once you have edited it.
# Start it with `distperm run`, and add --overwrite after changing an analysis.
"""
_FEWEST_NORMALS, _FAINT_IN = 10, 0.9
_TRANS_SHUFFLES = 200
"""The usual 1,000 would take longer than all the other analyses together."""
_SHUFFLES_WITH_NORMALS = 2000
"""Thousands of genes differ from normal tissue, and their far tails would take minutes."""


@dataclass
class Steps:
    """A config in the making. Its paths are absolute."""

    title: str
    notes: list[str]
    cautions: list[str]
    defaults: dict[str, Any]
    analyses: dict[str, dict[str, Any]] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    groups: bytes | None = None
    """The contents of GROUPS, if an analysis reads it."""

    def add(self, name: str, command: str, **options: Any) -> None:
        self.analyses[name] = {"command": command} | {key: value for key, value in options.items() if value != []}

    def skip(self, name: str, reason: str) -> None:
        self.analyses.pop(name, None)
        self.skipped[name] = reason

    def document(self) -> dict[str, Any]:
        parts = "title", "defaults", "analyses", "skipped", "cautions", "notes"
        return {"out": "."} | {name: value for name in parts if (value := getattr(self, name))}

    def text(self, out: StorePath) -> bytes:
        """Give the file. Paths inside `out` are relative, so that it can be moved, and a URL keeps no secret."""

        def portable(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: portable(item) for key, item in value.items()}
            if isinstance(value, list):
                return list(map(portable, value))
            is_path = isinstance(value, str) and value.partition("://")[0].isalnum() and "://" in value
            value = value.removeprefix(f"{out.url}/") if isinstance(value, str) else value
            return public_name(value) if is_path else value

        return (_HEADER + yaml.safe_dump(portable(self.document()), sort_keys=False, allow_unicode=True)).encode()


def _path(chosen: Expression | Cause) -> str:
    return chosen.profile.file().url


def plan_steps(download: Download, survey: Survey, options: StudyOptions, home: StorePath) -> Steps:
    """Choose the data and the analyses. `home` is where GROUPS will be written."""
    expression = choose_expression(download, survey)
    survey.check_annotation(expression.matrix)
    patients = read_patients(download, survey, expression.matrix.samples)
    found = {
        kind: choose_cause(kind, download, survey, expression.matrix, patients.tumours)
        for kind in CAUSES
        if kind != "by"
    }
    causes = {kind: cause for kind, cause in found.items() if cause}
    if "mutations" in causes:
        check_panels(download, survey)
    matrices = [expression.matrix, *(cause.matrix for cause in causes.values())]
    has_repeats = any(len(group_columns(matrix.samples)) < len(matrix.samples) for matrix in matrices)
    if has_repeats:
        survey.notes.append("Where a file has several columns for one sample, they are averaged.")
    defaults: dict[str, Any] = {
        "expression": _path(expression),
        "preprocess": expression.scale.steps,
        "annotation": options.annotation and StorePath.of(options.annotation).url,
        "samples": [profile.file().url for profile in patients.sheets],
        "exclude_samples": sorted(patients.normals + patients.repeats),
        "duplicate_samples": "mean" * has_repeats,
        "strata": patients.strata,
    }
    defaults = {key: value for key, value in defaults.items() if value} | {"seed": options.seed}
    steps = Steps(download.about["name"], survey.notes, survey.cautions, defaults)
    _add_cis_and_trans(steps, expression, causes, patients, survey, download)
    _add_outliers(steps, expression, choose_normals(download, survey, expression), patients, home)
    steps.add("subtypes", "subtypes", expression=_path(expression), show_columns=patients.shown)
    return steps


def _add_cis_and_trans(
    steps: Steps,
    expression: Expression,
    causes: dict[str, Cause],
    patients: Patients,
    survey: Survey,
    download: Download,
) -> None:
    preprocess = []
    if causes and (faint := expression.scale.faint):
        least = math.ceil(_FAINT_IN * len(patients.tumours))
        preprocess = [*expression.scale.steps, f"drop-low:{faint:g}:{least}"]
        steps.notes.append(
            f"Genes below one part per million of the sample ({faint:g} on the log scale) in {_FAINT_IN:.0%} of the "
            "tumours are barely expressed, and cis and trans leave them out."
        )

    def add(name: str, used: dict[str, Cause], **options: Any) -> None:
        suspects = {sample for cause in used.values() for sample in cause.suspects}
        excluded = sorted({*suspects, *steps.defaults.get("exclude_samples", ())}) if suspects else []
        files = {kind: _path(cause) for kind, cause in used.items()}
        steps.add(name, name, **files, preprocess=preprocess, exclude_samples=excluded, **options)

    build = f", on {download.build}" * bool(download.build)
    positions = f"Add --overwrite and --annotation with a GTF file from GENCODE or a refFlat file from UCSC{build}."
    remedy = f" Segments need gene positions. {positions}" * (not survey.annotation and has_segments(download))
    if causes:
        add("cis", causes)
    else:
        steps.skip("cis", f"It needs copy number, methylation or mutations.{remedy}")
    if "copy_number" not in causes:
        steps.skip("trans", f"It needs copy number.{remedy}")
    elif survey.annotation or any("start" in each.matrix.genes for each in (expression, causes["copy_number"])):
        add("trans", {"copy_number": causes["copy_number"]}, permutations=_TRANS_SHUFFLES)
        steps.notes.append(
            f"trans takes {_TRANS_SHUFFLES} shuffles, so its least p is {1 / (_TRANS_SHUFFLES + 1):.3f}. For a paper, "
            "raise its permutations in the config."
        )
    else:
        steps.skip("trans", f"It needs gene positions, and so do the focal peaks of cis. {positions}")


def _add_outliers(
    steps: Steps, expression: Expression, apart: Expression | None, patients: Patients, home: StorePath
) -> None:
    tumours = patients.tumours
    normals = [*patients.normals, *(apart.matrix.samples if apart else ())]
    if expression.scale.are_z_scores and not expression.profile.is_described("log|all[_ ]sample|array"):
        steps.skip("outliers", "It needs a log scale, and these z-scores may be of unlogged values.")
    elif len(tumours) >= FEWEST_CASES:
        steps.add("outliers", "outliers")
    elif len(normals) < _FEWEST_NORMALS:
        steps.skip(
            "outliers",
            f"It needs {FEWEST_CASES} tumours or {_FEWEST_NORMALS} normals, and the study has {len(tumours):,} and "
            f"{len(normals):,}.",
        )
    if len(normals) < _FEWEST_NORMALS:
        return
    groups = dict.fromkeys(tumours, "tumour") | dict.fromkeys(normals, "normal")
    steps.groups = to_tsv(pd.DataFrame({"sample": list(groups), "group": list(groups.values())}))
    steps.notes.append(
        f"The tumours are also compared with {counted(len(normals), 'normal')}"
        + (f", from {apart.profile.title}." if apart else ".")
        + f" That takes {_SHUFFLES_WITH_NORMALS:,} shuffles; for smaller p-values, remove its method from the config."
    )
    steps.add(
        "outliers-vs-normals" if {"outliers"} & {*steps.analyses, *steps.skipped} else "outliers",
        "outliers",
        expression=[_path(each) for each in (expression, apart) if each],
        samples=(home / GROUPS).url,
        group="group",
        case="tumour",
        method="fixed",
        permutations=_SHUFFLES_WITH_NORMALS,
        # The sheet has chosen the samples, and has no other columns.
        **dict.fromkeys(sorted(steps.defaults.keys() & {"exclude_samples", "strata"})),
    )
