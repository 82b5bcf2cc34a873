"""Copy-number segments, turned into each gene's overlap-weighted mean."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from distperm.errors import InputError, examples
from distperm.inputs.annotation import Annotation
from distperm.inputs.builds import check_same_build, declared_build
from distperm.inputs.layouts import GENE_COLUMNS, SEGMENT_COLUMNS, plain
from distperm.inputs.numbers import NumberParser
from distperm.inputs.positions import as_positions, chromosome_names
from distperm.inputs.text import Text
from distperm.options.matrices import Reading
from distperm.store.matrices import Matrix, finish_matrix, write_values
from distperm.store.place import Place

_NEEDED = ("sample", "chromosome", "start", "end", "value")
_CHROMOSOME_SPAN = 2.0**34
"""Lays the chromosomes end to end on one axis."""


def segment_columns(header: list[str], is_seg_file: bool) -> dict[str, int] | None:
    """Find the columns by name. In a `.seg` file, the format itself puts the sample first and the value last."""
    roles = [SEGMENT_COLUMNS.get(plain(name)) or GENE_COLUMNS.get(plain(name)) for name in header]
    found = {role: roles.index(role) for role in _NEEDED if role in roles}
    if is_seg_file and len(header) >= len(_NEEDED):
        return dict(zip(_NEEDED, (0, 1, 2, 3, len(header) - 1), strict=True)) | found
    return found if len(found) == len(_NEEDED) else None


def read_segments(text: Text, columns: dict[str, int], decimal: str | None = None) -> pd.DataFrame:
    frame = text.frame()
    segments = pd.DataFrame({role: frame.iloc[:, columns[role]] for role in ("sample", "chromosome")})
    segments["chromosome"] = chromosome_names(segments["chromosome"].tolist())
    for role in ("start", "end"):
        segments[role] = as_positions(frame.iloc[:, columns[role]].tolist())
    parser = NumberParser(decimal, commas_expected=text.separator == ";")
    segments["value"] = parser.parse_cells(
        frame.iloc[:, columns["value"]].tolist(), text.locator(frame.index, [text.header[columns["value"]]])
    )
    parser.finish()
    broken = ~(segments["start"] <= segments["end"]) | (segments["sample"] == "")
    if broken.any():
        raise text.error(
            broken.idxmax(), "a segment needs a sample, and whole positions with its start before its end."
        )
    return segments


def _on_one_axis(loci: pd.DataFrame, chromosomes: pd.Index) -> tuple[np.ndarray, np.ndarray]:
    offset = chromosomes.get_indexer(pd.Index(loci["chromosome"])) * _CHROMOSOME_SPAN
    return offset + loci["start"].to_numpy(), offset + loci["end"].to_numpy()


def _gene_means(segments: pd.DataFrame, genes: pd.DataFrame) -> Iterator[np.ndarray]:
    """Yield one row of means for each sample."""
    chromosomes = pd.Index(genes["chromosome"].unique())
    starts, ends = _on_one_axis(genes, chromosomes)
    order = np.argsort(starts, kind="stable")
    sorted_starts, reach = starts[order], np.maximum.accumulate(ends[order])
    for _, own in segments.groupby("sample", sort=False):
        own = own[np.isfinite(own["value"])]
        low, high = _on_one_axis(own, chromosomes)
        first = np.searchsorted(reach, low)
        counts = np.maximum(np.searchsorted(sorted_starts, high, "right") - first, 0)
        segment = np.repeat(np.arange(len(own)), counts)
        gene = order[np.arange(counts.sum()) + np.repeat(first - (np.cumsum(counts) - counts), counts)]
        overlap = np.minimum(high[segment], ends[gene]) - np.maximum(low[segment], starts[gene]) + 1
        gene, values, overlap = gene[overlap > 0], own["value"].to_numpy()[segment[overlap > 0]], overlap[overlap > 0]
        # Averaging about one of its own values gives a gene inside one segment exactly that value.
        means = np.full(len(genes), np.nan)
        means[gene] = values
        means += np.bincount(gene, overlap * (values - means[gene]), len(genes)) / np.maximum(
            np.bincount(gene, overlap, len(genes)), 1
        )
        yield means[None]


def ingest_segments(
    text: Text, columns: dict[str, int], reading: Reading, annotation: Annotation | None, target: Place
) -> Matrix:
    name = str(text.place)
    if annotation is None or not {"chromosome", "start"} <= set(annotation.genes):
        raise InputError(f"{name} holds segments. Add --annotation with each gene's chromosome, start and end.")
    segments = read_segments(text, columns, reading.decimal)
    genes = annotation.genes[annotation.genes["start"].notna() & (annotation.genes["chromosome"] != "")]
    if not set(genes["chromosome"]) & set(segments["chromosome"]):
        raise InputError(
            f"{name} has the chromosomes {examples(segments['chromosome'].unique())} and {annotation.name} has "
            f"{examples(genes['chromosome'].unique())}, so no gene lies in a segment."
        )
    check_same_build((name, segments, declared_build(text.place.name)), (annotation.name, genes, annotation.build))
    write_values(target, name, _gene_means(segments, genes), len(genes), transposed=True)
    notes = [f"Each gene of {annotation.name} has the overlap-weighted mean of its segments."]
    samples = segments["sample"].unique().tolist()
    return finish_matrix(target, Matrix(name, None, genes.reset_index(drop=True), samples, notes=notes))
