"""Keeping work from a scheduler or worker that has another Python or another distperm.

Functions travel as bytecode, which crashes the interpreter of another minor version of Python.
"""

import pickle
import platform
import socket
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import cloudpickle

import distperm
from distperm.clusters.executor import build_graph
from distperm.errors import DistpermError

# Any Python can read source text, so this also protects a worker that joins after `require_same_python`.
_GUARD = "loads(work)(piece) if python_version().startswith(series) else (gethostname(), 'Python ' + python_version())"


def _python_series() -> str:
    return "{}.{}.".format(*platform.python_version_tuple())


def _mismatch(who: str, found: str) -> DistpermError:
    if found.startswith("Python"):
        own, remedy = f"Python {platform.python_version()}", "Use the same minor version of Python"
    else:
        own, remedy = f"distperm {distperm.__version__}", "Install the same version"
    return DistpermError(f"{who} has {found}, and this run has {own}. {remedy} everywhere.")


def require_same_python(client: Any) -> None:
    """Ask the scheduler and its present workers, which sends them no code."""
    versions = client.get_versions()
    workers = {f"The worker at {address}": each for address, each in versions["workers"].items()}
    for who, each in {"The scheduler": versions["scheduler"], **workers}.items():
        found = ".".join(each["host"]["python"].split(".")[:3])
        if not found.startswith(_python_series()):
            raise _mismatch(who, f"Python {found}")


def guarded_graph(function: Callable[[Any], Any], pieces: Sequence[Any]) -> tuple[dict[Any, Any], list[Any]]:
    """Build a graph whose tasks check their worker before they unpickle `function`. `unwrap` reads their results."""
    payload, version = cloudpickle.dumps(function), distperm.__version__

    def work(piece: Any) -> tuple[Any, ...]:
        """Travels by value, so it also runs where distperm is absent or different."""
        import importlib

        try:
            found = f"distperm {importlib.import_module('distperm').__version__}"
        except ImportError:
            found = "no distperm"
        return (pickle.loads(payload)(piece),) if found == f"distperm {version}" else (socket.gethostname(), found)

    names = {
        # Or `eval` would add all the built-ins, and they would be sent from worker to worker.
        "__builtins__": {"__import__": __import__},
        "loads": pickle.loads,
        "gethostname": socket.gethostname,
        "python_version": platform.python_version,
        "series": _python_series(),
        "work": cloudpickle.dumps(work),
    }
    return build_graph(partial(eval, _GUARD), names, [{"piece": piece} for piece in pieces])


def unwrap(answer: tuple[Any, ...]) -> Any:
    """A task answers with its result alone, or with its host and the version found there."""
    if len(answer) > 1:
        raise _mismatch(f"A worker on {answer[0]}", answer[1])
    return answer[0]
