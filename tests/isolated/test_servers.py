"""Real SLURM and MinIO. tests/test_isolated.py runs this file."""

import os
import re
import shutil
import signal
import socket
import ssl
import subprocess
import sys
from pathlib import Path

import distributed
import pandas as pd
import psutil
import pytest
from conftest import ROOT, assert_same

import distperm
from distperm.store.paths import StorePath
from validation import faults, servers
from validation.faults import DISTPERM
from validation.servers import output, queued, wait_until

# s3fs leaves its HTTP connections to the garbage collector.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")

ANALYSES = """
defaults: {seed: 3, chunk_genes: 16, samples: %(data)s/s.tsv, expression: %(data)s/e.tsv}
analyses:
  gains: {command: explain, by: %(data)s/c.tsv, label: "top:0.2", preprocess: "quantile,center-genes"}
  activated: {command: outliers, group: status, case: tumour, statistic: "t,lsoss", strata: batch}
"""
SLOW = [
    *DISTPERM,
    *(
        "explain e.tsv --by c.tsv --out out --method fixed --permutations 20000000 --chunk-genes 1 --label above:0.5"
    ).split(),
]
JOBS = "kind: slurm, workers: 2, memory: 1GB, interface: lo"


@pytest.fixture(scope="module", autouse=True)
def minio(tmp_path_factory):
    servers.network_up()
    folder = tmp_path_factory.mktemp("servers")
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    with servers.slurm(folder / "slurm"), servers.Minio(folder / "minio") as server:
        yield server


@pytest.fixture
def here(cohort, tmp_path, monkeypatch):
    """Work in a folder whose name would break a job script that did not quote it."""
    folder = tmp_path / "a b $(c) 'd' 5%j"
    folder.mkdir()
    for name in ("e.tsv", "c.tsv", "s.tsv"):
        (tmp_path / name).rename(folder / name)
        StorePath(f"s3://lab/{name}").write((folder / name).read_bytes())
    monkeypatch.chdir(folder)
    Path("local.yaml").write_text("out: threads" + ANALYSES % {"data": "."})
    return folder


def assert_as_on_threads(out, kind):
    for name, expected in distperm.run("local.yaml", quiet=True, no_report=True).items():
        result = distperm.open_result(f"{out}/{name}")
        assert result.run["execution"]["cluster"] == kind
        assert_same(result, expected)
        pd.testing.assert_frame_equal(result.matrix("expression"), expected.matrix("expression"), check_exact=True)
    wait_until(lambda: not queued(), 30)


