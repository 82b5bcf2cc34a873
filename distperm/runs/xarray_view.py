"""A result's arrays as xarray variables."""

from typing import Any

import dask.array
import numpy as np
import xarray as xr

from distperm.store.arrays import StoredArray


def as_variable(array: Any, dimensions: tuple[str, ...] | None) -> xr.Variable:
    """Leave a stored matrix unread. Dask reads it through `StoredArray`, since xarray shows a lost chunk as NaN."""
    if isinstance(array, StoredArray):
        dimensions = array._reader.metadata.dimension_names
        if len(set(dimensions) - {"statistic"}) > 1 and array.dtype.kind in "fiub":
            meta = np.empty([0] * len(dimensions), array.dtype)
            return xr.Variable(dimensions, dask.array.from_array(array, array.chunks, False, fancy=False, meta=meta))
        array = array[...]
    values = np.asarray(array)
    return xr.Variable(dimensions, values if values.dtype.kind in "fiub" else values.astype(object))
