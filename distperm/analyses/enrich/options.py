"""The options of `enrich`."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from distperm.options.base import Mark, Metavar, Seed, Source, Sources, as_list
from distperm.options.running import Running

CHOICES = "cause", "locus", "subtype"
"""The options that pick one of a result's tests."""


def _as_table(sets: Mapping[Any, Any]) -> Any:
    """Turn a mapping into a table, whose contents a run knows how to hash."""
    import pandas as pd  # The command line starts without it.

    for name, genes in sets.items():
        if isinstance(genes, str) or not isinstance(genes, Iterable):
            raise ValueError(f"the set {name!r} must be a list of genes")
    pairs = [(name, gene) for name, genes in sets.items() for gene in sorted(genes, key=str)]
    return pd.DataFrame(pairs, columns=["set", "gene"], dtype=object)


class EnrichOptions(Running):
    """Find the gene sets, such as pathways, whose expression goes with what an earlier result tested."""

    command = "enrich"

    result: Annotated[Source, Mark.ARGUMENT, Mark.RESULT] = Field(
        description="A result of explain, cis, outliers, trans or subtypes."
    )
    sets: Annotated[Sources, Mark.TABLE, Metavar("GMT")] = Field(
        min_length=1, description="Gene sets: one or more GMT files; in Python also a mapping from names to genes."
    )
    cause: Annotated[str | None, Mark.OWN, Metavar("NAME")] = Field(
        None, description="For a result of cis: which cause; by default the first."
    )
    locus: Annotated[str | None, Mark.OWN, Metavar("GENE")] = Field(
        None, description="For a result of trans: a gene at the locus."
    )
    subtype: Annotated[str | None, Mark.OWN, Metavar("NAME")] = Field(
        None, description="For a result of subtypes: the one to compare with the other cases."
    )
    min_size: int = Field(15, ge=1, description="Leave out the sets with fewer tested genes.")
    max_size: int = Field(500, ge=1, description="Leave out the sets with more.")
    permutations: int = Field(
        10_000, ge=1, le=10**8, description="Shuffles, and random sets, for every set. Those with few hits get more."
    )
    seed: Seed = 0

    @field_validator("sets", mode="before")
    @classmethod
    def _tables_for_mappings(cls, value: Any) -> Any:
        return [_as_table(source) if isinstance(source, Mapping) else source for source in as_list(value)]

    @model_validator(mode="after")
    def _sizes_in_order(self) -> Self:
        if self.min_size > self.max_size:
            raise ValueError("--min-size must be at most --max-size")
        return self
