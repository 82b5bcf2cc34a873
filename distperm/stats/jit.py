"""How every kernel is compiled and cached."""

import contextlib
import hashlib
import os
import pickle
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import locket
import numba
import platformdirs
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


def kernel_sources(package: Path) -> bytes:
    """Join all source that compiled code can depend on: this folder's, and any other that uses this module."""
    sources = {path: path.read_bytes() for path in sorted(package.rglob("*.py"))}
    return b"".join(text for path, text in sources.items() if package / "stats" in path.parents or b"stats.jit" in text)


@cache
def _cache_folder() -> str:
    # Numba only notices edits to a kernel's own file, not to the files of what it calls.
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("distperm")
    return os.path.join(root, hashlib.sha256(kernel_sources(Path(__file__).parents[1])).hexdigest()[:16])


class _SharedCache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba's own first loads the whole compiler, and SciPy. Cached code only needs the runtime.
        rtsys.initialize(target_context)
        with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
            return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        # Numba numbers a function's cache files, so two unlocked writers can swap their code.
        lock = locket.lock_file(os.path.join(self.cache_path, "lock"), timeout=10)
        with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError, locket.LockError), lock:
            super().save_overload(sig, data)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first call, release the GIL, and keep the code in the user's cache folder.

    Kernels are serial: Dask's threads and processes supply the parallelism.
    """
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy")(function)
    config: Any = numba.config
    previous, config.CACHE_DIR = config.CACHE_DIR, _cache_folder()
    with contextlib.suppress(RuntimeError):  # No folder is writable: compile in each process.
        dispatcher._cache = _SharedCache(function)
    config.CACHE_DIR = previous
    return dispatcher


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call."""
    return numba.njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)(function)


def inline(function: Callable[..., Any]) -> Any:
    """Compile a piece of an inner loop. It may not allocate, and so counts no references."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True, "_nrt": False}
    return numba.njit(error_model="numpy", **options)(function)
