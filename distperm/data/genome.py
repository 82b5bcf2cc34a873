"""Where a table's genes lie: their order along the chromosomes, their arms and their cytobands."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distribution
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from distperm.errors import InputError, examples
from distperm.inputs.genes.builds import possible_builds
from distperm.inputs.genes.positions import as_positions, bare_name

LEFT_OUT_CHROMOSOMES = "Y", "MT"
"""They hold no peak and no locus."""
_BANDED_BUILDS = "hg19", "hg38"
_BANDS = re.compile(r"(?i)(?:chr)?(\d+|[XY])([pq][\d.]*)(?:[-\u2013](?:\1)?([pq][\d.]*))?")
_SPAN = re.compile(r"(.+):([^-\u2013]+)[-\u2013](.+)")


class Region(NamedTuple):
    """Positions count from 1 and include both ends."""

    chromosome: str
    start: int
    end: int


@cache
def cytobands(build: str) -> pd.DataFrame:
    """Read UCSC's bands from bioframe's data file. Importing bioframe itself would load Matplotlib."""
    path = distribution("bioframe").locate_file(f"bioframe/io/data/{build}.cytoband.tsv")
    bands = pd.read_csv(str(path), sep="\t")
    return bands.assign(chromosome=bands["chrom"].str.removeprefix("chr"), start=bands["start"] + 1)


@cache
def _bands_by_chromosome(build: str) -> dict[str, list[tuple[int, int, str]]]:
    """Hundreds of regions are named at a time, which is too many for pandas."""
    bands: dict[str, list[tuple[int, int, str]]] = {}
    for chromosome, *band in cytobands(build)[["chromosome", "start", "end", "band"]].itertuples(index=False):
        bands.setdefault(chromosome, []).append(tuple(band))
    return bands


def in_chromosome_order(names: Iterable[str]) -> list[str]:
    """Sort the distinct names as 1, 2, 10, X, Y, MT."""
    return sorted(set(names), key=lambda name: (not name.isdigit(), len(name), name))


@dataclass(frozen=True, eq=False)
class Genome:
    """The genes that have a position, in genome order."""

    genes: pd.DataFrame
    """`chromosome`, `start`, `end` and `arm`, indexed by the gene table's row. `arm` is `17q`, or `17` if unknown."""
    build: str | None
    """Set only if its cytobands are known."""

    @classmethod
    def of(cls, genes: pd.DataFrame, build: str | None = None) -> Self | None:
        """Place a gene table, if it has positions. Without a `build`, take the only one that the positions fit."""
        if not {"chromosome", "start"} <= set(genes):
            return None
        start, end = (genes.get(name, genes["start"]).to_numpy(float, na_value=np.nan) for name in ("start", "end"))
        chromosome = genes["chromosome"].to_numpy(object, na_value="").astype(str)
        placed = pd.DataFrame({"chromosome": chromosome, "start": start, "end": np.fmax(start, end)})
        placed = placed[(chromosome != "") & ~np.isnan(start)].astype({"start": int, "end": int})
        if placed.empty:
            return None
        number = pd.Index(in_chromosome_order(placed["chromosome"].unique())).get_indexer(placed["chromosome"])
        placed = placed.iloc[np.lexsort((placed["end"], placed["start"], number))]
        fitting = possible_builds(placed, build)
        build = next((name for name in _BANDED_BUILDS if fitting == {name}), None)
        centromere = placed["chromosome"].map(centromeres(build)).to_numpy(float)
        side = np.select([placed["start"] < centromere, placed["start"] >= centromere], ["p", "q"], "")
        return cls(placed.assign(arm=placed["chromosome"] + side), build)

    @property
    def lengths(self) -> pd.Series:
        """Each chromosome's length in order or, on an unknown build, the end of its last gene."""
        last = self.genes.groupby("chromosome", sort=False)["end"].max()
        if self.build is None:
            return last
        return last.clip(lower=cytobands(self.build).groupby("chromosome")["end"].max().reindex(last.index).fillna(0))

    def within(self, region: Region) -> pd.DataFrame:
        """Give the genes that overlap a region."""
        return _overlapping(self.genes, region)

    def bands(self, region: Region) -> pd.DataFrame:
        """Give the `start`, `end`, `band` and `stain` of the cytobands that overlap a region."""
        if self.build is None:
            return pd.DataFrame(columns=["start", "end", "band", "stain"])
        return _overlapping(cytobands(self.build), region)

    def band(self, region: Region) -> str:
        """Name a region as `17q12` or `12q13.3-q14.1`, or give no name if the build is unknown."""
        bands = _bands_by_chromosome(self.build).get(region.chromosome, []) if self.build else []
        names = [name for start, end, name in bands if end >= region.start and start <= region.end]
        return region.chromosome + "-".join(dict.fromkeys([names[0], names[-1]])) if names else ""

    def could_be_region(self, text: str) -> bool:
        """Tell a region, even a mistyped one, from a gene's name."""
        return bool(":" in text or _BANDS.fullmatch(text.strip()) or bare_name(text) in self.lengths.index)

    def region(self, text: str) -> Region:
        """Read `chr17`, `17q`, `17q12`, `12q13-q15` or `chr17:37,000,000-38,500,000`."""
        text, lengths = text.strip(), self.lengths
        span, bands = _SPAN.fullmatch(text), _BANDS.fullmatch(text)
        chromosome = bare_name(match[1] if (match := span or bands) else text)
        if chromosome not in lengths.index:
            raise InputError(
                f"{text!r} is on none of the genes' chromosomes ({examples(lengths.index)}). "
                "Write a region as 17q12, 17q or chr17:37000000-38500000."
            )
        whole = Region(chromosome, 1, int(lengths[chromosome]))
        if span:
            start, end = as_positions([span[2].strip(), span[3].strip()])
            if not 0 <= start <= end:
                raise InputError(f"The region {text!r} needs a start and then an end, both in bases.")
            return Region(chromosome, int(start), int(end))
        return self._banded(whole, [name.lower() for name in bands.groups()[1:] if name]) if bands else whole

    def _banded(self, whole: Region, names: list[str]) -> Region:
        if self.build is None:
            raise InputError(
                f"Cytobands are known for {' and '.join(_BANDED_BUILDS)}, and the genes' positions show neither. "
                f"Give the region in bases, as chr{whole.chromosome}:1000000-2000000."
            )
        bands = self.bands(whole)
        for name in names:
            if not bands["band"].str.startswith(name).any():
                raise InputError(
                    f"Chromosome {whole.chromosome} has no band {name}. "
                    f"Its bands run from {bands['band'].iloc[0]} to {bands['band'].iloc[-1]}."
                )
        named = bands[bands["band"].str.startswith(tuple(names))]
        return Region(whole.chromosome, int(named["start"].min()), int(named["end"].max()))


def centromeres(build: str | None) -> dict[str, int]:
    """Give the first base of each chromosome's long arm."""
    if build is None:
        return {}
    bands = cytobands(build)
    long = bands[bands["band"].str.startswith("q", na=False)].drop_duplicates("chromosome")
    return dict(zip(long["chromosome"], long["start"], strict=True))


def _overlapping(table: pd.DataFrame, region: Region) -> pd.DataFrame:
    is_inside = (table["end"] >= region.start) & (table["start"] <= region.end)
    return table[is_inside & (table["chromosome"] == region.chromosome)]
