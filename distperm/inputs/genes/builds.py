"""Telling human genome builds apart, by what a file says and by positions past a chromosome's end."""

import re

import pandas as pd

from distperm.errors import InputError

CHROMOSOMES = [*map(str, range(1, 23)), "X"]
# Rounded up to the next 10,000 bases.
_LENGTHS = {
    "hg18": "24725 24296 19951 19128 18086 17090 15883 14628 14028 13538 13446 13235 11415 10637 10034 8883 7878 7612 "
    "6382 6244 4695 4970 15492",
    "hg19": "24926 24320 19803 19116 18092 17112 15914 14637 14122 13554 13501 13386 11517 10735 10254 9036 8120 7808 "
    "5913 6303 4813 5131 15528",
    "hg38": "24896 24220 19830 19022 18154 17081 15935 14514 13840 13380 13509 13328 11437 10705 10200 9034 8326 8038 "
    "5862 6445 4671 5082 15605",
}
_NAMES = {
    "hg18": "hg18|ncbi36|LN:247249719",
    "hg19": "hg19|grch37|lift37|LN:249250621",
    "hg38": "hg38|grch38|LN:248956422",
}
"""A SAM header shows the build by the length of chromosome 1."""


def declared_build(*texts: str) -> str | None:
    """Find the one build that a file's name or comments mention."""
    found = [build for build, names in _NAMES.items() if re.search(names, " ".join(texts), re.IGNORECASE)]
    return found[0] if len(found) == 1 else None


def possible_builds(loci: pd.DataFrame, declared: str | None) -> set[str]:
    last = loci.groupby("chromosome")["end"].max().reindex(CHROMOSOMES).to_numpy() / 10_000
    fitting = {build for build, lengths in _LENGTHS.items() if not (last > list(map(int, lengths.split()))).any()}
    return {declared} if declared and (declared in fitting or not fitting) else fitting


def check_same_build(*files: tuple[str, pd.DataFrame, str | None]) -> None:
    """Compare two (name, loci, declared build). One that fits no human build, such as a mouse's, passes."""
    first, second = (possible_builds(loci, declared) for _, loci, declared in files)
    if first and second and not first & second:
        raise InputError(
            f"{files[0][0]} is on {' or '.join(sorted(first))} and {files[1][0]} on {' or '.join(sorted(second))}, "
            "going by their names, comments and positions. Use an annotation of the segments' genome build."
        )
