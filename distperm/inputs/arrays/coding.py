"""The CF conventions, by which xarray and netCDF mark missing values and pack numbers."""

import base64
from dataclasses import dataclass
from typing import Any

import numpy as np

from distperm.errors import InputError


@dataclass(frozen=True)
class Coding:
    """How stored numbers become values."""

    missing: tuple[float, ...] = ()
    scale: float = 1
    offset: float = 0
    integer_kind: str | None = None
    """ "u" or "i", where integers are stored with the other signedness."""

    @classmethod
    def of(cls, array: Any, name: str) -> "Coding | None":
        """Read the attributes of a Zarr, HDF5 or undecoded xarray array. None means that it holds plain values."""
        attributes, metadata = dict(getattr(array, "attrs", {})), getattr(array, "metadata", None)
        marks = [mark for key in ("_FillValue", "missing_value") for mark in np.ravel(attributes.get(key, [])).tolist()]
        # Zarr 2 holds xarray's mark as its fill value. Outside xarray, 0 is just the default, and a number.
        if getattr(metadata, "zarr_format", None) == 2 and (array.fill_value or "_ARRAY_DIMENSIONS" in attributes):
            marks.append(array.fill_value)
        try:
            numbers = [_number(mark) for mark in marks if mark is not None]
            coding = cls(
                tuple(number for number in numbers if not np.isnan(number)),
                float(np.asarray(attributes.get("scale_factor", 1)).item()),
                float(np.asarray(attributes.get("add_offset", 0)).item()),
                {"true": "u", "false": "i"}.get(str(attributes.get("_Unsigned"))),
            )
        except (TypeError, ValueError):
            raise InputError(
                f"{name} has a _FillValue, missing_value, scale_factor or add_offset that is no number. Correct it."
            ) from None
        return None if coding == cls() else coding

    def decode(self, stored: np.ndarray) -> np.ndarray:
        is_float = stored.dtype.kind == "f"
        missing = np.isin(stored, np.array(self.missing, stored.dtype if is_float else None))
        if self.integer_kind and not is_float:
            stored = stored.astype(f"{self.integer_kind}{stored.itemsize}")
            missing |= np.isin(stored, self.missing)
        if not is_float or (self.scale, self.offset) != (1, 0):
            stored = stored.astype(float) * self.scale + self.offset
        return np.where(missing, np.nan, stored)


def _number(mark: Any) -> float:
    """In Zarr 3, xarray writes a float's _FillValue as its eight bytes in base 64."""
    if isinstance(mark, str) and mark.endswith("="):
        return float(np.frombuffer(base64.b64decode(mark), "<f8").item())
    return float(mark)
