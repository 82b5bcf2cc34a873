"""Result folders: repeating, replacing, resuming, history, and two runs at once."""

import contextlib
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cloudpickle
import distributed
import numpy as np
import pandas as pd
import pytest
from conftest import assert_same

import distperm
from distperm.clusters.executor import Executor
from distperm.store import lease
from distperm.store.paths import StorePath

COMMAND = "explain e.tsv --by c.tsv --label above:0.5 --out out --no-report"


def runs(folder="out"):
    return sorted(os.listdir(f"{folder}/runs"))


def edit(name):
    Path(name).write_text(Path(name).read_text().replace("\nG0\t", "\nG0\t1", 1))


def test_the_same_command_does_nothing_and_another_is_refused(cli, cohort):
    cli(COMMAND)
    first = runs()
    Path("e.tsv").rename("moved.tsv")
    Path("out/genes.tsv").unlink()
    assert "up to date" in cli(f"{COMMAND} --chunk-genes 5 --workers 1 --overwrite".replace("e.tsv", "moved.tsv"))
    assert Path("out/genes.tsv").exists()
    Path("moved.tsv").rename("e.tsv")
    assert "differs in 'seed'" in cli(f"{COMMAND} --seed 1", status=2)
    edit("e.tsv")
    assert "differs in 'expression'" in cli(COMMAND, status=2)
    assert runs() == first


def test_overwrite_keeps_what_others_wrote_and_survives_bad_input(cli, cohort):
    cli(COMMAND)
    old, kept = distperm.open_result("out"), [Path("out/notes.txt"), Path("out/runs", runs()[0], "mine.txt")]
    for path in kept:
        path.write_text("mine")
    cli(f"{COMMAND} --overwrite --min-group 30", status=2)
    assert_same(distperm.open_result("out"), old)
    cli(f"{COMMAND} --overwrite --seed 1")
    assert [path.read_text() for path in kept] == ["mine", "mine"]
    assert os.listdir(kept[1].parent) == ["mine.txt"]


@pytest.mark.parametrize("name", ["genes.tsv", "run.json", "report.html"])
def test_a_strangers_file_is_never_replaced(cli, cohort, name):
    Path("out").mkdir()
    Path("out", name).write_text("{}")
    assert "distperm" in cli(f"{COMMAND} --overwrite".replace("--no-report", ""), status=2)
    assert os.listdir("out") == [name]


def test_resume_computes_only_what_is_missing(cli, cohort, interrupt):
    interrupt(COMMAND)
    with pytest.raises(distperm.InputError, match="unfinished"):
        distperm.open_result("out")
    assert "3 of 6 tasks left" in cli(f"{COMMAND} --chunk-genes 25")
    result = distperm.open_result("out")
    assert result.run["execution"]["tasks"] == {"computed": 3, "resumed": 9}
    assert_same(result, distperm.explain("e.tsv", by="c.tsv", label="above:0.5", quiet=True))
    np.testing.assert_array_equal(result.matrix("expression"), cohort.expression)


