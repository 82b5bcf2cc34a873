"""Where compiled kernels are kept: one file for each kernel, signature and kind of CPU."""

import hashlib
import os
import pickle
import sys
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import locket
import numba
import platformdirs
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

_LEVEL_3 = {"cx16", "sahf", "popcnt", "sse3", "ssse3", "sse4.1", "sse4.2"}
_LEVEL_3 |= {"avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"}
_X86_LEVELS = {
    "x86-64-v4": _LEVEL_3 | {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"},
    "x86-64-v3": _LEVEL_3,
}
_WAIT_SECONDS = 60

Target = tuple[str, str, str]
"""LLVM's names for the platform, the CPU and its features."""


def portable_cpus(platform: str) -> dict[str, set[str]]:
    """Name the CPUs that stand for whole families, the fastest first, each with the features that its code needs."""
    return _X86_LEVELS if platform.startswith("x86_64") else {"generic": set()}


def runnable(target: Target) -> list[Target]:
    """List the targets whose code this one can run, the best first."""
    platform, _, features = target
    present = {feature[1:] for feature in features.split(",") if feature.startswith("+")}
    return [target, *((platform, cpu, "") for cpu, needs in portable_cpus(platform).items() if needs <= present)]


def kernel_sources(package: Path) -> bytes:
    """Join all source that compiled code can depend on: this folder's, and any other that makes a kernel."""
    sources = {path: path.read_bytes() for path in sorted(package.rglob("*.py"))}
    return b"".join(text for path, text in sources.items() if package / "stats" in path.parents or b"stats.jit" in text)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


@cache
def _edition() -> str:
    versions = f"{numba.__version__} {sys.implementation.cache_tag}"
    return _digest(versions.encode() + kernel_sources(Path(__file__).parents[1]))


def cache_folder() -> Path:
    return Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("distperm"), _edition())


def _folders() -> list[Path]:
    """The user's own cache, and one that was filled for many users, which is only read."""
    shared = os.environ.get("DISTPERM_KERNELS")
    return [cache_folder(), *([Path(shared, _edition())] if shared else [])]


class KernelCache:
    """Stands in for Numba's cache, which misses edits to what a kernel calls, and serves one model of CPU."""

    def __init__(self, function: Any) -> None:
        self._name, self.cache_path = f"{function.__module__}.{function.__qualname__}", None

    def _file_name(self, signature: Any, target: Target) -> str:
        return f"{self._name}-{_digest(repr((signature, target)).encode())}"

    def _files(self, signature: Any, context: Any) -> Iterator[Path]:
        for target in runnable(context.codegen().magic_tuple()):
            yield from (folder / f"{self._file_name(signature, target)}.kernel" for folder in _folders())

    def holds(self, signature: Any, context: Any) -> bool:
        return any(map(os.path.exists, self._files(signature, context)))

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own first loads the whole compiler, and SciPy. Cached code only needs the runtime.
        rtsys.initialize(context)
        for path in self._files(signature, context):
            with suppress(OSError):
                content = path.read_bytes()
                if _digest(content[16:]).encode() == content[:16]:
                    stored_signature, code = pickle.loads(content[16:])
                    if stored_signature == signature:
                        return CompileResult._rebuild(context, *code)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # It holds addresses in this process.
            return
        path = cache_folder() / f"{self._file_name(signature, compiled.codegen.magic_tuple())}.kernel"
        # Nothing reads the Python environments of what a kernel calls, and loading them would import SciPy.
        code = (*compiled._reduce()[:-1], ())
        draft, content = path.with_suffix(f".{uuid.uuid4().hex}"), dumps((signature, code))
        with suppress(OSError):  # No folder is writable: each process compiles its own.
            try:
                draft.write_bytes(_digest(content).encode() + content)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)

    @contextmanager
    def turn(self, signature: Any, context: Any) -> Iterator[None]:
        """Wait for any other process that is compiling the same. That only saves work, so it may fail."""
        with ExitStack() as stack:
            with suppress(OSError, locket.LockError):
                cache_folder().mkdir(parents=True, exist_ok=True)
                path = cache_folder() / f"{self._file_name(signature, context.codegen().magic_tuple())}.lock"
                stack.enter_context(locket.lock_file(path, timeout=_WAIT_SECONDS))
            yield
