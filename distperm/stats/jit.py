"""How every kernel is compiled and cached."""

from collections.abc import Callable
from typing import Any, ClassVar

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from distperm.stats.compiler import KernelCompiler
from distperm.stats.kernel_cache import KernelCache


class Kernel(CPUDispatcher):
    """A compiled function that Python can call."""

    every: ClassVar[list["Kernel"]] = []
    on_compiling: ClassVar[list[Callable[[], None]]] = []
    """Each is called whenever a kernel is not in the cache."""

    def __init__(self, function: Callable[..., Any]) -> None:
        options = {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
        super().__init__(function, targetoptions=options, pipeline_class=KernelCompiler)
        self._cache, self._as_helper = KernelCache(function), helper(function)
        self.every.append(self)

    @property
    def _numba_type_(self) -> Any:
        """Another kernel that calls this one needs neither its machine code nor its entry from Python."""
        return self._as_helper._numba_type_

    def compile(self, signature: Any) -> Any:
        with global_compiler_lock:
            if signature in self.overloads or self._cache.holds(signature, self.targetctx):
                return super().compile(signature)
            with self._cache.turn(signature, self.targetctx):
                for listener in list(self.on_compiling):
                    listener()
                return super().compile(signature)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first call, release the GIL, and keep the code in the user's cache folder.

    Kernels are serial: Dask's threads and processes supply the parallelism.
    """
    return Kernel(function)


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call."""
    return numba.njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)(function)


def inline(function: Callable[..., Any]) -> Any:
    """Compile a piece of an inner loop. It may not allocate, and so counts no references."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True, "_nrt": False}
    return numba.njit(error_model="numpy", **options)(function)
