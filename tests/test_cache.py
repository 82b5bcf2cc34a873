"""Compiled code is cached safely."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import distperm
from distperm.stats import jit

CODE = """
import sys, numpy as np
from distperm.data.lazy import is_constant
for kind in sys.argv[1:]:
    assert is_constant(np.ones(3, kind)) and not is_constant(np.arange(3).astype(kind))
print(sum(is_constant.stats.cache_hits.values()))
"""
KINDS = ["f8", "f4", "i8", "i2"]


def start(folder, *kinds):
    return subprocess.Popen(
        [sys.executable, "-c", CODE, *kinds], env=os.environ | {"NUMBA_CACHE_DIR": str(folder)}, stdout=subprocess.PIPE
    )


def hits(process):
    return int(process.communicate()[0])


def test_processes_that_start_together_each_keep_their_own_code(tmp_path):
    assert list(map(hits, [start(tmp_path, kind) for kind in KINDS])) == [0] * 4
    assert hits(start(tmp_path, *KINDS)) == 4


def test_a_damaged_cache_is_passed_over(tmp_path):
    hits(start(tmp_path, "f8"))
    for path in tmp_path.rglob("*.nb[ic]"):
        path.write_bytes(b"")
    assert hits(start(tmp_path, "f8")) == 0


def test_the_key_covers_every_file_with_a_kernel_and_no_page(tmp_path):
    package = shutil.copytree(Path(distperm.__file__).parent, tmp_path / "distperm")
    compiled = [path for path in package.rglob("*.py") if re.search("^@(kernel|helper|inline)", path.read_text(), re.M)]
    assert package / "data/lazy.py" in compiled
    key = jit.kernel_sources(package)
    assert all(path.read_bytes() in key for path in compiled)
    assert (package / "report/explorer.py").read_bytes() not in key


def test_numbas_private_parts_still_load_code_without_the_compiler(tmp_path):
    hits(start(tmp_path, "f8"))
    assert list(tmp_path.rglob("lock")), "Numba did not use the locked cache"
    code = CODE + "assert 'numba.np.linalg' not in sys.modules"
    found = subprocess.run(
        [sys.executable, "-c", code, "f8"], env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, capture_output=True
    )
    assert (found.stdout.strip(), found.returncode) == (b"1", 0), found.stderr
