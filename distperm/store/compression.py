"""Choosing how a chunk of measured values is compressed. Each Blosc chunk names its own method to the reader."""

from dataclasses import replace
from typing import Any

import numcodecs
import numpy as np
from zarr.codecs import BloscCodec

QUICK: dict[str, Any] = {"cname": "lz4", "clevel": 5, "shuffle": "shuffle"}
"""Drops the bytes that all values share, such as the unused half of a float32, in about 3 ns a value."""
THOROUGH: dict[str, Any] = {"cname": "zstd", "clevel": 1, "shuffle": "noshuffle", "blocksize": 1 << 22}
"""Finds repeated values: as quick on the runs that segments make, but ten times slower on noise."""
_REPETITIVE = 0.3


def _share_kept(values: np.ndarray, codec: Any) -> float:
    """Try a codec on a patch from the middle."""
    rows = values.reshape(-1, values.shape[-1])
    patch = np.ascontiguousarray(rows[max(len(rows) // 2 - 32, 0) :][:64, :128])
    return len(codec.encode(patch)) / patch.nbytes


def is_repetitive(values: np.ndarray) -> bool:
    return _share_kept(values, numcodecs.Zstd(1)) < _REPETITIVE


def choose_method(values: np.ndarray, *, at_leisure: bool) -> dict[str, Any]:
    """Be thorough where that is quick too or, `at_leisure`, wherever it saves more."""
    limit = _share_kept(values, numcodecs.Blosc("lz4")) if at_leisure else _REPETITIVE
    return THOROUGH if _share_kept(values, numcodecs.Zstd(1)) < max(limit, _REPETITIVE) else QUICK


def with_method(layout: Any, method: dict[str, Any], itemsize: int) -> Any:
    """Give an array's metadata, or a codec within it, with Blosc set to the method."""
    if isinstance(layout, BloscCodec):
        return BloscCodec(typesize=itemsize, **method)
    if hasattr(layout, "codecs"):
        return replace(layout, codecs=[with_method(codec, method, itemsize) for codec in layout.codecs])
    return layout
