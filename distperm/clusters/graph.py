"""Tasks as plain records, and the Dask graph that they make."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from dask.task_spec import DataNode, List, Task, TaskRef

Key = tuple[str, int]


class Call(NamedTuple):
    """One task: `function(block, *results of inputs)`."""

    key: Key
    function: Callable[..., Any]
    block: Any
    inputs: tuple[Key, ...] = ()
    label: str = ""
    """The progress that it counts towards, if any."""


def build_graph(
    calls: Sequence[Call],
    known: Mapping[Key, Any],
    invoke: Callable[[Any, dict[str, Any]], Any],
    pack: Callable[[Any], Any] = lambda function: function,
    token: str = "",
) -> dict[Any, Any]:
    """Make each task call `invoke(packed function, {"arguments": [block, *inputs]})`.

    A function is one node, so it travels once. `token` keeps the keys apart from those of other runs on one scheduler.
    """
    graph: dict[Any, Any] = {scoped(key, token): DataNode(scoped(key, token), value) for key, value in known.items()}
    functions: dict[int, Key] = {}
    for call in calls:
        if id(call.function) not in functions:
            node = functions[id(call.function)] = scoped(("function", len(functions)), token)
            graph[node] = DataNode(node, pack(call.function))
        arguments = List(DataNode(None, call.block), *(TaskRef(scoped(key, token)) for key in call.inputs))
        key = scoped(call.key, token)
        graph[key] = Task(key, invoke, TaskRef(functions[id(call.function)]), Task(None, dict, arguments=arguments))
    return graph


def scoped(key: Key, token: str) -> Key:
    return f"{key[0]}{token}", key[1]
