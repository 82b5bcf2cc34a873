"""Refusing cohorts that share samples, whose evidence would count twice."""

import re
from functools import reduce
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from distperm.analyses.combine.cohorts import Cohort
from distperm.analyses.combine.matching import Matched
from distperm.errors import InputError, examples
from distperm.inputs.genes.table import numbered
from distperm.inputs.samples.ids import match_samples
from distperm.narration import Narrator, counted

_PARTICIPANT = re.compile(r"TCGA[-_. ](\w\w)[-_. ](\w{4})")
_GENES_COMPARED = 300
_TELLING_VALUES, _TELLING_RANKS = 10, 150
"""With fewer distinct values than these, two samples could have the same values, or the same order, by chance."""


def _patients(samples: list[str]) -> dict[str, str]:
    """Give the samples by their TCGA participant, which no other study's sample can be by chance."""
    return {"".join(parts): sample for sample in samples for parts in _PARTICIPANT.findall(sample.upper())}


def _has_no_ids(cohort: Cohort) -> bool:
    """A bare array's columns are only counted."""
    return set(cohort.result.samples) <= set(numbered(cohort.result.run["counts"]["samples_read"]))


def _profiles(cohort: Cohort, rows: np.ndarray) -> dict[bytes, str]:
    """Give the samples by the order of these genes in them, which a logarithm or a normalisation leaves alone."""
    if "expression" not in cohort.result.arrays or not len(rows):
        return {}
    values = pd.DataFrame(cohort.result.array("expression")[np.sort(rows)][rows.argsort().argsort()])
    distinct, ranks = values.nunique(), values.rank()
    if ranks.T.duplicated().any():  # Then the order does not tell even this cohort's samples apart.
        ranks = values
    return {
        (ranks if distinct[column] >= _TELLING_RANKS else values)[column].fillna(np.inf).to_numpy().tobytes(): sample
        for column, sample in enumerate(cohort.result.samples)
        if distinct[column] >= _TELLING_VALUES
    }


def _common_rows(cohorts: list[Cohort], matched: Matched) -> list[np.ndarray]:
    """Give each cohort's rows for some genes that all of them tested."""
    rows = []
    for cohort, gene_of_row in zip(cohorts, matched.gene_of_row, strict=True):
        tested = cohort.result.ranked()["row"]
        rows.append(tested.groupby(gene_of_row[tested]).min())
    common = reduce(np.intersect1d, [own.index for own in rows])[:_GENES_COMPARED]
    return [own[common].to_numpy(int) for own in rows]


def refuse_shared_samples(cohorts: list[Cohort], matched: Matched, narrator: Narrator, *, are_distinct: bool) -> None:
    """Barcodes and identical values prove that samples are shared. Other ids only suggest it."""
    ids = [cohort.result.samples for cohort in cohorts]
    proofs: dict[str, list[dict[Any, str]]] = {
        "the same TCGA patient": list(map(_patients, ids)),
        "the same expression values": list(map(_profiles, cohorts, _common_rows(cohorts, matched))),
    }
    remedy = "Their evidence would count twice. Leave them out of one run, with --exclude-samples or --where."
    for left, right in combinations(range(len(cohorts)), 2):
        both = f"{cohorts[left].name!r} and {cohorts[right].name!r}"
        for reason, keys in proofs.items():
            if shared := [(sample, keys[right][key]) for key, sample in keys[left].items() if key in keys[right]]:
                ours, theirs = (examples(side, 3) for side in zip(*shared, strict=True))
                count = counted(len(shared), "sample")
                raise InputError(
                    f"{both} share {count}, each with {reason}: {ours} in one, {theirs} in the other. {remedy}"
                )
        if _has_no_ids(cohorts[left]) or _has_no_ids(cohorts[right]):
            continue
        found = match_samples(ids[left], ids[right])
        if alike := [sample for sample, others in zip(ids[left], found, strict=True) if others]:
            sentence = f"{both} share {counted(len(alike), 'sample id')}: {examples(alike, 3)}."
            if not are_distinct:
                raise InputError(
                    f"{sentence} If they are different patients, add --distinct-samples. If not, leave them out of "
                    "one run, with --exclude-samples or --where, or their evidence would count twice."
                )
            narrator.note(f"{sentence} By --distinct-samples, they are taken to be different patients.")