def test_an_input_edited_before_the_resume_is_noticed(cli, cohort, interrupt):
    interrupt(COMMAND)
    before = os.stat("e.tsv")
    Path("e.tsv").write_text(Path("e.tsv").read_text().replace(".7", ".8"))
    os.utime("e.tsv", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "unfinished run whose inputs or options differ" in cli(COMMAND, status=2)
    cli(f"{COMMAND} --overwrite")
    assert distperm.open_result("out").run["execution"]["tasks"]["resumed"] == 0
    assert_same(distperm.open_result("out"), distperm.explain("e.tsv", by="c.tsv", label="above:0.5", quiet=True))


def test_an_input_edited_during_the_run_is_noticed(cohort, tmp_path):
    def meddle(a, b, axis):
        (tmp_path / "c.tsv").write_text("changed")
        return a.sum(axis)

    with pytest.raises(distperm.InputError, match="changed during the run"):
        distperm.explain(
            cohort.expression[:2],
            by=tmp_path / "c.tsv",
            label="above:0.5",
            statistic=meddle,
            out=tmp_path / "out",
            quiet=True,
        )
    assert not (tmp_path / "out").exists()


def test_frames_are_identified_by_their_contents(cohort, tmp_path):
    options = {"by": cohort.by, "out": tmp_path / "out", "quiet": True, "no_report": True}
    first = distperm.explain(cohort.expression, **options)
    assert distperm.explain(cohort.expression.copy(), **options).run["run_id"] == first.run["run_id"]
    cohort.expression.iloc[5, 5] = 1
    with pytest.raises(distperm.InputError, match="differs in 'expression'"):
        distperm.explain(cohort.expression, **options)


def test_a_live_run_keeps_a_second_out_and_a_dead_one_does_not(cli, cohort, monkeypatch):
    monkeypatch.setattr(lease, "HEARTBEAT_SECONDS", 0.05)
    monkeypatch.setattr(lease, "EXPIRY_SECONDS", 1)
    with lease.hold(StorePath.of("out/.lease")):
        assert "Another run is writing" in cli(COMMAND, status=1)
    StorePath.of("out/.lease/4").write_json({"host": "elsewhere", "pid": 1, "processes": "another machine"})
    cli(COMMAND)
    assert not Path("out/.lease").exists()


def test_runs_that_start_together_leave_one_whole_result(cli, cohort):
    command = [sys.executable, "-m", "distperm", *COMMAND.split(), "--overwrite", "--quiet", "--seed"]
    racing = [subprocess.Popen([*command, str(seed)], stderr=subprocess.PIPE, text=True) for seed in range(4)]
    errors = [process.communicate()[1] for process in racing]
    assert all(not error or "Another run is writing" in error for error in errors), errors
    result = distperm.open_result("out")
    assert runs() == [result.run["run_id"]]
    assert_same(
        result, distperm.explain("e.tsv", by="c.tsv", label="above:0.5", seed=result.run["options"]["seed"], quiet=True)
    )


CONFIG = """
out: results
history: true
keep_runs: 2
no_report: true
defaults: {seed: 1, samples: ../s.tsv}
analyses:
  classes: {command: subtypes, outliers: activated, bootstraps: 50, shuffles: 50}
  gains: {command: explain, expression: ../e.tsv, by: ../c.tsv, label: "above:0.5", min-group: 3}
  activated: {command: outliers, expression: ../e.tsv, group: status, case: tumour}
"""


@pytest.fixture
def config(cli, cohort):
    Path("study").mkdir()
    Path("study/run.yaml").write_text(CONFIG)
    return Path("study/run.yaml")


def test_scheduled_reprocessing(cli, cohort, config):
    cli(f"run {config}")
    first, stored = runs("study/results/gains"), set(Path("study/results/.scratch/inputs").rglob("0"))
    assert cli(f"run {config}").count("up to date") == 3
    overview = pd.read_parquet("study/results/all_genes.parquet")
    assert overview["analysis"].value_counts().to_dict() == {"gains": 60, "activated": 60}

    times = {path: path.stat().st_mtime_ns for path in stored}
    cohort.by.iloc[[0, 1]] = cohort.by.iloc[[1, 0]].to_numpy()
    cohort.by.to_csv("c.tsv", sep="\t")
    said = cli(f"run {config}")
    assert (said.count("up to date"), "1 lost ('G0')" in said) == (2, True)
    assert sum(path.exists() and path.stat().st_mtime_ns == then for path, then in times.items()) == len(times) / 2
    changes = pd.read_csv("study/results/gains/changes.tsv", sep="\t")
    assert changes.loc[changes["change"] == "lost", "gene"].tolist() == ["G0"]
    assert "differ in 'by'" in cli(f"diff study/results/gains/runs/{first[0]} study/results/gains --out diff.tsv")
    assert Path("diff.tsv").read_text() == Path("study/results/gains/changes.tsv").read_text()

    second = runs("study/results/gains")
    config.write_text(CONFIG.replace("seed: 1", "seed: 2"))
    cli(f"run {config}")
    assert second[0] == first[0] not in runs("study/results/gains")
    assert len(runs("study/results/gains")) == 2


def test_one_failing_cohort_does_not_stop_the_others(config):
    config.write_text(CONFIG.replace("case: tumour", "case: tumor"))
    with pytest.raises(distperm.InputError, match="2 of 3 analyses failed"):
        distperm.run(config, quiet=True)
    assert set(pd.read_parquet("study/results/all_genes.parquet")["analysis"]) == {"gains"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("min-group", "min_grup", "analysis 'gains': Unknown option 'min_grup'. Did you mean 'min_group'?"),
        ("seed: 1", "sead: 1", "unknown option 'sead'"),
        ("history", "histroy", "Did you mean 'history'?"),
        ("  activated:", "  gains:", "line 10: 'gains' is given twice"),
        ("  gains:", "  ../gains:", "becomes a folder"),
        ("command: explain,", "", "needs a `command`"),
        ("keep_runs: 2", "cluster: {kind: slurm, queue: 'a; rm x'}", "no spaces or quotes"),
        ("keep_runs: 2", "keep_runs: [", "line 6"),
    ],
)
def test_a_wrong_config_starts_nothing(cli, config, old, new, message):
    config.write_text(CONFIG.replace(old, new))
    assert message in cli(f"run {config}", status=2)
    assert not Path("study/results").exists()


