"""What a release stored must open in every later one, and damage must show. Never regenerate a released fixture."""

import html
import pickle
import zipfile

import numpy as np
import pytest
import xarray
from conftest import ROOT

import distperm
from distperm.store.arrays import FORMAT, DamageError, StoredArray, seal_group, verify, write_whole
from distperm.store.paths import StorePath

VALUES = [[2.5, 3.5, 4.5, 3, 10, 12, 1, 2, 3, 4, 5], [1, 2, np.nan, 4, 5, 6, 7, 8, 9, 10, 11]]


@pytest.fixture(params=range(1, FORMAT + 1))
def stored(request, tmp_path):
    with zipfile.ZipFile(ROOT / f"tests/fixtures/format-{request.param}.zip") as archive:
        archive.extractall(tmp_path)
    return tmp_path


def test_the_ingested_store(stored):
    result = distperm.explain(
        stored / "expression.zarr", samples=stored / "sheet.tsv", by_column="case", alternative="greater", quiet=True
    )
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


@pytest.mark.parametrize(
    ("name", "table", "rows", "words"),
    [
        ("cis", "carriers", 16, "'G120', 'G162'"),
        ("trans", "targets", 14, "G068"),
        ("rare", "genes", 260, "None of 260"),
        ("mixture", "samples", 42, "2 distinct subtypes"),
        ("assign", "samples", 5, "4 to C1"),
        ("enrich", "sets", 48, "0 of 48"),
        ("combine", "by_cohort", 80, "0 of 40"),
    ],
)
def test_the_analyses_that_came_with_format_2(tmp_path, name, table, rows, words):
    with zipfile.ZipFile(ROOT / "tests/fixtures/format-2-analyses.zip") as archive:
        archive.extractall(tmp_path)
    result = distperm.open_result(tmp_path / name)
    assert len(result.tables[table]) == rows
    assert words in html.unescape(result.report())
    for store in (tmp_path / name).rglob("*.zarr"):
        verify(StorePath.of(store))


def test_every_store_is_whole_and_a_lost_chunk_shows(stored):
    stores = list(stored.rglob("*.zarr"))
    assert len(stores) == 4
    for store in stores:
        verify(StorePath.of(store))
        (store / "gene/c/0").unlink()
        with pytest.raises(DamageError, match="c/0 is missing"):
            verify(StorePath.of(store))


def test_a_stored_run_begins_a_history(stored, cli):
    (earlier,) = (stored / "explain/runs").iterdir()
    files = {file: file.read_bytes() for file in earlier.rglob("*") if file.is_file()}
    options = "--by-column case --alternative two-sided --history --no-report"
    cli(f"explain expression.zarr --samples sheet.tsv {options} --out explain")
    assert distperm.open_result("explain").run["earlier_runs"] == [earlier.name]
    assert files == {file: file.read_bytes() for file in files}
    cli(f"diff explain/runs/{earlier.name} explain --max-q 0.2 --out changes.tsv")
    assert "gained\tETV1|2115" in (stored / "changes.tsv").read_text()
    cli("report outliers")
    assert "ERG" in (stored / "outliers/report.html").read_text()


def test_changed_metadata_that_still_parses_is_damage(stored):
    path = stored / "expression.zarr/values/zarr.json"
    path.write_text(path.read_text().replace("11", "10", 1))
    with pytest.raises(DamageError, match="values is damaged"):
        distperm.explain(path.parents[1], samples=stored / "sheet.tsv", by_column="case", quiet=True)


@pytest.mark.parametrize("harm", ["delete", "empty", "halve", "flip"])
@pytest.mark.parametrize("file", ["values/c/1/0", "values/zarr.json", "gene/c/0", "shards/c/0/0"])
def test_damage_is_found_and_named(tmp_path, file, harm):
    group, values = StorePath.of(tmp_path), np.random.default_rng(0).random((10, 4))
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
