"""Break runs at random moments, and check that each still ends in the right table.

python -m validation.faults [TRIALS_OF_EACH_KIND]     (as root, with SLURM and MinIO installed)
"""

import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pandas as pd
import psutil

import distperm
from distperm.store.paths import StorePath
from validation import servers
from validation.servers import output, wait_until

FAULTS = ("kill a worker", "kill the run", "scancel the workers", "scancel the allocation", "fill the disk", "stop S3")
DISTPERM = [sys.executable, "-m", "distperm"]


class Trials:
    """Each trial replaces a result of seed 0 by one of seed 1, while a reader keeps opening the folder."""

    def __init__(self, folder, minio, seed=0):
        self.folder, self.minio, self.random, self.count = folder, minio, random.Random(seed), 0
        output(*DISTPERM, "simulate", "--genes", 2400, "--samples", 300, "--out", folder)
        self.options = {
            "by": folder / "copy_number.tsv",
            "preprocess": "center-samples",
            "method": "fixed",
            "chunk_genes": 200,
        }
        self.old, self.new = (self._in_process(**self._version(seed)).genes for seed in (0, 1))
        (folder / "slurm.yaml").write_text(f"kind: slurm\nworkers: 2\ninterface: lo\nmemory: 1GB\nlogs: {folder}")
        (folder / "allocation.yaml").write_text("kind: slurm-allocation\ninterface: lo")

    def _version(self, seed):
        return {"seed": seed, "permutations": 1_000_000 if seed else 100}

    def _in_process(self, **options):
        return distperm.explain(self.folder / "expression.tsv", quiet=True, no_report=True, **self.options | options)

    def _command(self, out, cluster):
        options = self.options | self._version(1) | {"out": out, "cluster": cluster}
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        return [*DISTPERM, "explain", str(self.folder / "expression.tsv"), "--no-report", "--overwrite", *flags]

    @contextmanager
    def _reader(self, out, may_be_unreachable):
        stop, problems, reads = threading.Event(), [], []

        def read():
            while not stop.wait(0.2):
                try:
                    genes = distperm.open_result(out).genes
                    reads.append(genes.equals(self.old) or genes.equals(self.new))
                except Exception as error:
                    if isinstance(error, distperm.InputError) or not may_be_unreachable:
                        problems.append(error)

        thread = threading.Thread(target=read)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
        assert reads
        assert all(reads)
        assert not problems, problems

    def _strike(self, fault, process, disk):
        if fault == "kill a worker":
            workers = [child for child in process.children(recursive=True) if "spawn_main" in " ".join(child.cmdline())]
            self.random.choice(workers).kill()
        elif fault == "kill the run":
            process.kill()
        elif fault.startswith("scancel"):
            output("scancel", "--partition=normal")
            if fault == "scancel the allocation":
                wait_until(lambda: not servers.queued())
                process.kill()
        elif fault == "fill the disk":
            subprocess.run(["dd", "if=/dev/zero", f"of={disk}/filler", "bs=1M"], capture_output=True)
        else:
            self.minio.process.kill()
            self.minio.__exit__()
            time.sleep(self.random.uniform(1, 15))
            self.minio.__enter__()

    def run(self, fault):
        self.count += 1
        disk = self.folder / f"disk-{self.count}"
        disk.mkdir()
        out = f"s3://lab/trial-{self.count}" if fault == "stop S3" else str(disk / "out")
        cluster = {
            "kill a worker": "processes",
            "scancel the workers": self.folder / "slurm.yaml",
            "scancel the allocation": self.folder / "allocation.yaml",
        }.get(fault, "threads")
        command = self._command(out, cluster)
        if fault == "scancel the allocation":
            script = disk / "job.sh"
            script.write_text('#!/bin/sh\nexec "$@"\n')
            command = ["sbatch", "--wait", "--ntasks=2", f"--output={disk}/log", str(script), *command]
        with ExitStack() as stack:
            if fault == "fill the disk":
                output("mount", "-t", "tmpfs", "-o", "size=100m", "tmpfs", disk)
                stack.callback(output, "umount", disk)
            self._in_process(out=out, **self._version(0))
            stack.enter_context(self._reader(out, fault == "stop S3"))
            return self._break_and_finish(fault, command, StorePath.of(out), disk)

    def _break_and_finish(self, fault, command, out, disk):
        def recorded():
            return [path for path in out.fs.find((out / ".scratch").path) if path.endswith(".npz")]

        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        # About 50 tasks are recorded, and the last 12 take nearly all the time.
        moment = self.random.choice(
            [self.random.randint(1, 39), self.random.randint(40, 49), self.random.randint(40, 49)]
        )
        wait_until(lambda: len(recorded()) >= moment or process.poll() is not None, 120)
        time.sleep(self.random.uniform(0, 0.1))
        assert process.poll() is None, process.stderr.read()
        self._strike(fault, process, disk)
        errors = process.communicate(timeout=300)[1]
        wait_until(lambda: not servers.queued())
        with suppress(FileNotFoundError):
            (disk / "filler").unlink()
        before = len(recorded())
        stopped = process.returncode != 0
        if fault == "scancel the allocation":
            # `sbatch --wait` can report 0 for a cancelled job, so the log says what became of it.
            stopped = "Results are in" not in (disk / "log").read_text()
        if stopped:
            assert fault in ("kill the run", "scancel the allocation") or "Traceback" not in errors, errors
            output(*self._command(out.url, "threads"))
        result = distperm.open_result(out.url)
        pd.testing.assert_frame_equal(result.genes, self.new, check_exact=True)
        tasks = result.run["execution"]["tasks"]
        assert tasks["resumed"] == (before if stopped else 0), (tasks, before)
        assert (out / "runs").children() == [result.run["run_id"]]
        return {"fault": fault, "after tasks": moment, "stopped": stopped, **tasks}


if __name__ == "__main__":
    if not servers.is_isolated():
        os.execvp(servers.ISOLATE[0], [*servers.ISOLATE, sys.executable, "-m", "validation.faults", *sys.argv[1:]])
    servers.network_up()
    with (
        tempfile.TemporaryDirectory() as name,
        servers.slurm(Path(name, "slurm")),
        servers.Minio(Path(name, "minio")) as s3,
    ):
        trials = Trials(Path(name), s3, random.randrange(2**32))
        for fault in FAULTS * int(sys.argv[1] if sys.argv[1:] else 4):
            print(trials.run(fault), flush=True)
        print(f"All {trials.count} trials ended in the right table.")