def test_a_dry_run_plans_and_writes_nothing(cli, cohort):
    command = "explain e.tsv --by c.tsv --out out --no-report --preprocess log2,quantile --chunk-genes 16"
    said = cli(f"{command} --dry-run")
    assert not Path("out").exists()
    assert "Chunks: 4, of 16 genes by 40 samples" in said
    assert "per worker" in said
    cli(command)
    assert f"Tasks: about {distperm.open_result('out').run['execution']['tasks']['computed']}," in said


def test_processes_an_address_and_an_active_client_agree_with_threads(cohort, tmp_path):
    options = {"by": cohort.by, "label": "top:0.2", "preprocess": "quantile", "quiet": True, "no_report": True}
    expected = distperm.explain(cohort.expression, **options)
    assert_same(distperm.explain(cohort.expression, cluster="processes", workers=2, **options), expected)
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, processes=False, protocol="tcp", **local) as cluster:
        found = distperm.explain(cohort.expression, cluster=cluster.scheduler_address, out=tmp_path / "out", **options)
        assert_same(found, expected)
        with distributed.Client(cluster):
            active = distperm.explain(cohort.expression, **options)
            assert (
                distperm.explain(cohort.expression, cluster="threads", **options).run["execution"]["cluster"]
                == "threads"
            )
    assert active.run["execution"]["cluster"] == "address"
    assert_same(active, expected)


def test_no_matrix_travels_in_the_graph(tmp_path, monkeypatch):
    sizes, real = [], Executor.run

    def measure(executor, calls, known, wanted, on_done):
        sizes.extend(len(cloudpickle.dumps(each)) for each in (*calls, known))
        real(executor, calls, known, wanted, on_done)

    monkeypatch.setattr(Executor, "run", measure)
    values = pd.DataFrame(np.random.default_rng(0).lognormal(size=(1000, 1000))).rename(columns=str, index=str)
    values.to_parquet(tmp_path / "e.parquet")
    options = {
        "preprocess": "quantile,center-genes",
        "by_preprocess": "center-samples",
        "method": "fixed",
        "permutations": 16,
    }
    distperm.explain(tmp_path / "e.parquet", by=tmp_path / "e.parquet", quiet=True, **options)
    assert max(sizes) < values.size * 8 / 10


def test_a_newer_format_is_refused(cli, cohort):
    cli(COMMAND)
    cli("ingest e.tsv --out e.zarr")
    Path("out/run.json").write_text(json.dumps(json.loads(Path("out/run.json").read_text()) | {"format": 3}))
    Path("e.zarr/zarr.json").write_text(
        Path("e.zarr/zarr.json").read_text().replace('"distperm_format": 2', '"distperm_format": 3')
    )
    for line in ("report out", f"{COMMAND} --overwrite", "explain e.zarr --by c.tsv --out other"):
        assert "has format 3, and this distperm reads up to 2" in cli(line, status=2)


def test_a_users_edits_at_the_top_are_kept(cli, cohort):
    cli(COMMAND)
    for name in ("report.html", "genes.tsv"):
        Path("out", name).write_text("mine")
    assert "up to date" in cli(COMMAND)
    assert "was edited" in cli(f"{COMMAND} --seed 1 --overwrite", status=2)
    assert "was edited" in cli("report out", status=2)
    assert [Path("out", name).read_text() for name in ("report.html", "genes.tsv")] == ["mine", "mine"]


def test_wrong_places_are_bad_input(cli, cohort):
    cli("outliers e.tsv --samples s.tsv --group status --case tumour --statistic t --no-report --out out")
    assert "this run reads" in cli("subtypes out --out out --overwrite", status=2)
    assert "Name the folder" in cli("diff out/genes.tsv out", status=2)
    assert "e.tsv is a file" in cli("explain e.tsv --by c.tsv --out e.tsv/out", status=2)
    os.mkfifo("pipe")
    assert "pipe" in cli("explain pipe --by c.tsv --out other", status=2)
    assert len(distperm.open_result("out").genes) == 60


def test_a_lease_is_never_held_twice(tmp_path):
    holders, seen = [], []

    def contend(_):
        with contextlib.suppress(distperm.DistpermError), lease.hold(StorePath.of(tmp_path / "out/.lease")) as held:
            holders.append(held)
            time.sleep(0.002)
            seen.append(len(holders))
            holders.remove(held)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(contend, range(400)))
    assert set(seen) == {1}
