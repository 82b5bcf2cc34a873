"""The figures of a ranked table along the genome, and the axis that all such figures share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from distperm.comparison.charts import gene_points, to_label
from distperm.comparison.regions import HIT_Q
from distperm.comparison.result import Result
from distperm.data.genome import Genome, Region
from distperm.errors import InputError
from distperm.report.chart import Axis, Chart, Mark, Panel, Rule, Shading
from distperm.report.labels import padded
from distperm.report.style import INK, shortened

_NAMED, _LEADERS, _SIZE = 12, 200, (6.6, 2.4)
_FLANK = 1_000_000
_DRAWN_COLUMNS = "row gene symbol direction log10_p q_value method status chromosome start end".split()


@dataclass(frozen=True)
class Chromosomes:
    """Chromosomes laid end to end."""

    lengths: pd.Series

    @property
    def offsets(self) -> pd.Series:
        return self.lengths.cumsum() - self.lengths

    def place(self, table: pd.DataFrame, column: str = "start") -> np.ndarray:
        offsets = table["chromosome"].map(self.offsets).to_numpy(float, na_value=np.nan)
        return np.asarray(offsets + table[column].to_numpy(float, na_value=np.nan))

    def shading(self) -> Shading:
        return Shading(self.offsets.iloc[1::2], self.lengths.cumsum().iloc[1::2])

    def axis(self, title: str = "Chromosome") -> Axis:
        """Name each chromosome that there is room for."""
        total, names, last = self.lengths.sum(), {}, -np.inf
        for name, middle in (self.offsets + self.lengths / 2).items():
            if middle - last > total * len(str(name)) / 85:
                names[shortened(str(name))] = last = middle
        return Axis(title, (0, float(total)), list(names.values()), list(names))


@dataclass(frozen=True)
class PlacedGenes:
    """A result's tested genes that have a position, best first. `y` is −log10 p, and negative for a lower gene."""

    result: Result
    layer: str | None
    genome: Genome
    genes: pd.DataFrame

    @classmethod
    def of(cls, result: Result, layer: str | None = None) -> "PlacedGenes | None":
        genome, ranked = result.genome, result.ranked(layer)
        if genome is None or (genes := ranked[ranked["row"].isin(genome.genes.index)]).empty:
            return None
        genes = genes[genes.columns.intersection(_DRAWN_COLUMNS)]
        genes = genes.assign(y=genes["log10_p"] * np.where(genes["direction"] == "less", 1, -1))
        return cls(result, layer, genome, genes.astype({"start": float, "end": float}))

    def _panel(
        self, genes: pd.DataFrame, leaders: pd.DataFrame, x: Axis, label: Sequence[str] | None, *under: Mark
    ) -> Panel:
        named = leaders if label is None else to_label(self.result, genes, label, self.layer)
        is_signed = bool((genes["y"] < 0).any())
        y = padded(np.r_[0, genes["y"]], 0.12 if is_signed else 0.02, 0.12)
        assert x.limits
        marks = [*under, Rule("y", 0, False, colour=INK), *gene_points(genes, named, (x.limits, y), _SIZE)]
        return Panel(marks, x, Axis("−log10 p, signed by direction" if is_signed else "−log10 p", y), height=_SIZE[1])

    def whole(self, label: Sequence[str] | None = None) -> Chart:
        chromosomes = Chromosomes(self.genome.lengths * 1.0)
        genes = self.genes.assign(x=chromosomes.place(self.genes))
        hits, leaders = genes[genes["q_value"] < HIT_Q].head(_LEADERS), dict[int, float]()
        for at, x in enumerate(hits["x"]):
            if len(leaders) < _NAMED and all(
                abs(x - other) > chromosomes.lengths.sum() / 40 for other in leaders.values()
            ):
                leaders[at] = x
        panel = self._panel(genes, hits.iloc[list(leaders)], chromosomes.axis(), label, chromosomes.shading())
        caption = (
            "Each tested gene at its position, so a gap is where none could be tested. Genes that are higher lie above "
            "the line, and those that are lower below. The best hit of each of the strongest stretches is named."
        )
        return Chart("Along the genome", caption, [panel])

    def around(self, region: Region, label: Sequence[str] | None = None) -> Chart:
        flank = max((region.end - region.start) // 4, _FLANK)
        window = Region(region.chromosome, max(region.start - flank, 0), region.end + flank)
        genes = self.genes[self.genes["start"].between(window.start, window.end)]
        genes = genes[genes["chromosome"] == window.chromosome].assign(x=lambda own: own["start"] / 1e6)
        x = Axis(f"Chromosome {shortened(region.chromosome)} (Mb)", (window.start / 1e6, window.end / 1e6))
        leaders = genes[genes["q_value"] < HIT_Q].head(_NAMED)
        panel = self._panel(genes, leaders, x, label, Shading(region.start / 1e6, region.end / 1e6))
        return Chart("The genes there", "The region is shaded, and its best hits are named.", [panel])


def _placed(result: Result, layer: str | None) -> PlacedGenes:
    if (placed := PlacedGenes.of(result, layer)) is None:
        raise InputError("No tested gene has a position. Run the analysis with an annotation.")
    return placed


def genome(result: Result, statistic: str | None = None, label: Sequence[str] | None = None) -> Chart:
    return _placed(result, statistic).whole(label)


def locus(result: Result, where: str = "", statistic: str | None = None, label: Sequence[str] | None = None) -> Chart:
    placed = _placed(result, statistic)
    if not where:
        raise InputError("Name the region to draw, such as 17q12 or chr17:37000000-38500000.")
    return placed.around(placed.genome.region(where), label)
