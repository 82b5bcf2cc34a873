"""Workers must write the very store that the client writes, or leave the file to it."""

import gzip
import os
import pickle

import numpy as np
import pytest

from distperm.clusters.executor import Executor
from distperm.data.loader import Loader
from distperm.data.parsed import ParsedInputs
from distperm.errors import InputError
from distperm.inputs.matrices import open_matrix
from distperm.inputs.samples import matrix as per_sample
from distperm.inputs.tables import wide
from distperm.narration import Narrator
from distperm.options.cohort import CohortOptions
from distperm.options.matrices import Reading
from distperm.runtime.plan import Plan
from distperm.store.paths import StorePath


class Copying:
    """Runs tasks here and last first, each on its own copy of the function, as a worker would."""

    in_process = False

    def __init__(self, slots):
        self.slots = slots

    def map(self, _label, function, tasks):
        return [pickle.loads(pickle.dumps(function))(task) for task in tasks[::-1]][::-1]


@pytest.fixture(scope="module")
def processes():
    with Executor("processes", 2, Narrator(None)) as executor:
        yield executor


@pytest.fixture(autouse=True)
def on_client(monkeypatch):
    """Send even small files to the workers, and count the times that the client parses one after all."""
    monkeypatch.setattr("distperm.inputs.workers._LEAST_BYTES", 0)
    calls = []
    for module in (wide, per_sample):
        real = module.in_parallel
        monkeypatch.setattr(module, "in_parallel", lambda *given, real=real: calls.append(1) or real(*given))
    return calls


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr("distperm.store.matrices._CHUNK_CELLS", 100)
    monkeypatch.setattr("distperm.store.matrices._STRIP_CELLS", 100)
    monkeypatch.setattr("distperm.inputs.tables.ranges._BLOCK_BYTES", 150)


@pytest.fixture
def compare(tmp_path, on_client):
    """Read a source both ways. Give the client's matrix or message, and whether the workers did the parsing."""

    def outcome(source, reading, name, executor):
        store = StorePath.of(tmp_path / name)
        try:
            matrix = open_matrix(str(source), "expression", reading, store, None, 1, executor)
        except InputError as error:
            return str(error), str(error)
        return matrix, {file: (store / file).read() for file in store.files()}

    def run(source, executor, **options):
        result, expected = outcome(source, Reading(**options), "client.zarr", None)
        on_client.clear()
        assert outcome(source, Reading(**options), "workers.zarr", executor)[1] == expected
        return result, not on_client

    return run


def table(rows, columns=5):
    return ["\t".join(["gene", *(f"S{n}" for n in range(columns))])] + [
        "\t".join([f"G{row}", *(f"{row}.{n}5" for n in range(columns))]) for row in range(rows)
    ]


@pytest.mark.parametrize("seed", range(30))
def test_ranges_cut_anywhere_give_the_clients_store(tmp_path, compare, small_chunks, seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rng.integers(8, 90), rng.integers(3, 9))).round(2)
    values[rng.random(values.shape) < 0.05] = np.nan
    separator, ending, quote = rng.choice(["\t", ";", ","]), rng.choice(["\n", "\r\n"]), rng.choice(["", '"'])
    mark, transposed = "." if separator == "," else rng.choice([".", ","]), bool(rng.integers(2))
    tail, width = rng.choice(["", separator]), values.shape[1]
    lines = [separator.join(["id", *(f"S{n}" for n in range(width))])]
    others = ["", "# a comment", separator * width, separator.join(["Total", *"1" * width]) + tail]
    for row, cells in enumerate(values):
        cells = ["NA" if np.isnan(cell) else str(cell).replace(".", mark) for cell in cells]
        lines.append(separator.join([f"{quote}é{row}{quote}", *cells]) + tail)
        lines += rng.choice(others, rng.poisson(0.3)).tolist()
    start = rng.choice(["", "\ufeff", f"# made by a tool{ending}"])
    (tmp_path / "e.txt").write_bytes((start + ending.join(lines) + rng.choice(["", ending])).encode())
    options = {"samples_in_rows" if transposed else "genes_in_rows": True}
    matrix, by_workers = compare(tmp_path / "e.txt", Copying(int(rng.integers(1, 40))), **options)
    assert by_workers
    np.testing.assert_array_equal(matrix.values[:], values.T if transposed else values)


GEO = ["!series_matrix_table_begin", *table(80), "!series_matrix_table_end"]


