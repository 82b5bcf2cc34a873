"""What a run tells its user: sentences about the data, and progress on standard error."""

import re
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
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
        self._held: list[str] | None = None
        self._suffix, self._speaking = "", threading.RLock()

    def afresh(self) -> "Narrator":
        """Give one for another run, with no notes yet."""
        return Narrator(self._stream)

    def waiting(self, name: str) -> "Narrator":
        """Give one for a run beside others. It holds its sentences back until `take_turn`."""
        narrator = self.afresh()
        narrator._held, narrator._suffix = [], f" ({name})"
        return narrator

    def take_turn(self) -> None:
        with self._speaking:
            held, self._held = self._held, None
            for text in held or ():
                self.say(text)

    def say(self, text: str) -> None:
        with self._speaking:
            if self._held is not None:
                self._held.append(text)
            elif self._stream is not None:
                # A progress bar stands in for the terminal's streams while it is shown.
                streams = {sys.__stdout__: sys.stdout, sys.__stderr__: sys.stderr}
                print(printable(text), file=streams.get(self._stream, self._stream), flush=True)  # type: ignore[call-overload]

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
    def progress(self, totals: Mapping[str, int]) -> Iterator[Callable[[str], None]]:
        """Take each label's number of tasks, and yield a function to call with a label after each of them."""
        if self._stream is None:
            yield lambda _: None
        elif sys.stderr.isatty() and self._held is None:
            from rich.console import Console
            from rich.progress import Progress

            with Progress(console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
                bars = {label: bar.add_task(label, total=total) for label, total in totals.items()}
                yield lambda label: bar.advance(bars[label])
        else:
            done, spoken, logged = Counter[str](), {"Testing"}, time.monotonic()

            def advance(label: str) -> None:
                nonlocal logged
                done[label] += 1
                if time.monotonic() - logged > _LOG_INTERVAL or (done[label] == totals[label] and label in spoken):
                    count = f"{done[label]:,} of {counted(totals[label], 'task')} done"
                    sys.stderr.write(f"{label}: {count}{self._suffix}\n")
                    logged = time.monotonic()
                    spoken.add(label)

            yield advance
