"""What a run tells its user: sentences about the data, and progress on standard error."""

import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

from distperm.urls import redact

_LOG_INTERVAL = 15.0
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Redact, and keep an id from sending escape codes to the terminal."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], redact(text))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")


class Narrator:
    def __init__(self, stream: TextIO | None) -> None:
        """With no stream it prints nothing, but still keeps its notes."""
        self._stream = stream
        self.notes: list[str] = []
        self.warnings: list[str] = []

    def afresh(self) -> "Narrator":
        """Give one for another run, with no notes yet."""
        return Narrator(self._stream)

    def say(self, text: str) -> None:
        if self._stream is not None:
            print(printable(text), file=self._stream, flush=True)

    def note(self, text: str) -> None:
        """Say something that also belongs in run.json and the report."""
        self.notes.append(redact(text))
        self.say(text)

    def caution(self, text: str) -> None:
        """Note something about the data that may spoil the result, and keep it to be repeated at the end."""
        self.notes.append(redact(text))
        self.warnings.append(redact(text))
        self.say(f"Warning: {text}")

    def warn(self, text: str) -> None:
        """Tell of a failure that the run survives, even when quiet."""
        print(printable(f"Warning: {text}"), file=sys.stderr, flush=True)

    @contextmanager
    def progress(self, label: str, total: int) -> Iterator[Callable[[], None]]:
        """Yield a function to call after each of `total` tasks."""
        if self._stream is None:
            yield lambda: None
        elif sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import Progress

            with Progress(console=Console(stderr=True), transient=True) as bar:
                task = bar.add_task(label, total=total)
                yield lambda: bar.advance(task)
        else:
            done, logged, spoke = 0, time.monotonic(), False

            def advance() -> None:
                nonlocal done, logged, spoke
                done += 1
                if time.monotonic() - logged > _LOG_INTERVAL or (done == total and (spoke or label == "Testing")):
                    print(f"{label}: {done:,} of {counted(total, 'task')} done", file=sys.stderr, flush=True)
                    logged, spoke = time.monotonic(), True

            yield advance
