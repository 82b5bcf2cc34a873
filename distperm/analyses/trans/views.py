"""The loci and hotspots as the summary and the report show them."""

import pandas as pd

from distperm.comparison.result import Result
from distperm.errors import InputError

_SHOWN_TARGETS = 5


def locus_names(loci: pd.DataFrame) -> list[str]:
    """Name each locus by its chromosome and its first gene."""
    places = zip(loci["chromosome"].tolist(), loci["genes"].tolist(), strict=True)
    return [f"chr{chromosome} ({genes.partition(',')[0]})" for chromosome, genes in places]


def hotspot_row(result: Result, number: int) -> int:
    """Give the row of a hotspot's peak among the loci."""
    hotspots = result.tables["hotspots"]
    if not 1 <= number <= len(hotspots):
        raise InputError(f"This result has no hotspot {number}: it has {len(hotspots)}.")
    return int(hotspots["locus_row"][number - 1])


def hotspot_names(hotspots: pd.DataFrame) -> list[str]:
    """Name each hotspot by its band, or else its chromosome, and the first gene at its peak."""
    places = hotspots.fillna({"band": ""})[["band", "chromosome", "genes"]].to_numpy()
    return [f"{band or f'chr{chromosome}'} ({genes.split(',')[0]})" for band, chromosome, genes in places]


def hotspots_in_brief(hotspots: pd.DataFrame) -> pd.DataFrame:
    places = hotspots[["chromosome", "start", "end"]].to_numpy()
    return hotspots[["hotspot"]].assign(
        peak=hotspot_names(hotspots),
        where=[f"{chromosome}:{start / 1e6:.1f}-{end / 1e6:.1f} Mb" for chromosome, start, end in places],
        targets=hotspots["n_genes"],
        up=hotspots["n_up"],
        p=hotspots["p_value"].map("{:.2g}".format),
        strongest=[" ".join(names.split(",")[:_SHOWN_TARGETS]) for names in hotspots["top_targets"]],
    )
