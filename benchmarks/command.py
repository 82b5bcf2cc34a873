"""`explain` as a command: against a script, and on its first run against the last release."""

import os
import shutil
import subprocess
import sys

from benchmarks import baselines
from benchmarks.harness import RELEASE, ROOT, SEED, distperm_process, folder, process, unpack_release, write_tsv


def _write_cohort(here):
    for name, values in zip("ec", baselines.cohort(20_000, 1_000, SEED), strict=True):
        write_tsv(here / name, values)


def _explain(here, *options, source=ROOT, **environment):
    """Time the command as it is in `source`. Python may keep its bytecode, as it does for users."""
    shutil.rmtree(here / "out", ignore_errors=True)
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPATH": str(source)} | environment
    return distperm_process("explain", "e", "--by", "c", "--out", "out", *options, env=environment, cwd=here)[0]


def whole_command():
    """from TSV files to the table, 20,000 x 1,000, against the script as a process"""
    with folder() as here:
        _write_cohort(here)
        theirs = min(process(sys.executable, baselines.__file__, "e", "c", "out.tsv", cwd=here)[0] for _ in range(3))
        runs = {"fixed, 10,000": ("--method=fixed", "--no-report"), "auto": ("--no-report",), "auto, with report": ()}
        times = {name: min(_explain(here, *options) for _ in range(4)) for name, options in runs.items()}
    return {name: {"distperm, s": ours, "baseline, s": theirs, "ratio": theirs / ours} for name, ours in times.items()}


def first_run():
    """the same command with nothing compiled and no report, against the last release"""
    with folder() as here:
        _write_cohort(here)
        try:
            release = unpack_release(here)
        except subprocess.CalledProcessError:
            return {"skipped": {"why": f"git does not have the commit {RELEASE} here"}}

        def cold(source, *options):
            shutil.rmtree(here / "cache", ignore_errors=True)
            empty = {"NUMBA_CACHE_DIR": str(here / "cache"), "DISTPERM_KERNELS": ""}
            return _explain(here, "--no-report", *options, source=source, **empty)

        table = {}
        for name, option in {
            "auto": "--method=auto",
            "auto, one core": "--workers=1",
            "fixed": "--method=fixed",
        }.items():
            ours, theirs = (min(cold(source, option) for _ in range(2)) for source in (ROOT, release))
            table[name] = {"distperm, s": ours, f"{RELEASE}, s": theirs, "ratio": theirs / ours}
        return table
