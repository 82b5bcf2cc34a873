"""A result's peaks, as the terminal and the report show them."""

import pandas as pd

from distperm.comparison.regions import HIT_Q
from distperm.comparison.result import Result
from distperm.errors import InputError


def peaks_of(result: Result) -> pd.DataFrame:
    if "peaks" not in result.tables:
        raise InputError("This result has no peaks. They need --copy-number, and positions from --annotation.")
    return result.tables["peaks"]


def significant_peaks(result: Result) -> pd.DataFrame:
    peaks = peaks_of(result)
    return peaks[peaks["p_value"] < HIT_Q]


def first_candidates(result: Result) -> pd.DataFrame:
    """Give the row of each significant peak's first candidate."""
    found, ranked = significant_peaks(result).query("candidate != ''")["peak"], result.ranked()
    return ranked[ranked["peak"].isin(found) & ranked["peak_rank"].isin([1])].sort_values("peak")


def peaks_in_brief(result: Result) -> pd.DataFrame:
    peaks = peaks_of(result)
    span = [f"{c}:{a / 1e6:.1f}-{b / 1e6:.1f} Mb" for c, a, b in peaks[["chromosome", "start", "end"]].to_numpy()]
    shown = peaks[["peak", "kind", "band"]].assign(where=span, carriers=peaks["n_carriers"], genes=peaks["n_genes"])
    shown = shown.assign(p=peaks["p_value"].map("{:.2g}".format), candidates=peaks["candidates"].str.replace(",", " "))
    return shown if peaks["band"].fillna("").any() else shown.drop(columns="band")


def place_names(peaks: pd.DataFrame) -> list[str]:
    """Give each peak's band or, on an unknown build, its chromosome and megabase."""
    places = zip(peaks["band"].fillna(""), peaks["chromosome"], peaks["start"], strict=True)
    return [band or f"chr{chromosome}:{start / 1e6:.0f} Mb" for band, chromosome, start in places]


def peak_names(peaks: pd.DataFrame) -> list[str]:
    """Give each peak's place, with any first candidate."""
    return [f"{place} {gene}".strip() for place, gene in zip(place_names(peaks), peaks["candidate"], strict=True)]
