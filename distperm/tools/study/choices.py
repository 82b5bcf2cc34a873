"""Choosing a study's expression, copy number, methylation and mutations."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from distperm.errors import InputError, examples
from distperm.inputs.genes.builds import declared_build
from distperm.inputs.text.delimited import open_text
from distperm.narration import counted
from distperm.store.matrices import Matrix
from distperm.tools.study.profiles import Download, Profile
from distperm.tools.study.scale import Z_SCORES, Scale, judge_scale
from distperm.tools.study.survey import Cause, Survey

_NO_GENES = r"(?<![a-z])(mi(cro)?[-_ ]?rna|circular|outliers?|discrete)(?![a-z])"
_OF_NORMALS = r"^normals/|(?<!ref_)normal_samples|_normals\b"
_SEGMENTS, _CALLS = r"(?<![a-z])seg(ments?|mented)?(?![a-z])", r"discrete|gistic|(^|_)data_cna\.\w"
_SELECTED_PROBE = r"(anti-?|least |negatively )correlat|negative correlation"
_ENOUGH = 0.8
"""A better kind of data goes first if it has this share of the samples that another has."""


class Expression(NamedTuple):
    profile: Profile
    matrix: Matrix
    scale: Scale


def _columns(profile: Profile) -> int:
    with suppress(InputError), open_text(profile.file()) as text:
        return len(text.header)
    return 0


def _ranked_expression(profiles: list[Profile]) -> list[Profile]:
    """Sequencing goes before arrays, unless they have twice the samples, and normalised values before counts."""
    columns = {profile.name: _columns(profile) for profile in profiles}

    def rank(profile: Profile) -> tuple[bool | int, ...]:
        is_scaled = profile.is_called(Z_SCORES)
        most = max(columns[other.name] for other in profiles if other.is_called(Z_SCORES) == is_scaled)
        return (
            is_scaled,
            0 < 2 * columns[profile.name] < most,
            # The other z-scores are of unlogged values, and scaled by the tumours that are diploid for each gene.
            is_scaled and not profile.is_called("all[_ ]sample"),
            not profile.is_called("seq|rsem|tpm|[fr]pkm|cpm|count"),
            profile.is_called("count"),
            not profile.is_called("rsem|tpm"),
            -columns[profile.name],
        )

    return sorted(profiles, key=rank)


def choose_expression(download: Download, survey: Survey) -> Expression:
    def read(profile: Profile) -> Expression:
        matrix = survey.matrix(profile)
        return Expression(profile, matrix, judge_scale(matrix, profile))

    profiles = [each for each in download.of_kind("expression") if not each.is_called(_OF_NORMALS)]
    # A file that merges miRNA with mRNA still has the genes.
    usable = [each for each in profiles if not each.is_called(_NO_GENES) or each.is_called("merged")]
    chosen = None
    for profile in _ranked_expression(usable):
        if chosen and (not chosen.scale.are_z_scores or profile.is_called(Z_SCORES)):
            break
        if (found := survey.attempt(profile, read)) and not (chosen and found.scale.are_z_scores):
            chosen = found
    if chosen is None:
        others = examples((profile.title for profile in download.profiles if profile.place), 8) or "no data"
        reasons = " ".join(survey.cautions) or f"It has {others}."
        raise InputError(f"The study has no usable mRNA expression, which every analysis needs. {reasons}")
    size = f"{counted(len(chosen.matrix.genes), 'gene')} in {counted(len(chosen.matrix.samples), 'sample')}"
    survey.notes.append(
        f"Expression: {chosen.profile.title}, with {size}. It holds {chosen.scale.words}."
        + _passed_over(profiles, chosen.profile)
    )
    if chosen.scale.are_z_scores:
        survey.cautions.append(
            "The study's only usable expression is z-scores. They keep each gene's order of samples, so cis and trans "
            "lose little. But slopes are in standard deviations and not fold changes, barely expressed genes cannot "
            "be left out, outliers finds far fewer, and subtypes cannot tell the most variable genes."
        )
    return chosen


def choose_normals(download: Download, survey: Survey, expression: Expression) -> Expression | None:
    """Give the normals that have a file of their own, if they were measured as the tumours were."""

    def platform(profile: Profile) -> set[str]:
        return {word for word in ("seq", "array", "tpm", "[fr]pkm", "count") if re.search(word, profile.name, re.I)}

    def read(profile: Profile) -> Expression:
        matrix = survey.matrix(profile)
        if (scale := judge_scale(matrix, profile)).steps[-1:] != expression.scale.steps[-1:] or scale.are_z_scores:
            raise InputError("Its values are on another scale than the tumours'.")
        return Expression(profile, matrix, scale)

    for profile in [] if expression.scale.are_z_scores else download.of_kind("expression"):
        is_like = platform(profile) == platform(expression.profile) and not profile.is_called(f"{Z_SCORES}|{_NO_GENES}")
        if is_like and profile.is_called(_OF_NORMALS) and (found := survey.attempt(profile, read)):
            return found
    return None


def _passed_over(profiles: Sequence[Profile], chosen: Profile) -> str:
    others = [profile.title for profile in profiles if profile is not chosen and profile.place]
    return f" Passed over: {', '.join(others)}." if others else ""


def _copy_number_form(profile: Profile) -> str:
    if profile.is_called(_SEGMENTS):
        return "segments"
    is_continuous = profile.is_called("continuous|log2|linear") or not profile.is_called(_CALLS)
    return "values by gene" if is_continuous else "discrete calls"


def has_segments(download: Download) -> bool:
    return any(profile.is_called(_SEGMENTS) for profile in download.of_kind("copy_number"))


def _ranked_causes(kind: str, download: Download, survey: Survey) -> list[Profile]:
    profiles = download.of_kind(kind)
    if kind == "methylation":
        # Most probes of the larger arrays lie in gene bodies, where methylation does not silence.
        return sorted(profiles, key=lambda each: (_has_selected_probes(each), not each.is_called("27|promoter")))
    if kind != "copy_number":
        return sorted(profiles, key=lambda each: not each.meta)
    forms = ["segments", "values by gene", "discrete calls"]
    builds = declared_build(download.build), survey.annotation and survey.annotation.build
    if survey.annotation is None or (all(builds) and builds[0] != builds[1]):
        if has_segments(download):
            need = f"gene positions on {builds[0]}" if builds[0] else "gene positions"
            survey.notes.append(f"The segments are not used, since they need --annotation with {need}.")
        del forms[0]
    usable = [profile for profile in profiles if _copy_number_form(profile) in forms]
    return sorted(usable, key=lambda each: forms.index(_copy_number_form(each)))


def _has_selected_probes(profile: Profile) -> bool:
    """A generic assay lists all probes, even where it has kept the description of a file that did not."""
    return profile.is_described(_SELECTED_PROBE) and "genericassaytype" not in profile.meta


def choose_cause(kind: str, download: Download, survey: Survey, expression: Matrix, tumours: list[str]) -> Cause | None:
    """Give the best usable file of copy number, methylation or mutations, and note the choice."""
    found, label = [], kind.replace("_", " ").capitalize()
    for profile in _ranked_causes(kind, download, survey):
        if cause := survey.attempt(profile, lambda each: survey.cause(each, expression, tumours)):
            found.append(cause)
            if cause.n_samples >= _ENOUGH * len(tumours):
                break
    if not found:
        survey.notes.append(f"{label}: {'none is usable' if download.of_kind(kind) else 'the study has none'}.")
        return None
    chosen = next(cause for cause in found if cause.n_samples >= _ENOUGH * max(each.n_samples for each in found))
    title, form = chosen.profile.title, f", as {_copy_number_form(chosen.profile)}" * (kind == "copy_number")
    survey.notes.append(
        f"{label}: {title}{form}, for {chosen.n_samples:,} of the {counted(len(tumours), 'tumour')}."
        + _passed_over(download.of_kind(kind), chosen.profile)
    )
    if kind == "methylation" and _has_selected_probes(chosen.profile):
        survey.cautions.append(
            f"For each gene, {title} has only the probe that goes best with low expression in these very tumours. "
            "So the p-values of methylation, and the joint ones, are too small: use them only to rank the genes."
        )
    if chosen.suspects:
        survey.cautions.append(
            f"In {title}, the values of {examples(chosen.suspects)} spread over ten times as wide as the cohort's, as "
            "a broken array's do. The analyses that read this file leave them out."
        )
    return chosen


def check_panels(download: Download, survey: Survey) -> None:
    for profile in download.of_kind("panels")[:1]:
        with suppress(InputError), open_text(profile.file()) as text:
            if len(panels := set(text.frame().get("mutations", ())) - {"", "NA"}) > 1:
                survey.cautions.append(
                    f"The samples were sequenced on several panels: {examples(sorted(panels))}. A gene outside a "
                    "sample's panel counts as not mutated there."
                )
