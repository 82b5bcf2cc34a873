"""What format 1 stored must open in every later release. Never regenerate these fixtures."""

import pickle
import zipfile

import numpy as np
import pytest
import xarray
from conftest import ROOT

import distperm
from distperm.store.arrays import DamageError, StoredArray, seal_group, verify, write_whole
from distperm.store.place import Place

VALUES = [[2.5, 3.5, 4.5, 3, 10, 12, 1, 2, 3, 4, 5], [1, 2, np.nan, 4, 5, 6, 7, 8, 9, 10, 11]]


@pytest.fixture
def stored(tmp_path):
    with zipfile.ZipFile(ROOT / "tests/fixtures/format-1.zip") as archive:
        archive.extractall(tmp_path)
    return tmp_path


def test_the_ingested_store(stored):
    result = distperm.explain(stored / "expression.zarr", samples=stored / "sheet.tsv", by_column="case", quiet=True)
    np.testing.assert_array_equal(result.matrix("expression"), VALUES)
    assert result.genes[["gene", "symbol", "p_value"]].iloc[0].tolist() == ["ERG|2078", "ERG", 51 / 462]


@pytest.mark.parametrize(
    ("name", "hits", "marks", "count"), [("explain", 51, "labels", 6), ("outliers", 62, "calls", 2)]
)
def test_result_folders(stored, name, hits, marks, count):
    result = distperm.open_result(stored / name)
    assert (result.genes["p_value"][0], result.matrix(marks).iloc[0].sum()) == (hits / 462, count)
    np.testing.assert_array_equal(
        xarray.open_zarr(next((stored / name).glob("runs/*/result.zarr")))["expression"], VALUES
    )
    assert "ERG" in result.report()


def test_subtypes(stored):
    result = distperm.open_result(stored / "subtypes")
    assert result.samples["sample"].tolist() == list("abcdef")
    assert result.newick == distperm.subtypes(stored / "outliers", max_p=1, quiet=True).newick
    assert "No class is significant" in result.report()


@pytest.mark.parametrize("harm", ["delete", "empty", "halve", "flip"])
@pytest.mark.parametrize("file", ["values/c/1/0", "values/zarr.json", "gene/c/0", "shards/c/0/0"])
def test_damage_is_found_and_named(tmp_path, file, harm):
    group, values = Place.of(tmp_path), np.random.default_rng(0).random((10, 4))
    StoredArray.create(group / "values", (10, 4), (4, 4), float)[...] = values
    StoredArray.create(group / "shards", (10, 4), (4, 2), float, shards=(12, 2))[...] = values
    write_whole(group / "gene", list("abcdefghij"), ("gene",))
    seal_group(group, "matrix")
    verify(group)

    path, place = tmp_path / file, group / file.partition("/")[0]
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0x80
    path.write_bytes({"flip": content, "halve": content[: len(content) // 2]}.get(harm, b""))
    if harm == "delete":
        path.unlink()
    for read in (lambda: verify(group), lambda: StoredArray(place)[...], lambda: StoredArray(place)[:9]):
        with pytest.raises(DamageError, match="--overwrite") as caught:
            read()
        copy = pickle.loads(pickle.dumps(caught.value))
        assert copy.place == place
        assert str(place) in str(copy)
