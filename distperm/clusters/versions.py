"""Keeping work from a scheduler or worker that has another Python or another distperm.

Functions travel as bytecode, which crashes the interpreter of another minor version of Python.
"""

import pickle
import platform
import socket
from collections.abc import Callable
from functools import partial
from typing import Any

import cloudpickle

from distperm import version
from distperm.errors import DistpermError

_MISMATCH = "distperm: another version"
# Any Python can read source text, so this also protects a worker that joins after `require_same_python`.
_GUARD = """(
    loads(work)(*arguments) if python_version().startswith(series)
    else (_ for _ in ()).throw(ImportError(mismatch, gethostname(), "Python " + python_version()))
)"""
invoke_guarded = partial(eval, _GUARD)
"""Takes the names that `guard` gives, and {"arguments": [...]}."""


def _python_series() -> str:
    return "{}.{}.".format(*platform.python_version_tuple())


def _mismatch(who: str, found: str) -> DistpermError:
    if found.startswith("Python"):
        own, remedy = f"Python {platform.python_version()}", "Use the same minor version of Python"
    else:
        own, remedy = f"distperm {version.VERSION}", "Install the same version"
    return DistpermError(f"{who} has {found}, and this run has {own}. {remedy} everywhere.")


def require_same_python(client: Any) -> None:
    """Ask the scheduler and its present workers, which sends them no code."""
    versions = client.get_versions()
    workers = {f"The worker at {address}": each for address, each in versions["workers"].items()}
    for who, each in {"The scheduler": versions["scheduler"], **workers}.items():
        found = ".".join(each["host"]["python"].split(".")[:3])
        if not found.startswith(_python_series()):
            raise _mismatch(who, f"Python {found}")


def guard(function: Callable[..., Any]) -> dict[str, Any]:
    """Pack a function so that its task checks the worker before it unpickles anything of ours."""
    payload, expected, mismatch = cloudpickle.dumps(function), f"distperm {version.VERSION}", _MISMATCH

    def work(*arguments: Any) -> Any:
        """Travels by value, so it also runs where distperm is absent or different."""
        import importlib

        try:
            found = f"distperm {importlib.import_module('distperm').__version__}"
        except ImportError:
            found = "no distperm"
        if found != expected:
            raise ImportError(mismatch, socket.gethostname(), found)
        return pickle.loads(payload)(*arguments)

    return {
        # Or `eval` would add all the built-ins, and they would be sent from worker to worker.
        "__builtins__": {"__import__": __import__, "ImportError": ImportError},
        "loads": pickle.loads,
        "gethostname": socket.gethostname,
        "python_version": platform.python_version,
        "series": _python_series(),
        "mismatch": _MISMATCH,
        "work": cloudpickle.dumps(work),
    }


def explain_mismatch(error: ImportError) -> None:
    """Raise a clear error if this one came from a guard."""
    if error.args[:1] == (_MISMATCH,):
        raise _mismatch(f"A worker on {error.args[1]}", error.args[2]) from None
