"""distperm deletes or replaces only what it wrote and nobody has changed, and finished work only when told to."""

import os
import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest
import zarr
from conftest import ROOT, assert_same

import distperm
from distperm.comparison.chunk_test import ChunkTest
from distperm.store.folder import ResultFolder

COMMAND = "explain e.tsv --by c.tsv --label above:0.5 --out out --no-report"
OUTLIERS = "outliers e.tsv --samples s.tsv --group status --case tumour --statistic t --no-report"


def runs(folder="out"):
    return sorted(os.listdir(f"{folder}/runs"))


def contents(folder):
    return {str(path): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def history(cli, cohort):
    for seed in (1, 2, 3):
        cli(f"{COMMAND} --history --seed {seed}")
    return contents("out/runs")


def test_a_lost_run_json_costs_no_run(cli, history):
    Path("out/run.json").write_text("")
    assert "the finished runs are kept" in cli(f"{COMMAND} --history", status=2)
    Path("out/run.json").unlink()
    assert "up to date" in cli(f"{COMMAND} --seed 3")
    Path("out/run.json").unlink()
    cli(f"{COMMAND} --history --seed 4")
    assert history.items() <= contents("out/runs").items()
    assert distperm.open_result("out").run["earlier_runs"] == runs()[:3]


def test_an_older_run_json_costs_no_run(cli, history):
    shutil.copy(f"out/runs/{runs()[0]}/run.json", "out/run.json")
    assert "up to date" in cli(f"{COMMAND} --history --seed 1")
    cli(f"{COMMAND} --overwrite --seed 4")
    assert history.items() <= contents("out/runs").items()


def test_only_keep_runs_shortens_a_history(cli, history):
    assert "--keep-runs" in cli(f"{COMMAND} --overwrite --seed 4")
    before = runs()
    cli(f"{COMMAND} --overwrite --seed 6")
    assert runs()[:-1] == before
    before = runs()
    assert history.items() <= contents("out/runs").items()
    cli(f"{COMMAND} --history --keep-runs 2 --seed 5")
    assert runs()[:-1] == before[-1:]


@pytest.mark.parametrize("told", ["--overwrite", "--history --keep-runs 1"])
def test_what_users_put_or_changed_in_a_run_stays(cli, cohort, told):
    cli(COMMAND)
    run = Path("out/runs", runs()[0])
    zarr.open_array(run / "result.zarr/score", mode="r+")[0, 0] = 7
    mine = ["genes.tsv", "regions.tsv", "report.html", "a.partial", "result.zarr/notes.txt", "result.zarr/rank/my.txt"]
    for name in mine:
        (run / name).write_text("mine")
    assert "Kept" in cli(f"{COMMAND} --seed 1 {told}")
    assert {str(Path(name).relative_to(run)) for name in contents(run)} == {
        *mine,
        "result.zarr/score/zarr.json",
        "result.zarr/score/c/0/0",
    }
    assert zarr.open_array(run / "result.zarr/score")[0, 0] == 7


def test_a_released_run_is_replaced_but_for_its_edits(cli, cohort):
    zipfile.ZipFile(ROOT / "tests/fixtures/format-1.zip").extractall("released")
    folder = next(Path("released").rglob("explain/run.json")).parent
    (old,) = (folder / "runs").iterdir()
    (old / "genes.tsv").write_text("mine")
    cli(f"{COMMAND.replace('--out out', '')} --overwrite --out", folder)
    assert contents(old) == {str(old / "genes.tsv"): b"mine"}
    assert len(pd.read_csv(folder / "genes.tsv", sep="\t")) == 60


def test_a_commit_that_was_cut_short_is_finished(cli, cohort, monkeypatch):
    cli(COMMAND)
    old = Path("out/run.json").read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(ResultFolder, "publish", lambda *_: Path("no/disk").read_text())
        cli(f"{COMMAND} --seed 1 --overwrite", status=1)
    Path("out/run.json").write_bytes(old)
    assert "up to date" in cli(f"{COMMAND} --seed 1")
    assert len(runs()) == 1
    assert Path("out/genes.tsv").read_bytes() == Path("out/runs", runs()[0], "genes.tsv").read_bytes()


@pytest.mark.parametrize("between", ["", "--history --seed 2"])
def test_another_command_leaves_checkpoints_alone(cli, cohort, interrupt, between):
    cli(COMMAND)
    interrupt(f"{COMMAND} --seed 1 --overwrite")
    cli(f"{COMMAND} {between}")
    assert "resuming" in cli(f"{COMMAND} --seed 1 --overwrite")


def test_an_edited_overview_stays(cli, cohort):
    config = "out: out\noverwrite: true\nno_report: true\nanalyses: {a: {command: explain, expression: e.tsv, by: c.tsv, seed: %d}}"  # noqa: E501
    for seed in (1, 2):
        Path("run.yaml").write_text(config % seed)
        cli("run run.yaml")
    Path("out/all_genes.tsv").write_text("mine")
    Path("run.yaml").write_text(config % 3)
    assert "'all_genes.tsv'" in cli("run run.yaml", status=2)
    assert Path("out/all_genes.tsv").read_text() == "mine"
    assert distperm.open_result("out/a").run["options"]["seed"] == 3


def test_simulate_and_demo_replace_only_their_own_files(cli):
    simulate = "simulate --genes 100 --samples 12 --overwrite --out demo/data"
    cli(simulate)
    cli(f"{simulate} --seed 1")
    Path("demo/data/expression.tsv").write_text("mine")
    before = contents("demo")
    assert "'expression.tsv'" in cli(simulate, status=2)
    assert "'expression.tsv'" in cli("demo --out demo", status=2)
    assert contents("demo") == before


def test_a_result_does_not_replace_a_simulation(cli):
    cli("simulate --genes 100 --samples 12 --out out")
    assert "'genes.tsv'" in cli("explain out/expression.tsv --by out/copy_number.tsv --out out --overwrite", status=2)


def test_a_run_never_replaces_its_own_input(cli, cohort):
    cli(f"{OUTLIERS} --out out")
    os.symlink("out", "latest")
    before, run = contents("out"), f"out/runs/{runs()[0]}"
    for line in (
        "subtypes latest --out out",
        "subtypes out --out latest",
        f"subtypes {run} --out out",
        f"explain {run}/result.zarr --layer expression --by c.tsv --out out",
        "explain e.tsv --by c.tsv --annotation latest/genes.tsv --out out",
    ):
        assert "which this run reads" in cli(f"{line} --overwrite", status=2)
    assert contents("out") == before


@pytest.fixture
def meanwhile(monkeypatch):
    """Have something happen while the genes are tested."""

    def arrange(event):
        real, events = ChunkTest.__call__, [event]
        monkeypatch.setattr(ChunkTest, "__call__", lambda *task: (events and events.pop()(), real(*task))[1])

    return arrange


def test_a_touched_input_is_still_the_same(cli, cohort, meanwhile):
    meanwhile(lambda: (os.chmod("e.tsv", 0o400), os.utime("c.tsv")))
    cli(COMMAND)
    assert "up to date" in cli(COMMAND)


@pytest.mark.parametrize("status", [503, 403, 404])
def test_a_store_that_fails_at_the_last_check_costs_no_work(cli, cohort, web, meanwhile, status):
    command = COMMAND.replace("e.tsv", f"http://{web.host}/e.tsv")
    meanwhile(lambda: setattr(web, "status", status))
    assert "the same command resumes" in cli(command, status=1)
    cli(command, status=2 if status == 404 else 1)
    web.status = None
    cli(command)
    assert distperm.open_result("out").run["execution"]["tasks"]["computed"] == 0


def test_ingest_keeps_what_it_did_not_write(cli, cohort):
    cli("ingest e.tsv --out e.zarr")
    cli("ingest e.zarr --out e.zarr --overwrite")
    Path("e.zarr/values/notes.txt").write_text("mine")
    assert "did not write" in cli("ingest c.tsv --out e.zarr --overwrite", status=2)
    Path("empty").mkdir()
    Path("bad.tsv").write_text("gene\ta\tb\n")
    cli("ingest bad.tsv --out empty", status=2)
    assert os.listdir("empty") == []


def damage(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    "harm",
    [
        lambda run: shutil.rmtree(run.parent),
        lambda run: (run / "result.zarr/expression/c/0/0").unlink(),
        lambda run: damage(run / "result.zarr/expression/c/0/0"),
        lambda run: damage(run / "genes.parquet"),
    ],
)
def test_overwrite_repairs(cli, cohort, harm):
    cli(COMMAND)
    expected = distperm.open_result("out")
    harm(Path("out/runs", runs()[0]))
    cli(f"{COMMAND} --overwrite")
    assert_same(distperm.open_result("out"), expected)
    pd.testing.assert_frame_equal(distperm.open_result("out").matrix("expression"), cohort.expression)


def test_a_result_that_lost_a_file_is_not_up_to_date(cli, cohort):
    cli(COMMAND)
    next(Path("out").glob("runs/*/result.zarr/labels/c/0/0")).unlink()
    assert "--overwrite" in cli(COMMAND, status=2)


@pytest.mark.parametrize("pattern", [".scratch/inputs/*/values/c/0/0", "runs/*/result.zarr/expression/c/*/0"])
def test_damaged_working_files_are_made_again(cli, cohort, interrupt, pattern):
    interrupt(COMMAND)
    for path in Path("out").glob(pattern):
        damage(path)
    assert "made again" in cli(COMMAND)
    assert_same(distperm.open_result("out"), distperm.explain("e.tsv", by="c.tsv", label="above:0.5", quiet=True))
    pd.testing.assert_frame_equal(distperm.open_result("out").matrix("expression"), cohort.expression)


def test_a_cluster_that_cannot_start_costs_no_checkpoint(cli, cohort, interrupt, monkeypatch):
    interrupt(COMMAND)
    monkeypatch.delenv("SLURM_JOB_ID", raising=False)
    cli(f"{COMMAND} --cluster slurm-allocation", status=2)
    assert "resuming" in cli(COMMAND)


def test_another_analysis_keeps_a_copy_that_it_reads(cli, cohort):
    cli(f"{OUTLIERS} --out o")
    cli("subtypes o --out out --no-report --bootstraps 50 --shuffles 50")
    assert "which this run reads" in cli(f"{COMMAND} --samples out/samples.tsv --overwrite", status=2)
    cli("ingest e.tsv --out e.zarr")
    assert "would lie in the input" in cli("explain e.zarr --by c.tsv --out e.zarr/out", status=2)


def test_an_analysis_waits_for_one_whose_path_it_names(cli, cohort):
    for statistic in ("t", "os"):
        Path("run.yaml").write_text(
            "out: out\nworkers: 2\nhistory: true\nno_report: true\nanalyses:\n"
            f"  o: {{command: outliers, expression: e.tsv, samples: s.tsv, group: status, case: tumour, statistic: {statistic}}}\n"  # noqa: E501
            "  s: {command: subtypes, outliers: ./out/o, bootstraps: 50, shuffles: 50}"
        )
        results = distperm.run("run.yaml", quiet=True)
        assert results["s"].run["source"]["run_id"] == results["o"].run["run_id"]


def test_analyses_side_by_side_mend_a_shared_input(cli, cohort):
    config = "out: out\nworkers: 4\nhistory: true\nno_report: true\nanalyses: {a: {}, b: {}, c: {}, d: {}}\n"
    for seed in (1, 2):
        Path("run.yaml").write_text(
            f"{config}defaults: {{command: explain, expression: e.tsv, by: c.tsv, seed: {seed}}}"
        )
        results = distperm.run("run.yaml", quiet=True)
        for path in Path("out").glob(".scratch/inputs/*/values/c/0/0"):
            damage(path)
    for result in results.values():
        assert_same(result, distperm.explain("e.tsv", by="c.tsv", seed=2, quiet=True))