@pytest.mark.parametrize(
    ("lines", "options", "by_workers"),
    [
        (["\ufeffG\t1\t2\t3\t4\t5", *table(80)[1:]], {"header": "no"}, True),
        (["#1.2", "80\t5", *(line.replace("\t", "\tabout\t", 1) for line in table(80))], {}, True),
        (GEO, {}, True),
        (table(80), {"ignore_columns": ["S2"]}, True),
        ([*table(80), "\tNA" * 5, "\t1" * 5, "no_feature" + "\t1" * 5], {}, True),
        ([*table(80), '"two', 'lines"' + "\t1" * 5], {}, False),
        (["\r".join(table(80))], {}, False),
    ],
)
def test_layouts(tmp_path, compare, small_chunks, lines, options, by_workers):
    (tmp_path / "e.txt").write_text("\n".join(lines))
    matrix, found = compare(tmp_path / "e.txt", Copying(3), **options)
    assert found == by_workers
    assert len(matrix.genes) in (80, 81)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([*table(80), "X\t1\t2\toops\t4\t5"], "line 82, column 'S2': 'oops' is not a number"),
        ([*table(80), "X\t1\t2"], "line 82: 3 cells"),
        ([*table(80), "X\t1\t2,5\t3\t4\t5"], "line 82, column 'S1': this number holds a comma"),
        (GEO[:-1], "is truncated"),
        (table(0), "no rows"),
    ],
)
def test_errors_keep_their_place(tmp_path, compare, small_chunks, lines, message):
    (tmp_path / "e.txt").write_text("\n".join(lines))
    assert message in compare(tmp_path / "e.txt", Copying(3))[0]


@pytest.mark.parametrize("is_damaged", [False, True])
def test_groups_of_sample_files(tmp_path, compare, small_chunks, is_damaged):
    (tmp_path / "in").mkdir()
    for sample in range(11):
        rows = [f"G{gene}\t{gene * sample}\n" for gene in range(40 - (is_damaged and sample == 7))]
        (tmp_path / f"in/S{sample:02}.counts.gz").write_bytes(gzip.compress("".join(rows).encode()))
    result, by_workers = compare(tmp_path / "in", Copying(2))
    assert by_workers != is_damaged
    if is_damaged:
        assert "S07.counts.gz lists other genes" in result
    else:
        np.testing.assert_array_equal(result.values[:], np.outer(range(40), range(11)))


def test_compressed_table_is_left_to_the_client(tmp_path, compare):
    (tmp_path / "e.tsv.gz").write_bytes(gzip.compress("\n".join(table(80)).encode()))
    assert not compare(tmp_path / "e.tsv.gz", Copying(2))[1]


@pytest.mark.parametrize("transposed", [False, True])
def test_processes_parse_a_table(tmp_path, compare, processes, transposed):
    values = np.random.default_rng(0).integers(10, size=(1100, 1025))
    rows = (f"G{row}\t" + "\t".join(map(str, cells)) for row, cells in enumerate(values.tolist()))
    (tmp_path / "e.tsv").write_text("\n".join([table(0, 1025)[0], *rows]))
    matrix, by_workers = compare(tmp_path / "e.tsv", processes, samples_in_rows=transposed)
    assert by_workers
    np.testing.assert_array_equal(matrix.values[:], values.T if transposed else values)


def test_processes_parse_sample_files(tmp_path, compare, processes):
    (tmp_path / "in").mkdir()
    for sample in range(4):
        (tmp_path / f"in/S{sample}.counts").write_text("".join(f"G{gene}\t{gene + sample}\n" for gene in range(9)))
    assert compare(tmp_path / "in", processes)[1]


@pytest.mark.skipif(not os.path.isdir("/proc/self/cwd"), reason="needs a path that differs between processes")
def test_file_that_workers_cannot_see(tmp_path, compare, processes, monkeypatch):
    processes.map("Starting", bool, [0])
    monkeypatch.chdir(tmp_path)
    (tmp_path / "unseen.tsv").write_text("\n".join(table(80)))
    matrix, by_workers = compare("/proc/self/cwd/unseen.tsv", processes)
    assert not by_workers
    assert len(matrix.genes) == 80


def test_run_hands_its_cluster_to_the_reader(tmp_path, cohort, processes, on_client):
    source, parsed = str(tmp_path / "e.tsv"), ParsedInputs(StorePath.of(tmp_path / "scratch"))
    loader = Loader(Plan(processes, Narrator(None)), parsed)
    matrix = loader.matrix(source, "expression", "expression", CohortOptions(expression=[source]), None)
    assert not on_client
    np.testing.assert_array_equal(matrix.values[:], cohort.expression)
