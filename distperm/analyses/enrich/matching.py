"""Finding the genes of each set among those that a result tested."""

from collections import Counter
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from distperm.analyses.enrich.options import EnrichOptions
from distperm.errors import InputError, examples
from distperm.inputs.gene_sets import Collection, read_gene_sets
from distperm.inputs.genes.ids import UNMATCHED, match_genes
from distperm.inputs.genes.table import gene_table
from distperm.narration import Narrator, counted


class Matched(NamedTuple):
    """Genes are numbered in the order of their names."""

    genes: np.ndarray
    gene_of_row: np.ndarray
    """For each row of the expression, or -1. Probes share a gene."""
    names: list[str]
    members: list[np.ndarray]
    """Each set's genes."""

    @property
    def sizes(self) -> np.ndarray:
        return np.array(list(map(len, self.members)))


def match_sets(tested: pd.DataFrame, n_rows: int, options: EnrichOptions, narrator: Narrator) -> Matched:
    """Read the sets, keep those of a fitting size, and say what was matched."""
    rows = gene_table(tested["gene"].tolist(), {name: tested[name].tolist() for name in tested.filter(["symbol"])})
    names = rows["gene"]
    for better in (rows[column] for column in ("ensembl", "symbol") if column in rows):
        names = better.where(better != "", names)
    genes, numbers = np.unique(names.to_numpy(str), return_inverse=True)
    if len(genes) <= options.min_size:
        raise InputError(
            f"The result tested only {counted(len(genes), 'gene')}, and a set of {options.min_size:,} needs others to "
            "be compared with. Repeat its run on all genes, or lower --min-size."
        )
    gene_of_row = np.full(n_rows, -1)
    gene_of_row[tested["row"]] = numbers
    if len(genes) < len(rows):
        narrator.note(f"The {len(rows):,} tested rows are {len(genes):,} genes, which get the mean r of their rows.")

    found = (_members(read_gene_sets(source), rows, numbers, narrator) for source in options.sets)
    sets = _named_apart(list(dict.fromkeys(chain.from_iterable(found))), narrator)
    most = min(options.max_size, len(genes) - 1)
    kept = {name: np.array(own) for name, own in sets.items() if options.min_size <= len(own) <= most}
    sizes, wanted = list(map(len, sets.values())), f"{options.min_size:,} to {most:,} of the {len(genes):,} genes"
    if not kept:
        raise InputError(
            f"No set has {wanted} that the result tested: they have {min(sizes):,} to {max(sizes):,}. "
            "Check that both use one kind of id, or change --min-size and --max-size."
        )
    small = sum(size < options.min_size for size in sizes)
    others = f"; {small:,} have fewer and {len(sets) - len(kept) - small:,} more" * (len(kept) < len(sets))
    narrator.note(f"Sets with {wanted} are tested: {len(kept):,}{others}.")
    return Matched(genes, gene_of_row, list(kept), list(kept.values()))


def _members(
    collection: Collection, rows: pd.DataFrame, numbers: np.ndarray, narrator: Narrator
) -> list[tuple[str, tuple[int, ...]]]:
    ids = list(dict.fromkeys(gene for _, genes in collection.sets for gene in genes))
    match = match_genes(gene_table(ids), rows)
    found = np.where(match.rows >= 0, numbers[np.maximum(match.rows, 0)], UNMATCHED)
    for index, candidates in match.candidates.items():
        if len(set(numbers[candidates])) == 1:
            found[index] = numbers[candidates[0]]
    number_of = {gene: number for gene, number in zip(ids, found.tolist(), strict=True) if number != UNMATCHED}
    if not number_of:
        raise InputError(
            f"No genes in common: the result has {examples(rows['gene'][:3])}, and {collection.name} "
            f"{examples(ids[:3])}. Use sets with the result's kind of id, or repeat its run with an --annotation "
            "that gives the genes their symbols."
        )
    narrator.note(
        f"Read {counted(len(collection.sets), 'set')} from {collection.name}, and matched {len(number_of):,} of their "
        f"{counted(len(ids), 'gene')} to tested genes."
    )
    if 2 * len(number_of) < min(len(ids), len(rows)):
        lacking = examples([gene for gene in ids if gene not in number_of][:3])
        narrator.caution(
            f"The result did not test most genes of {collection.name}, such as {lacking}. If that is unexpected, "
            "check that both use one kind of id."
        )
    if collection.lacks_descriptions:
        narrator.caution(
            f"The second column of {collection.name} was skipped as descriptions, but looks like genes. If it is, "
            "insert an empty column before it."
        )
    return [(name, tuple(sorted({number_of[g] for g in genes if g in number_of}))) for name, genes in collection.sets]


def _named_apart(sets: list[tuple[str, tuple[int, ...]]], narrator: Narrator) -> dict[str, tuple[int, ...]]:
    named, uses = {}, Counter[str]()
    taken = {name for name, _ in sets}
    for name, members in sets:
        uses[name] += 1
        while uses[name] > 1 and f"{name} ({uses[name]})" in taken:
            uses[name] += 1
        named[f"{name} ({uses[name]})" if uses[name] > 1 else name] = members
    if repeated := [name for name, count in uses.items() if count > 1]:
        narrator.note(f"Sets that share a name but not their genes are numbered: {examples(repeated)}.")
    return named
