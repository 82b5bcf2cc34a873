"""Chunks that bypass Zarr are Zarr's own, byte for byte."""

import numpy as np
import pytest
import zarr

from distperm.store.arrays import DamageError, StoredArray
from distperm.store.paths import StorePath

VALUES = np.random.default_rng(0).normal(size=(11, 5))


def stored(place, kind=float):
    array = StoredArray.create(StorePath.of(place), VALUES.shape, (4, 5), kind, compressed=False)
    for start in range(0, 11, 4):
        array[start : start + 4] = VALUES[start : start + 4]
    return array


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_zarr_writes_the_same_files(tmp_path, kind):
    assert stored(tmp_path / "a", kind)._plain.write(slice(4, 8), np.asfortranarray(VALUES[4:8]))
    ours = [(tmp_path / f"a/c/{number}/0").read_bytes() for number in range(3)]
    zarr.open_array(tmp_path / "a")[...] = VALUES
    assert ours == [(tmp_path / f"a/c/{number}/0").read_bytes() for number in range(3)]


def test_every_range_of_rows_comes_back(tmp_path):
    array = stored(tmp_path / "a")
    for start in range(11):
        for stop in range(start + 1, 14):
            assert np.array_equal(array._plain.read(slice(start, stop)), VALUES[start:stop])
    for rows in (slice(3, 3), slice(None, None, 2), slice(-2, None), np.array([1, 9])):
        assert np.array_equal(array[rows], VALUES[rows])


@pytest.mark.parametrize("harm", [lambda old: old[:-1], lambda old: old[:9], lambda old: b"\1" + old[1:], None])
def test_damage_is_still_found(tmp_path, harm):
    array, chunk = stored(tmp_path / "a"), tmp_path / "a/c/1/0"
    chunk.write_bytes(harm(chunk.read_bytes())) if harm else chunk.unlink()
    assert np.array_equal(array[:4], VALUES[:4])
    with pytest.raises(DamageError):
        array[2:5]
