"""Clusters that the user starts: cluster objects, and schedulers and workers on another Python."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack

import dask
import distributed
import pytest
from conftest import assert_same, need

import distperm
from distperm.clusters.executor import Executor
from distperm.clusters.security import LOOPBACK, WORKER_ARGUMENTS
from distperm.errors import DistpermError
from distperm.narration import Narrator
from validation.servers import daemon, wait_until

pytestmark = pytest.mark.filterwarnings("ignore::distributed.versions.VersionMismatchWarning")


def local_cluster(workers, **options):
    listeners = {"dashboard_address": LOOPBACK, "worker_dashboard_address": LOOPBACK, "host": "127.0.0.1"}
    return distributed.LocalCluster(
        n_workers=workers, threads_per_worker=1, processes=False, **{"protocol": "tcp"} | listeners | options
    )


def test_a_cluster_object_is_used_with_its_keys_and_left_running(cohort):
    options = {"by": cohort.by, "quiet": True}
    with local_cluster(1, protocol="tls", security=True) as cluster:
        found = distperm.explain(cohort.expression, cluster=cluster, **options)
        assert cluster.scheduler.n_tasks > 0
        with Executor(cluster, None, Narrator(None)) as executor, executor.as_default():
            assert dask.delayed(lambda: distributed.get_worker().name)().compute() == 0
        with pytest.raises(ValueError, match="No clients found"):
            distributed.default_client()
    assert_same(found, distperm.explain(cohort.expression, **options))
    with pytest.raises(distperm.InputError, match="LocalCluster given as `cluster` is closed"):
        distperm.explain(cohort.expression, cluster=cluster, **options)


def test_a_dask_collection_does_not_wait_for_ever_where_there_is_no_worker():
    with local_cluster(0) as cluster:
        executor = Executor(
            {"kind": "address", "address": cluster.scheduler_address, "wait": 0.1}, None, Narrator(None)
        )
        with pytest.raises(DistpermError, match="no worker"), executor, executor.as_default():
            dask.delayed(abs)(1).compute()


@pytest.mark.parametrize("description", [{"kind": "slurm"}, {"kind": "kubernetes", "image": "distperm"}])
def test_two_workers_are_requested_by_default(description):
    executor = Executor(description | {"cores": 3, "memory": "6GB"}, None, Narrator(None))
    assert (executor.cluster.workers, executor.slots, executor.memory_per_slot) == (2, 6, 2 * 10**9)


@pytest.fixture
def on_other_python(tmp_path):
    """Start a Dask scheduler or worker on another minor version of Python."""
    need("other-python")
    python = os.path.realpath(shutil.which("other-python"))
    if subprocess.check_output([python, "-V"], text=True).startswith("Python {}.{}.".format(*sys.version_info)):
        pytest.skip("other-python has the version that runs the tests")
    with ExitStack() as stack:
        yield lambda role, *arguments: stack.enter_context(
            daemon(tmp_path / "log", python, "-m", f"distributed.cli.dask_{role}", *arguments)
        )


def mismatch(who):
    return pytest.raises(DistpermError, match=rf"{who} has Python 3\.\d+\.\d+, and this run has Python 3\.")


def test_a_scheduler_on_another_python_is_sent_nothing(on_other_python, tmp_path):
    file = tmp_path / "scheduler.json"
    on_other_python(
        "scheduler", "--host=127.0.0.1", "--port=0", f"--dashboard-address={LOOPBACK}", f"--scheduler-file={file}"
    )
    wait_until(file.exists)
    with distributed.Client(scheduler_file=file, set_as_default=False) as client:
        for cluster in (client, client.scheduler.address):
            with mismatch("The scheduler"), Executor(cluster, None, Narrator(None)) as executor:
                executor.map("Testing", lambda piece: piece + 1, [1])


def test_a_worker_on_another_python_is_named_and_survives_whenever_it_joins(on_other_python):
    with local_cluster(1) as cluster, Executor(cluster, None, Narrator(None)) as executor:
        assert executor.map("Testing", lambda piece: piece + 1, [1, 2]) == [2, 3]
        cluster.scale(0)
        wait_until(lambda: not cluster.scheduler.workers)
        worker = on_other_python(
            "worker", cluster.scheduler_address, "--host=127.0.0.1", "--no-nanny", "--nthreads=1", *WORKER_ARGUMENTS
        )
        with mismatch("A worker on .*"):
            executor.map("Testing", lambda piece: piece + 1, [1, 2])
        with mismatch("The worker at .*"), Executor(cluster, None, Narrator(None)) as later:
            later.map("Testing", lambda piece: piece + 1, [1])
        assert worker.poll() is None
