"""Reading a run's matrices, and lining up their genes."""

import uuid
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from distperm.analyses.identity import reading_of
from distperm.analyses.lifecycle import Context
from distperm.analyses.mismatches import no_match
from distperm.analyses.samples import Selection
from distperm.errors import InputError, examples
from distperm.inputs.annotation import read_annotation
from distperm.inputs.containers import copy_matrix
from distperm.inputs.dask_arrays import store_from_workers
from distperm.inputs.files import extension
from distperm.inputs.gene_ids import AMBIGUOUS, UNMATCHED, GeneMatch, date_like, match_genes
from distperm.inputs.gene_table import numbered
from distperm.inputs.joins import add_genes
from distperm.inputs.matrices import open_matrix
from distperm.inputs.objects import is_anndata
from distperm.inputs.sheets import read_sheet
from distperm.inputs.sources import gather, names_that_count
from distperm.narration import counted
from distperm.options.analyses import Testing
from distperm.options.syntax import parse_step
from distperm.prepare.grid import Grid, SideBySide
from distperm.prepare.passes import reorder
from distperm.prepare.steps import Preprocessor, divide_by, mask_where_below
from distperm.store.arrays import StoredArray
from distperm.store.matrices import Matrix
from distperm.store.place import Place


class Cohort:
    """The expression with its sheet and annotation. Samples are selected first, and then `expression` is built."""

    def __init__(self, options: Testing, context: Context) -> None:
        self._options, self._context, self._job = options, context, context.job
        self._annotation = None if options.annotation is None else read_annotation(options.annotation)
        sheet, first = options.samples, options.expression[0]
        if sheet is None and len(options.expression) == 1:
            sheet = (
                first
                if is_anndata(first) or (isinstance(first, str) and extension(Place.of(first)) == "h5ad")
                else None
            )
        self.sheet = None if sheet is None else read_sheet(options.model_copy(update={"samples": sheet}))
        sources = gather(options.expression, reading_of(options, "expression"))
        self.matrices = [self.read(source, "expression") for source in sources]
        self.selection = Selection.of(self.matrices, self.sheet, options, self._job.narrator)
        self.genes = self.matrices[0].genes
        self.ambiguous = np.zeros(len(self.genes), bool)
        self._joins: list[np.ndarray] = []
        self._join_genes()

    def read(self, source: Any, option: str) -> Matrix:
        job, reading, identity = self._job, reading_of(self._options, option), self._context.identity
        annotation = identity and identity.content(self._options.annotation)
        first, *others = source if isinstance(source, list) else [source]
        contents = [(identity and identity.content(other)) or uuid.uuid4().hex for other in others]
        names = names_that_count([first, *others], reading) if others or len(self._options.expression) > 1 else []
        target = self._context.ingest_target(
            first, reading.model_dump(), option == "by" and annotation, contents, names
        )
        role = {"by": "explanatory"}.get(option, option)
        with job.timed("Reading"):
            matrix = open_matrix(source, role, reading, target, self._annotation, job.executor.local_threads)
            reachable = isinstance(source, str) or isinstance(matrix.values, StoredArray)
            if not (job.executor.in_process or job.dry or reachable):
                assert target is not None
                matrix = store_from_workers(matrix, target, job.executor) or copy_matrix(matrix, target)
        genes, samples = matrix.values.shape
        job.narrator.note(f"Read {matrix.name}: {counted(genes, 'gene')} in {counted(samples, 'sample')}.")
        for note in matrix.notes:
            job.narrator.note(note)
        if matrix.has_ids and (dates := date_like(matrix.genes["gene"])):
            job.narrator.note(
                f"{counted(len(dates), 'gene id')} in {matrix.name} look like dates made by a spreadsheet: "
                f"{examples(dates)}. They are kept as they are, and no symbol is guessed for them."
            )
        if self._annotation is not None and option in ("expression", "by"):
            matrix.genes, found = self._annotation.describe(matrix.genes)
            if option == "expression":
                if not found:
                    raise InputError(
                        f"No genes in common: {matrix.name} has {examples(matrix.genes['gene'], 3)}, and "
                        f"{self._annotation.name} has {examples(self._annotation.genes['gene'], 3)}."
                    )
                job.narrator.note(f"{self._annotation.name} describes {found:,} of them.")
        return matrix

    def match(self, genes: pd.DataFrame, other: Matrix) -> GeneMatch:
        """Find genes in another matrix, and refuse what can only be a match by accident."""
        ids, other_ids = genes["gene"].tolist(), other.genes["gene"].tolist()
        if len(ids) != len(other_ids) and ids == numbered(len(ids)) and other_ids == numbered(len(other_ids)):
            raise InputError(
                f"The rows have no ids, so {other.name} needs {len(ids):,} of them, not {len(other_ids):,}."
            )
        match = match_genes(genes, other.genes)
        if (match.rows == UNMATCHED).all():
            raise no_match("genes", self.matrices[0], ids, other, other_ids)
        if "symbol" in genes and "symbol" in other.genes:
            ours, theirs = (
                genes["symbol"].to_numpy()[match.rows >= 0],
                other.genes["symbol"].to_numpy()[match.rows[match.rows >= 0]],
            )
            differs = [a.upper() != b.upper() for a, b in zip(ours, theirs, strict=True) if a and b]
            if 2 * sum(differs) > len(differs) > 4:
                raise InputError(f"Most ids have other symbols in {other.name}, so they cannot be the same genes.")
        return match

    def _join_genes(self) -> None:
        """Line up further expression files by gene id. A gene that a file lacks is missing in its samples."""
        for matrix in self.matrices[1:]:
            self.genes, rows, note = add_genes(self.matrices[0], self.genes, matrix, self.match(self.genes, matrix))
            self._job.narrator.note(note)
            self.ambiguous = np.pad(self.ambiguous, (0, len(rows) - len(self.ambiguous))) | (rows == AMBIGUOUS)
            self._joins.append(rows)

    def expression(self) -> Grid:
        """Fix the samples and the chunk size, and give the selected values as they were read."""
        groups, job = self.selection.columns, self._job
        job.settle_chunk(len(self.genes), max(len(matrix.samples) for matrix in self.matrices))
        if not self._joins:
            return Grid.of_samples(self.matrices[0].values, groups)
        indices, grids = [np.arange(len(self.matrices[0].genes)), *self._joins], []
        for number, (matrix, rows) in enumerate(zip(self.matrices, indices, strict=True)):
            padded = np.pad(rows, (0, len(self.genes) - len(rows)), constant_values=UNMATCHED)
            grids.append(reorder(job, f"file-{number}", Grid.whole(matrix.values), padded))
        return Grid.of_samples(SideBySide(tuple(grids)), groups)

    def preprocess(self, grid: Grid, matrix: Matrix, prefix: str = "") -> Grid:
        """Apply the quality mask, the reference and the steps; `prefix` is "by_" for the explanatory matrix."""
        options, genes = self._options, matrix.genes if prefix else self.genes
        for number, limit in enumerate(getattr(options, f"{prefix}quality_mask")):
            companions = [
                self._companion(source, f"{prefix}quality_mask", f"-{number}-{index}", genes, matrix.name)
                for index, source in enumerate(limit.matrices)
            ]
            grid = grid.then(partial(mask_where_below, companions, limit.below))
        if (reference := getattr(options, f"{prefix}reference")) is not None:
            grid = grid.then(
                partial(divide_by, self._companion(reference, f"{prefix}reference", "", genes, matrix.name))
            )
        steps = list(map(parse_step, getattr(options, f"{prefix}preprocess")))
        return Preprocessor(self._job, "explanatory" if prefix else "expression", matrix.name).apply(grid, steps)

    def _companion(self, source: Any, option: str, suffix: str, genes: pd.DataFrame, name: str) -> Grid:
        matrix = self.read(source, option)
        rows = self.match(genes, matrix).rows
        if (rows < 0).any():
            raise InputError(
                f"{matrix.name} must have every gene of {name} once, unlike {examples(genes['gene'][rows < 0])}."
            )
        return reorder(
            self._job, option + suffix, Grid.of_samples(matrix.values, self.selection.columns_in(matrix)), rows
        )
