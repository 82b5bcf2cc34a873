"""A run's inputs as they were read, before its samples are chosen."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from distperm.data.genes import find_genes
from distperm.data.loader import Loader
from distperm.data.samples import Selection
from distperm.errors import InputError, examples
from distperm.inputs.arrays.objects import is_anndata
from distperm.inputs.genes.annotation import Annotation, read_annotation
from distperm.inputs.genes.ids import UNMATCHED
from distperm.inputs.joins import add_genes
from distperm.inputs.sheets.reading import read_sheet
from distperm.inputs.sheets.table import Sheet
from distperm.inputs.sources import gather
from distperm.inputs.text.files import extension
from distperm.options.cohort import CohortOptions
from distperm.store.matrices import Matrix
from distperm.store.paths import StorePath


def _read_sheet(options: CohortOptions) -> Sheet | None:
    """Read the sheet that was given or, for one AnnData, its `obs`."""
    if options.samples is not None:
        return read_sheet(options)
    first, *others = options.expression
    if not others and (is_anndata(first) or (isinstance(first, str) and extension(StorePath.of(first)) == "h5ad")):
        return read_sheet(options.model_copy(update={"samples": first}))
    return None


@dataclass(frozen=True, eq=False)
class Cohort:
    """The expression files, joined by gene id. Narrow `everyone`, and make a `Dataset` of that selection."""

    options: CohortOptions
    loader: Loader
    annotation: Annotation | None
    files: list[Matrix]
    everyone: Selection
    genes: pd.DataFrame
    rows: np.ndarray
    """(files, genes): each gene's row in each file, or UNMATCHED or AMBIGUOUS."""

    @classmethod
    def read(cls, options: CohortOptions, loader: Loader) -> Self:
        narrator, files = loader.plan.narrator, []
        annotation = None if options.annotation is None else read_annotation(options.annotation)
        sheet = _read_sheet(options)
        for source in gather(options.expression, options.reading):
            matrix = loader.matrix(source, "expression", "expression", options, annotation)
            if annotation is not None:
                described, found = annotation.describe(matrix.genes)
                if not found:
                    raise InputError(
                        f"No genes in common: {matrix.name} has {examples(matrix.genes['gene'], 3)}, and "
                        f"{annotation.name} has {examples(annotation.genes['gene'], 3)}."
                    )
                narrator.note(f"{annotation.name} describes {found:,} of them.")
                matrix = replace(matrix, genes=described)
            files.append(matrix)
        everyone = Selection.of(files, sheet, options, narrator)
        genes, rows = files[0].genes, [np.arange(len(files[0].genes))]
        for matrix in files[1:]:
            genes, own, note = add_genes(files[0], genes, matrix, find_genes(genes, files[0], matrix))
            narrator.note(note)
            rows.append(own)
        padded = [np.pad(own, (0, len(genes) - len(own)), constant_values=UNMATCHED) for own in rows]
        return cls(options, loader, annotation, files, everyone, genes, np.array(padded))

    def read_other(self, source: Any, option: str, role: str) -> Matrix:
        """Read a further matrix, and give its genes the annotation's symbols and positions."""
        matrix = self.loader.matrix(source, option, role, self.options, self.annotation)
        return replace(matrix, genes=self.annotation.describe(matrix.genes)[0]) if self.annotation else matrix
