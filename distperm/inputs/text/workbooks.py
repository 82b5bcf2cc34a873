"""Reading a workbook in a process of its own, within a limit on memory.

The library fills the whole rectangle between a worksheet's outermost cells, and aborts if it cannot. So one stray cell
can ask for gigabytes, and only a process can be stopped in time, whatever the kind of workbook.
"""

import contextlib
import io
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, BinaryIO

import psutil

from distperm.errors import InputError, examples
from distperm.inputs.text import worksheet
from distperm.inputs.text.files import read_whole
from distperm.store.paths import StorePath

_MOST_FILE_BYTES = 1 << 29
_BASE_MEMORY, _MEMORY_PER_BYTE = 400 << 20, 100
_POLL_SECONDS = 0.01


def _run_within(memory: int, arguments: list[str], content: bytes) -> tuple[int, bytes]:
    # -P keeps this folder's numbers.py from hiding Python's own.
    command, pipe = [sys.executable, "-P", worksheet.__file__, *arguments], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe) as child, ThreadPoolExecutor(1) as pool:
        try:
            output = pool.submit(child.communicate, content)
            with contextlib.suppress(psutil.NoSuchProcess):
                watched = psutil.Process(child.pid)
                while not wait([output], _POLL_SECONDS).done:
                    if watched.memory_info().rss > memory:
                        child.kill()
            text = output.result()[0]
        finally:
            child.kill()
    return child.returncode, text


def is_workbook(stream: Any) -> bool:
    """Tell whether a file starts as a zip archive or as Microsoft's older container does."""
    return bool(stream.peek(4).startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")))


def workbook_as_text(stream: BinaryIO, place: StorePath, sheet: str | None) -> tuple[BinaryIO, str, list[str]]:
    """Give the named worksheet or else the only table, with its name and those of the other worksheets in use."""
    content = read_whole(stream, place, _MOST_FILE_BYTES)
    memory = _BASE_MEMORY + _MEMORY_PER_BYTE * len(content)
    status, output = _run_within(memory, [] if sheet is None else [sheet], content)
    if status == worksheet.UNREADABLE and b"Cell limit" not in output:
        raise InputError(f"{place} is not a readable workbook ({output.decode()}).")
    if status == worksheet.NO_SINGLE_SHEET:
        raise InputError(
            f"{place} has the worksheets {examples(json.loads(output))}, and exactly one with a table is needed. "
            "Name it with --layer or --by-layer for a matrix, or --worksheet for a sample sheet, or save it alone."
        )
    if status:
        raise InputError(
            f"{place} cannot be read within the limit of {memory >> 20:,} MB of memory for a workbook of its size. "
            "It may be damaged, or have a stray cell far from the table, which Ctrl+End finds. "
            "Delete that cell, or save the table as CSV."
        )
    text = io.BytesIO(output)
    name, *others = json.loads(text.readline())
    return text, name, others