@pytest.mark.parametrize("adaptive", [False, True])
def test_workers_as_jobs_with_the_data_on_s3(here, minio, adaptive):
    out = f"s3://lab/jobs-{adaptive}"
    Path("job.yaml").write_text(
        f"out: {out}\ncluster: {{{JOBS}, adaptive: {adaptive}}}" + ANALYSES % {"data": "s3://lab"}
    )
    done = subprocess.run([*DISTPERM, "run", "job.yaml"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert re.fullmatch(r"(.* tasks? done( \(\w+\))?\n)*", done.stderr), done.stderr
    assert_as_on_threads(out, "slurm")
    logs, place = [path.read_bytes() for path in Path("distperm-logs").iterdir()], StorePath(out)
    assert logs
    for content in [done.stdout.encode(), *logs, *place.fs.cat(place.fs.find(place.path)).values()]:
        assert minio.environment["AWS_SECRET_ACCESS_KEY"].encode() not in content
        assert b"PRIVATE KEY" not in content
    assert output(*DISTPERM, "run", "job.yaml").count("is up to date") == 2


def test_inside_one_allocation(here, monkeypatch):
    Path("allocation.yaml").write_text("{kind: slurm-allocation, interface: lo}")
    Path("job.yaml").write_text("out: allocated" + ANALYSES % {"data": "."})
    monkeypatch.setenv("DISTPERM_CLUSTER", "allocation.yaml")
    output("sbatch", "--wait", "--output=/dev/null", ROOT / "deploy/slurm/once.sbatch", "job.yaml")
    assert_as_on_threads("allocated", "slurm-allocation")


def test_the_recurring_job_repeats_and_then_has_nothing_to_do(here, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    output("sbatch", ROOT / "deploy/slurm/recurring.sbatch", here / "local.yaml", "now+1")
    wait_until(lambda: any("is up to date" in log.read_text() for log in tmp_path.glob("slurm-*.out")), 120)
    wait_until(lambda: not output("scancel", "--name=distperm-recurring") and not queued())
    assert len(list((here / "threads/gains/runs").iterdir())) == 1


def test_ingest_to_s3(here):
    for _ in range(2):
        output(*DISTPERM, "ingest", "s3://lab/e.tsv", "--out", "s3://lab/e.zarr", "--overwrite")
    assert_same(*(distperm.explain(source, by="c.tsv", quiet=True) for source in ("s3://lab/e.zarr", "e.tsv")))


def listening():
    return {(each.laddr.ip, each.laddr.port) for each in psutil.net_connections("tcp") if each.status == "LISTEN"}


def answer(address, request, context=None):
    try:
        with (
            socket.create_connection(address, 5) as plain,
            context.wrap_socket(plain) if context else plain as connection,
        ):
            connection.sendall(request)
            return connection.recv(200)
    except OSError:
        return b""


@pytest.mark.parametrize("cluster", ["threads", "processes", "jobs.yaml", "allocation.yaml"])
def test_nothing_is_open_to_a_stranger_and_a_signal_tears_all_down(here, cluster):
    Path("jobs.yaml").write_text(f"{{{JOBS}}}")
    Path("allocation.yaml").write_text("{kind: slurm-allocation, interface: lo}")
    before = listening()
    allocate = ["salloc", "--ntasks=2"] if cluster == "allocation.yaml" else []
    with psutil.Popen(
        [*allocate, *SLOW, "--cluster", cluster], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as run:
        wait_until(lambda: list(Path("out").rglob("done/test-*/*.npz")), 120)
        own = run.children()[0] if allocate else run
        slurms = {
            (c.laddr.ip, c.laddr.port)
            for p in psutil.process_iter()
            if p.name() in ("srun", "salloc")
            for c in p.net_connections("tcp")
        }
        opened = listening() - before - slurms
        assert {ip for ip, _ in opened} == (set() if cluster == "threads" else {"127.0.0.1"})
        other_keys = distributed.Security.temporary().get_connection_args("client")["ssl_context"]
        no_keys = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        no_keys.check_hostname = other_keys.check_hostname = False
        no_keys.verify_mode = other_keys.verify_mode = ssl.CERT_NONE
        for address in opened:
            # Dask greets whoever it accepts, before it is sent anything.
            assert answer(address, b"", no_keys) == answer(address, b"", other_keys) == b""
            for page in (b"/", b"/health", b"/metrics", b"/status", b"/json/identity.json", b"/info/main/workers.html"):
                reply = answer(address, b"GET %s HTTP/1.0\r\n\r\n" % page)
                assert b" 404 " in reply or not reply.startswith(b"HTTP"), (address, page)
        own.send_signal(signal.SIGTERM)
        assert "Interrupted" in run.communicate(timeout=60)[1]
        assert run.returncode == 1
    wait_until(lambda: not queued() and listening() == before, 30)


@pytest.mark.parametrize("cluster", ["threads", f"{{{JOBS}}}"], ids=["threads", "jobs"])
def test_a_signal_stops_all_the_analyses_of_a_config(here, cluster):
    """Two analyses run side by side, and the third waits for its turn."""
    Path("job.yaml").write_text(
        f"out: out\ncluster: {cluster}\n"
        "defaults: {expression: e.tsv, by: c.tsv, method: fixed, permutations: 20000000, chunk_genes: 1}\n"
        "analyses: {a: {command: explain}, b: {command: explain, seed: 1}, c: {command: explain, seed: 2}}"
    )
    before = listening()
    with psutil.Popen(
        [*DISTPERM, "run", "job.yaml"], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as run:
        wait_until(lambda: list(Path("out").rglob("done/test-*/*.npz")), 120)
        run.send_signal(signal.SIGTERM)
        assert "Interrupted" in run.communicate(timeout=60)[1]
        assert run.returncode == 1
    wait_until(lambda: not queued() and listening() == before, 30)
    assert not list(Path("out").rglob(".lease"))


@pytest.mark.parametrize(
    ("settings", "status", "message"),
    [
        ("queue: nowhere", 2, "SLURM refuses the workers' jobs"),
        ("wait: 3, directives: [--hold]", 1, "no worker for 3 s"),
        ("setup: ['export PYTHONPATH=$PWD/other; cd /']", 1, "has distperm 0.0.1, and this run has"),
        ("setup: ['export AWS_ENDPOINT_URL=http://127.0.0.1:9001']", 1, "cannot see s3://lab/"),
    ],
)
def test_unusable_workers_end_in_a_clear_error(here, tmp_path, settings, status, message):
    Path("other/distperm").mkdir(parents=True)
    Path("other/distperm/__init__.py").write_text("__version__ = '0.0.1'")
    Path("cluster.yaml").write_text(f"{{{JOBS}, {settings}}}")
    command = f"explain e.tsv --by c.tsv --cluster cluster.yaml --out s3://lab/{tmp_path.name}"
    done = subprocess.run([*DISTPERM, *command.split()], capture_output=True, text=True, timeout=120)
    assert (done.returncode, message in done.stderr, "Traceback" in done.stderr) == (status, True, False), done.stderr
    wait_until(lambda: not queued(), 30)


@pytest.fixture
def wrap(tmp_path, monkeypatch):
    """Put shell lines in front of one of SLURM's programs, as sites do. They find the program itself in $real."""
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")

    def write(program, lines):
        real, wrapper = shutil.which(program), tmp_path / "bin" / program
        wrapper.write_text(f'#!/bin/bash\nreal={real}\n{lines}\nexec $real "$@"\n')
        wrapper.chmod(0o755)

    return write


def run_on_jobs(settings):
    Path("cluster.yaml").write_text(f"{{kind: slurm, memory: 1GB, interface: lo, {settings}}}")
    command = "explain e.tsv --by c.tsv --cluster cluster.yaml --out out --no-report --quiet"
    done = subprocess.run([*DISTPERM, *command.split()], capture_output=True, text=True, timeout=120)
    assert "Traceback" not in done.stderr, done.stderr
    wait_until(lambda: not queued(), 30)
    return done


def test_a_refused_job_is_reported_and_submitted_again(here, wrap):
    # The first trial and the first submission are refused.
    wrap("sbatch", 'mkdir "seen$1" 2>/dev/null && set -- "$@" --partition=nowhere')
    done = run_on_jobs("workers: 1, wait: 60")
    (warning,) = done.stderr.splitlines()
    assert (done.returncode, "submitted again" in warning, "invalid partition" in warning) == (0, True, True)
    assert_same(distperm.open_result("out"), distperm.explain("e.tsv", by="c.tsv", quiet=True))


def test_jobs_that_are_always_refused_end_the_run_with_the_reason_given_once(here, wrap):
    wrap("sbatch", '[ "$1" = --test-only ] || set -- "$@" --partition=nowhere')
    done = run_on_jobs("wait: 3")
    assert (done.returncode, done.stderr.count("invalid partition"), "no worker for 3 s" in done.stderr) == (1, 1, True)


def test_jobs_are_cancelled_on_the_cluster_that_took_them(here, wrap, monkeypatch):
    """Several clusters need an accounting database, so here the wrappers take the cluster's name off and put it on."""
    note = 'echo "$SLURM_CLUSTERS $SLURM_NTASKS $*" >> calls; unset SLURM_CLUSTERS'
    wrap("sbatch", f'{note}; echo "$($real "$@");west"; exit')
    wrap("scancel", f'{note}; set -- "${{@: -1}}"')
    wrap("squeue", "unset SLURM_CLUSTERS")
    monkeypatch.setenv("SLURM_CLUSTERS", "east,west")
    monkeypatch.setenv("SLURM_NTASKS", "5")
    assert "no worker" in run_on_jobs("workers: 1, wait: 1, directives: [--hold]").stderr
    assert [line.split()[:3] for line in Path("calls").read_text().splitlines()] == [
        ["east,west", "--test-only"],
        ["east,west", "--parsable", "--export=ALL"],
        ["east,west", "--quiet", "--clusters=west"],
    ]


@pytest.fixture(scope="module")
def trials(tmp_path_factory, minio):
    return faults.Trials(tmp_path_factory.mktemp("faults"), minio)


@pytest.mark.parametrize("fault", faults.FAULTS)
def test_a_fault_ends_in_the_right_table(trials, fault):
    outcome = trials.run(fault)
    if fault in ("kill a worker", "scancel the workers"):
        assert not outcome["stopped"]
    elif fault != "stop S3":
        assert outcome["stopped"]


@pytest.fixture
def s3():
    return StorePath("s3://lab").fs


@pytest.mark.parametrize("out", ["s3://empty", "s3://lab/marked"])
def test_ingest_into_an_empty_bucket_or_folder(s3, cli, cohort, out):
    if out == "s3://empty":
        s3.mkdir("empty")
    else:
        s3.call_s3("put_object", Bucket="lab", Key="marked/")
    cli(f"ingest c.tsv --out {out}")
    cli(f"ingest e.tsv --out {out} --overwrite")
    assert sorted(os.listdir()) == ["c.tsv", "e.tsv", "s.tsv"]
    result = distperm.explain(out, by="c.tsv", quiet=True, no_report=True, out="out")
    pd.testing.assert_frame_equal(result.matrix("expression"), cohort.expression)


def test_overwrite_on_s3_keeps_users_files(s3, cli, cohort):
    s3.call_s3("put_object", Bucket="lab", Key="results/")
    command = "explain e.tsv --by c.tsv --no-report --overwrite --out s3://lab/results"
    cli(command)
    run = StorePath("s3://lab/results/runs") / distperm.open_result("s3://lab/results").run["run_id"]
    assert "up to date" in cli(command)
    (run / "result.zarr/mine.txt").write(b"mine")
    cli(f"{command} --seed 1")
    assert list(run.files()) == ["result.zarr/mine.txt"]
