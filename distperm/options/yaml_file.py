"""Reading YAML so that nothing in it changes meaning unnoticed."""

import os
import posixpath
from typing import Any

import yaml

from distperm.errors import InputError
from distperm.options.base import Mark, Options

_MOST_BYTES = 1 << 20
_MOST_VALUES, _MOST_CHARACTERS, _MOST_DEPTH = 100_000, 10_000_000, 50
_GUESSES = tuple(f"tag:yaml.org,2002:{kind}" for kind in ("bool", "int", "float", "timestamp"))


class _Loader(yaml.SafeLoader):
    """Leaves scalars as text for the option to interpret: YAML would read `no` as false, `01` as 1, `1:30` as 90."""

    _values = _characters = _depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()
        self._depth += 1
        if isinstance(event, yaml.AliasEvent) and event.anchor in self.anchors:
            self._count_copy(self.anchors[event.anchor], self._depth, event.start_mark)
        else:
            self._count("", self._depth, event.start_mark)
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node

    def _count_copy(self, node: Any, depth: int, mark: Any) -> None:
        """Count what an alias stands for, since whatever reads the config will visit all of it."""
        if node.end_mark is None:
            raise yaml.MarkedYAMLError(problem="this alias is inside what it stands for", problem_mark=mark)
        is_scalar = isinstance(node, yaml.ScalarNode)
        self._count(node.value if is_scalar else "", depth, mark)
        for item in () if is_scalar else node.value:
            for child in item if isinstance(node, yaml.MappingNode) else [item]:
                self._count_copy(child, depth + 1, mark)

    def _count(self, text: str, depth: int, mark: Any) -> None:
        self._values += 1
        self._characters += len(text)
        if self._values > _MOST_VALUES or self._characters > _MOST_CHARACTERS or depth > _MOST_DEPTH:
            limit = f"{_MOST_VALUES:,} values, {_MOST_CHARACTERS:,} characters or {_MOST_DEPTH} levels"
            raise yaml.MarkedYAMLError(
                problem=f"with any aliases written out, this is past the limit of {limit}", problem_mark=mark
            )

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value!r} is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


_Loader.yaml_implicit_resolvers = {
    first: [(tag, pattern) for tag, pattern in resolvers if tag not in _GUESSES]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}


def load_yaml(location: str) -> dict[str, Any]:
    import fsspec

    try:
        with fsspec.open(location, "rt", encoding="utf-8-sig") as file:
            text = file.read(_MOST_BYTES + 1)
        if len(text) > _MOST_BYTES:
            raise InputError(f"{location} is past the limit of 1 MB for a config.")
        content = yaml.load(text, _Loader)
    except UnicodeDecodeError:
        raise InputError(f"{location} is not UTF-8 text. Save it as UTF-8.") from None
    except FileNotFoundError:
        raise InputError(f"{location} cannot be read: it does not exist, or cannot be reached.") from None
    except (OSError, ImportError, ValueError) as error:
        raise InputError(f"{location} cannot be read: {getattr(error, 'strerror', None) or error}.") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}" if mark else ""
        raise InputError(f"{location}{where}: {getattr(error, 'problem', error)}.") from None
    if not isinstance(content, dict):
        raise InputError(f"{location} should hold `key: value` lines.")
    return content


def anchor(path: Any, origin: str) -> Any:
    """Make the relative paths in a value start at the file `origin`."""
    if isinstance(path, list):
        return [anchor(item, origin) for item in path]
    if isinstance(path, dict):
        return {key: anchor(item, origin) if key in ("matrices", "logs") else item for key, item in path.items()}
    if not isinstance(path, str) or not path or "://" in path or os.path.isabs(os.path.expanduser(path)):
        return path
    if "://" in origin:
        scheme, _, rest = origin.partition("://")
        return f"{scheme}://{posixpath.normpath(posixpath.join(posixpath.dirname(rest), path))}"
    return os.path.join(os.path.dirname(os.path.abspath(origin)), path)


def anchor_paths(values: dict[str, Any], model: type[Options], origin: str) -> dict[str, Any]:
    paths = model.marked(Mark.PATH)
    return {name: anchor(value, origin) if name in paths else value for name, value in values.items()}
