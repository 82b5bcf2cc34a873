"""The plan of a run: its stages, receipts and tiles, and the analyses of a config side by side."""

import shutil
import threading
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import zarr
from conftest import assert_same, make_cohort
from hypothesis import given, settings
from hypothesis import strategies as st

import distperm
from distperm.clusters.executor import Executor
from distperm.comparison.chunk_test import ChunkTest
from distperm.data.quantile_normalisation import _Normalised
from distperm.narration import Narrator
from distperm.runtime import sizes
from distperm.runtime.plan import Plan, Workspace
from distperm.runtime.records import Greatest, Joined, Least, Summed
from distperm.runtime.sizes import slices
from distperm.runtime.stage import Split
from distperm.store import matrices
from distperm.store.arrays import DamageError
from distperm.store.paths import StorePath
from distperm.store.provenance import Listing
from distperm.store.tiles import Tiles

VALUES = np.random.default_rng(0).integers(-1000, 1000, 700)
EXPLAIN = "explain e.tsv --by c.tsv --method fixed --permutations 100 --no-report --preprocess quantile,center-samples"


class Seen(NamedTuple):
    values: Joined
    total: Summed
    least: Least
    most: Greatest


def see(values):
    return Seen(values, values.sum(), values.min(), values.max())


def look(log, rows):
    log.append(rows.start)
    return see(VALUES[rows])


def new_plan(folder=None):
    workspace = folder and Workspace(StorePath.of(folder), StorePath.of(folder))
    if workspace:
        workspace.probe_files[0].write(b"{}")
    return Plan(Executor("threads", 2, Narrator(None)), Narrator(None), workspace)


@pytest.mark.parametrize("blocks", [1, 24, 25, 577, 700])
def test_a_tree_of_any_depth_combines_each_block_once_and_in_order(blocks):
    plan = new_plan()
    found = plan.compute(plan.stage("look", "Looking", partial(look, []), slices(blocks, 1), Seen))
    np.testing.assert_equal(found, see(VALUES[:blocks]))


def test_the_parts_of_a_block_are_merged_in_order():
    plan, log = new_plan(), []
    split = Split(3, lambda parts: see(np.concatenate([part.values for part in parts])))
    found = plan.compute(plan.stage("look", "Looking", partial(look, log), slices(21, 10), Seen, split))
    np.testing.assert_equal(found, see(VALUES[:21]))
    assert sorted(log) == [0, 3, 6, 9, 10, 13, 16, 19, 20]


def test_two_uses_of_one_stage_run_it_once(tmp_path):
    plan, log = new_plan(tmp_path), []
    seen = plan.stage("look", "Looking", partial(look, log), slices(30, 10), Seen)
    least, most = plan.derive(lambda found: found.least, seen), plan.derive(lambda found: found.most, seen)
    assert plan.compute(plan.derive(np.subtract, most, least)) == np.ptp(VALUES[:30])
    assert plan.compute(plan.derive(lambda found: found.total, seen)) == VALUES[:30].sum()
    assert sorted(log) == [0, 10, 20]


def test_two_stages_of_one_name_keep_their_receipts_apart(tmp_path):
    plan = new_plan(tmp_path)
    tasks = (lambda rows: see(VALUES[rows]), lambda rows: see(-VALUES[rows]))
    first, second = (plan.compute(plan.stage("look", "Looking", task, slices(30, 10), Seen)) for task in tasks)
    np.testing.assert_equal(first.values, -second.values)


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda old: old[: len(old) // 2], lambda old: old.replace(VALUES[10:20].tobytes(), bytes(80))],
    ids=["emptied", "cut", "changed"],
)
def test_only_the_task_of_a_damaged_receipt_is_repeated(tmp_path, damage):
    def compute(log):
        plan = new_plan(tmp_path)
        return plan.compute(plan.stage("look", "Looking", partial(look, log), slices(30, 10), Seen))

    compute([])
    (receipt,) = tmp_path.rglob("10-20.npz")
    receipt.write_bytes(damage(receipt.read_bytes()))
    np.testing.assert_equal(compute(log := []), see(VALUES[:30]))
    assert log == [10]


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[::-1])])
def test_a_run_makes_damaged_tiles_again(cli, cohort, interrupt, damage):
    cli(f"{EXPLAIN} --out whole")
    interrupt(f"{EXPLAIN} --out out")
    for path in Path("out").rglob("tiles-*/*"):
        damage(path)
    assert "is damaged, so it is made again" in cli(f"{EXPLAIN} --out out")
    assert_same(distperm.open_result("out"), distperm.open_result("whole"))


@pytest.fixture
def narrow_strips(monkeypatch):
    """Let the number of slots decide how a small matrix is cut, as it does for a large one."""
    monkeypatch.setattr(sizes, "_LEAST_STRIP_CELLS", 1)


