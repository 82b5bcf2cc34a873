"""The scale of a study's expression, and the steps that bring it to logarithms."""

from typing import NamedTuple

import numpy as np

from distperm.errors import InputError
from distperm.store.matrices import Matrix
from distperm.tools.study.profiles import Profile

Z_SCORES = r"z[-_ ]?scores?"
_LOGGED = r"(?<![a-z])(r?log(2|10|ged|arithm\w*)?|ln|vst|voom|(gc)?rma)(?![a-z])|log2|log[ct]pm"
_NORMALISED = r"tpm|[fr]pkm|cpm|normali[sz]ed|rsem(?!.*expected)|array"
_GENES = 2000
_LARGEST_LOG, _MOST_SKEW = 50, 1.4
_FEWEST_FOR_A_TOTAL, _FLOOR_SHARE = 5000, 0.01


class Scale(NamedTuple):
    steps: list[str]
    words: str
    faint: float | None = None
    """After the steps: the value of one part per million of a sample, in sequencing data of the whole genome."""
    are_z_scores: bool = False


def _are_standardised(values: np.ndarray) -> bool:
    means, spreads = np.nanmean(values, axis=1), np.nanstd(values, axis=1, ddof=1)
    return bool(np.mean((np.abs(means) < 0.1) & (np.abs(spreads - 1) < 0.1)) > 0.8)


def _is_skewed(values: np.ndarray) -> bool:
    """Tell whether the typical expressed gene reaches much further up than down, as unlogged values do."""
    low, middle, high = np.nanquantile(values, [0.1, 0.5, 0.9], axis=1)
    usable = (low > 0) & (middle > low)
    return bool(usable.any() and np.median((high - middle)[usable] / (middle - low)[usable]) > _MOST_SKEW)


def judge_scale(matrix: Matrix, profile: Profile) -> Scale:
    """The values decide where they can, since descriptions are often copied from another study."""
    genes = len(matrix.genes)
    values = np.asarray(matrix.values[np.arange(0, genes, max(genes // _GENES, 1))], float)
    values = np.where(np.isfinite(values), values, np.nan)
    share = len(values) / genes
    values = values[np.sum(~np.isnan(values), axis=1) > 2]
    if not len(values):
        raise InputError("Its genes have fewer than 3 values each.")
    known = values[~np.isnan(values)]
    # Some studies call their only profile z-scores, so that the portal will show it.
    if (profile.is_called(Z_SCORES) and known.min() < 0) or _are_standardised(values):
        return Scale([], "z-scores, which are used as they are", are_z_scores=True)

    least, is_called_logged = known.min(), profile.is_described(_LOGGED)
    is_sequenced = genes >= _FEWEST_FOR_A_TOTAL and np.mean(known <= 0) >= _FLOOR_SHARE

    def faint(linear: np.ndarray) -> float | None:
        millionth = np.median(np.nansum(linear.clip(0), axis=0)) / share / 1e6
        return round(float(np.log2(1 + millionth)), 1) if is_sequenced else None

    if (top := np.quantile(known, 0.999)) > _LARGEST_LOG:
        sign = f"they reach {top:,.0f}" + ", although the meta file speaks of logarithms" * is_called_logged
    elif least >= 0 and not is_called_logged and _is_skewed(values):
        sign = "none is negative, and genes reach much further up than down"
    else:
        sign = f"they run from {least:.3g} to {known.max():.3g}" + ", and the meta file says so" * is_called_logged
        return Scale(
            [], f"logarithms ({sign}), which are used as they are", faint(2**values - 1) if least == 0 else None
        )

    are_counts = profile.is_called("count") or (known % 1 == 0).all()
    if least >= 0 and are_counts and not profile.is_described(_NORMALISED):
        words = f"read counts ({sign}), which become log2(counts per million + 1)"
        return Scale(["cpm", "log2p1"], words, 1.0 if is_sequenced else None)
    if least > 0 and top <= _LARGEST_LOG:
        return Scale(["log2"], f"unlogged values ({sign}), which become log2(value)")
    # Batch correction leaves some values just below 0.
    words = f"unlogged values ({sign}), which become log2(value + 1)" + ", with negative ones as 0" * int(least < 0)
    return Scale(["floor:0"] * int(least < 0) + ["log2p1"], words, faint(values))
