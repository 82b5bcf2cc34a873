"""Numba's compiler, without the work that a kernel does not need.

Numba optimises each function that a kernel calls, and makes machine code of it. It then links the function's source
into the caller, and does both again. Here that is done once, for the kernel with all that it calls.
"""

import gc
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary, JITCPUCodegen
from numba.core.compiler import Compiler
from numba.core.lowering import BaseLower
from numba.core.targetconfig import ConfigStack
from numba.core.types.functions import BaseFunction


class _Library(JITCodeLibrary):
    _is_only_linked = False

    def _optimize_functions(self, module: Any) -> None:
        # Numba would set up its passes for each mere declaration too.
        module.data_layout = self._codegen._data_layout
        super()._optimize_functions(SimpleNamespace(functions=[f for f in module.functions if not f.is_declaration]))

    def _optimize_final_module(self) -> None:
        names = (function.name for function in self._final_module.functions)
        self._is_only_linked = not any(name.startswith("_ZN7cpython") for name in names)
        if not self._is_only_linked:
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        if self._is_only_linked:
            self._finalized = True
        else:
            super()._finalize_final_module()

    @property
    def codegen(self) -> Any:
        # With no machine code, there is no place to note the function's Python environment.
        return SimpleNamespace(set_env=lambda *_: None) if self._is_only_linked else self._codegen


_find_call_type = BaseFunction.get_call_type
_call_types: dict[Any, Any] = {}


def _remembered_call_type(function: Any, context: Any, arguments: Any, keywords: Any) -> Any:
    """Numba tries dozens of templates for each `+` or `[]`, again in every round of inference."""
    key = function, tuple(arguments)
    if keywords or (found := _call_types.get(key)) is None:
        found = _find_call_type(function, context, arguments, keywords)
        # A function that is written in Python is compiled by this call, and differently for each caller's flags.
        if not keywords and found is not None and function.get_impl_key(found) is function.typing_key:
            _call_types[key] = found
    return found


@contextmanager
def _replaced(owner: type, name: str, value: Any) -> Iterator[None]:
    usual = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, usual)


class KernelCompiler(Compiler):
    """Numba's lock is held throughout, so nobody else's function is compiled in this way."""

    def compile_extra(self, function: Any) -> Any:
        with ExitStack() as stack:
            stack.enter_context(_replaced(JITCPUCodegen, "_library_class", _Library))
            stack.enter_context(_replaced(BaseFunction, "get_call_type", _remembered_call_type))
            stack.enter_context(_replaced(BaseLower, "create_cfunc_wrapper", lambda _: None))
            if gc.isenabled():  # It would keep walking the compiler's many small objects.
                gc.disable()
                stack.callback(gc.enable)
            return super().compile_extra(function)

    def define_pipelines(self) -> Any:
        # NumPy's functions are compiled anew for each caller's flags, so show them those of a helper.
        shown = ConfigStack().top()
        shown.no_cpython_wrapper, shown.release_gil = True, False
        return super().define_pipelines()