def test_a_run_resumes_with_other_slots(cli, cohort, interrupt, narrow_strips):
    cli(f"{EXPLAIN} --out whole")
    interrupt(f"{EXPLAIN} --out out")
    assert "Testing: resuming, with 3 of 6 tasks left" in cli(f"{EXPLAIN} --out out --workers 9")
    assert_same(distperm.open_result("out"), distperm.open_result("whole"))


@pytest.mark.parametrize("label", ["top:0.2", "z-above:1"])
def test_any_number_of_slots_gives_the_same_bits(tmp_path, monkeypatch, narrow_strips, label):
    made, results = make_cohort(200, 150), []
    options = {"by": made.by, "preprocess": "cpm,quantile,log2", "label": label, "permutations": 100, "method": "fixed"}
    for slots, scratch in ((1, None), (5, tmp_path), (40, None)):
        monkeypatch.setattr(Executor, "slots", slots)
        results.append(distperm.explain(made.expression, scratch=scratch, quiet=True, **options))
    assert len({result.run["execution"]["tasks"]["computed"] for result in results}) == 3
    for result in results[1:]:
        assert_same(result, results[0])
        pd.testing.assert_frame_equal(result.matrix("expression"), results[0].matrix("expression"), check_exact=True)


def selectors(length):
    positions = st.lists(st.integers(0, length - 1), min_size=1, unique=True).map(sorted)
    return positions.map(np.array) | positions.map(lambda each: slice(each[0], each[-1] + 1))


@settings(max_examples=60)
@given(
    st.data(), *[st.tuples(st.integers(1, 20), st.integers(1, 20))] * 2, st.sampled_from(["f8", "i4"]), st.booleans()
)
def test_tiles_read_as_an_array_does(tmp_path_factory, data, shape, tile, dtype, transposed):
    tiles = Tiles(StorePath.of(tmp_path_factory.mktemp("tiles")), shape, tile, dtype)
    values = np.random.default_rng(0).normal(0, 1000, shape).astype(dtype)
    index = np.concatenate([tiles.write(rows.start, values[rows]) for rows in slices(shape[0], tile[0])])
    rows, columns = (data.draw(selectors(length)) for length in shape)
    found, expected = tiles.read(index, rows, columns, transposed=transposed), values[rows][:, columns]
    np.testing.assert_array_equal(found, expected.T if transposed else expected, strict=True)
    (tiles.place / "0").write((tiles.place / "0").read()[:-1])
    with pytest.raises(DamageError):
        tiles.read(index, slice(None), slice(None))


@pytest.mark.parametrize("checksum", [True, False])
def test_a_zarr_input_is_known_by_its_values_with_or_without_checksums(tmp_path, checksum):
    def content(name):
        return Listing.of(StorePath.of(tmp_path / name)).content(new_plan().executor.map)

    codecs = [zarr.codecs.Crc32cCodec()] * checksum
    array = zarr.create_array(tmp_path / "a", data=VALUES.reshape(70, 10), chunks=(1, 10), compressors=codecs)
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    assert content("a") == content("b")
    array[69, 0] += 1
    assert content("a") != content("b")


def test_the_analyses_of_a_config_overlap_and_parse_an_input_once(cli, cohort, monkeypatch):
    meeting, real = threading.Barrier(2, timeout=60), ChunkTest.__call__

    def meet(task, rows):
        meeting.wait()
        return real(task, rows)

    monkeypatch.setattr(ChunkTest, "__call__", meet)
    Path("job.yaml").write_text(
        "out: out\n"
        "defaults: {expression: e.tsv, by: c.tsv, method: fixed, permutations: 100, chunk_genes: 60}\n"
        "analyses: {a: {command: explain}, b: {command: explain, seed: 1}}"
    )
    seal, sealed = matrices.seal_group, []
    monkeypatch.setattr(matrices, "seal_group", lambda place, *a, **k: sealed.append(place) or seal(place, *a, **k))
    cli("run job.yaml --workers 2 --no-report")
    assert len(sealed) == 2


@pytest.mark.parametrize(("n_negative", "n_reads"), [(0, 1), (2, 2)])
def test_normalised_values_are_searched_for_lost_logarithms_only_if_there_can_be_any(monkeypatch, n_negative, n_reads):
    made, real, reads = make_cohort(missing=0), _Normalised.__getitem__, []
    made.expression.iloc[:n_negative] = -made.expression.iloc[:n_negative] - 20 * np.arange(n_negative)[:, None]
    monkeypatch.setattr(_Normalised, "__getitem__", lambda self, rows: reads.append(rows) or real(self, rows))
    result = distperm.explain(made.expression, by=made.by, preprocess="quantile,log2", method="fixed", quiet=True)
    assert len(reads) == n_reads
    assert any(note.startswith("80 values") for note in result.run["notes"]) == bool(n_negative)
