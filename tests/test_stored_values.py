"""What is stored is what is read: through compression, CF attributes and Dask's workers."""

import uuid
from functools import partial

import dask.array
import distributed
import google_crc32c
import h5py
import numpy as np
import pytest
import xarray
import zarr

import distperm
from distperm.clusters.executor import Executor
from distperm.inputs.arrays.dask_arrays import hash_values, store_from_workers
from distperm.inputs.matrices import open_matrix
from distperm.narration import Narrator
from distperm.options.matrices import Reading
from distperm.store.arrays import StoredArray
from distperm.store.paths import StorePath

pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata", "ignore:variable .* has multiple fill values")
DIMENSIONS = "gene", "sample"


def read(source, tmp_path):
    return open_matrix(source, "expression", Reading(), StorePath.of(tmp_path / "target")).values


def segments(rng, genes, samples):
    levels = rng.normal(0, 0.4, (genes, samples)).round(4)
    return np.take_along_axis(levels, np.cumsum(rng.random((genes, samples)) < 0.01, axis=0), axis=0)


def test_chunks_of_any_content_are_read_back_bit_for_bit(tmp_path):
    rng = np.random.default_rng(0)
    noise = rng.integers(0, 1 << 64, (256, 200), np.uint64).view(float)
    parts = [
        segments(rng, 256, 200),
        rng.random((256, 200), np.float32).astype(float),
        noise,
        np.full_like(noise, -0.0),
    ]
    array = StoredArray.create(StorePath.of(tmp_path), (1024, 200), (256, 200), float)
    for index, part in enumerate(parts):
        array[256 * index : 256 * (index + 1)] = part
    assert array[...].tobytes() == zarr.open_array(tmp_path)[...].tobytes() == np.vstack(parts).tobytes()
    files = [(tmp_path / f"c/{index}/0").read_bytes() for index in range(4)]
    assert (np.array(list(map(len, files))) < noise.nbytes * np.array([0.05, 0.55, 1.01, 0.05])).all()
    assert all(int.from_bytes(file[-4:], "little") == google_crc32c.value(file[:-4]) for file in files)


def test_a_result_from_segments_takes_under_half_of_its_values(tmp_path):
    rng = np.random.default_rng(0)
    expression, by = rng.lognormal(5, 2, (2000, 200)).round(4), segments(rng, 2000, 200)
    options = {"method": "fixed", "permutations": 16, "workers": 1, "no_report": True, "quiet": True}
    result = distperm.explain(expression, by=by, out=tmp_path, **options)
    store = next(tmp_path.glob("runs/*/result.zarr"))
    assert sum(file.stat().st_size for file in store.rglob("*") if file.is_file()) < (expression.nbytes + by.nbytes) / 2
    stored = xarray.open_zarr(store)
    np.testing.assert_array_equal(stored["explanatory"], result.matrix("explanatory"))
    np.testing.assert_array_equal(np.sort(stored["expression"]), np.sort(expression))


@pytest.mark.parametrize("zarr_format", [2, 3])
@pytest.mark.parametrize(
    "encoding",
    [
        {"_FillValue": -9999.0},
        {"_FillValue": 1e20, "dtype": "float32"},
        {"missing_value": -999.9, "_FillValue": None, "dtype": "float32"},
        {"_FillValue": -1, "dtype": "int16"},
        {"_FillValue": -32768, "dtype": "int16", "scale_factor": 0.01, "add_offset": 3.0},
        {"_FillValue": -1, "dtype": "int8", "_Unsigned": "true"},
    ],
    ids=str,
)
def test_marks_and_packing_are_decoded_as_by_xarray(tmp_path, encoding, zarr_format):
    values, path = np.array([[0, 1, np.nan], [200, np.nan, 7]]), tmp_path / "m.zarr"
    dataset = xarray.Dataset({"x": (DIMENSIONS, values)})
    dataset["x"].encoding = dict(encoding)
    dataset.to_zarr(path, zarr_format=zarr_format)
    expected = xarray.open_zarr(path)["x"].to_numpy()
    np.testing.assert_allclose(expected, values)
    undecoded = xarray.open_zarr(path, mask_and_scale=False)
    for source in (str(path), str(path / "x"), zarr.open_array(path / "x"), undecoded, undecoded.compute()):
        np.testing.assert_array_equal(read(source, tmp_path)[:], expected)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"zarr_format": 2}, [0, -9, -8]),
        ({"zarr_format": 2, "fill_value": -9}, [0, np.nan, -8]),
        ({"zarr_format": 3, "fill_value": -9}, [0, -9, -8]),
        ({"attributes": {"missing_value": [-9, -8]}}, [0, np.nan, np.nan]),
    ],
)
def test_a_bare_arrays_zeros_are_numbers(tmp_path, options, expected):
    zarr.create_array(tmp_path / "m.zarr", data=np.array([[0.0, -9, -8]]), **options)
    np.testing.assert_array_equal(read(str(tmp_path / "m.zarr"), tmp_path)[:], [expected])


def test_a_dask_arrays_mask_is_kept(tmp_path):
    masked = dask.array.ma.masked_equal(dask.array.from_array(np.array([[1, -9]])), -9)
    np.testing.assert_array_equal(read(masked, tmp_path)[:], [[1, np.nan]])


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(n_workers=1, processes=False, dashboard_address=None, protocol="tcp") as started:
        yield started


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as connected:
        yield connected


def on_a_worker(log, block):
    (log / uuid.uuid4().hex).write_text(distributed.get_worker().address)
    return block


def logged_array(values, log):
    log.mkdir()
    return dask.array.from_array(values, chunks=(25, 30)).map_blocks(partial(on_a_worker, log), meta=values[:0])


@pytest.mark.parametrize("transposed", [False, True])
def test_workers_compute_a_dask_array_once(client, tmp_path, monkeypatch, transposed):
    monkeypatch.setattr("distperm.store.matrices._CHUNK_CELLS", 1000)
    values = np.random.default_rng(0).random((60, 40), np.float32)
    source = logged_array(values, tmp_path / "log")
    matrix = open_matrix(source, "expression", Reading(samples_in_rows=transposed), None)
    values = values.T if transposed else values
    with Executor(client, None, Narrator(None)) as executor:
        assert hash_values(matrix.values, executor) == hash_values(values) != hash_values(values[::-1])
        stored = store_from_workers(matrix, StorePath.of(tmp_path / "m.zarr"), executor)
    np.testing.assert_array_equal(stored.values[...], values, strict=True)
    assert len(list((tmp_path / "log").iterdir())) == source.npartitions


@pytest.mark.parametrize("kind", ["lazy", "persisted", "persisted, on threads", "open file"])
def test_dask_arrays_with_an_active_client(client, cohort, tmp_path, kind):
    values, by = cohort.expression.to_numpy(), cohort.by.to_numpy()
    options = {"by": by, "method": "fixed", "permutations": 64, "quiet": True}
    with h5py.File(tmp_path / "m.h5", "w") as file:
        source = logged_array(values, tmp_path / "log")
        if kind == "open file":
            source = dask.array.from_array(file.create_dataset("x", data=values), name=False)
        source = source.persist() if "persisted" in kind else source
        where = {"cluster": "threads"} if "threads" in kind else {"out": tmp_path / "out", "no_report": True}
        found = distperm.explain(source, **where, **options)
    assert found.genes["p_value"].equals(distperm.explain(values, cluster="threads", **options).genes["p_value"])
    assert len(list((tmp_path / "log").iterdir())) == (0 if kind == "open file" else 6)
