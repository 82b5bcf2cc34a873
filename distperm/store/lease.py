"""One writer per result folder, with nothing left behind that could block the next.

Leases are numbered files, created only if absent, which local disks and S3 both enforce. The highest
number holds the folder while its owner keeps rewriting it. A process that died on this host is seen
to be gone at once; one elsewhere, after its lease has stood still for a while.
"""

import contextlib
import json
import os
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from distperm.errors import DistpermError
from distperm.store.paths import StorePath

HEARTBEAT_SECONDS = 2.0
EXPIRY_SECONDS = 20.0


def _process_table() -> str:
    """Name the set of processes that this one can see. Containers may share a host name, but not their pids."""
    with contextlib.suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip() + os.readlink("/proc/self/ns/pid")
    return socket.gethostname()


def _read(place: StorePath) -> dict[str, Any] | None:
    try:
        return dict(json.loads(place.read()))
    except FileNotFoundError:
        return None
    except ValueError:  # Created, and not yet written.
        return {}


def _has_died(holder: dict[str, Any]) -> bool:
    if holder.get("processes") != _process_table():
        return False
    try:
        return bool(psutil.Process(holder["pid"]).status() == psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return True
    except psutil.AccessDenied:
        return False


def _numbers(folder: StorePath) -> list[int]:
    return sorted(int(name) for name in folder.children() if name.isdigit())


@dataclass(frozen=True)
class Lease:
    place: StorePath
    token: str

    def is_held(self) -> bool:
        is_last = _numbers(self.place.parent)[-1:] == [int(self.place.name)]
        return is_last and (_read(self.place) or {}).get("token") == self.token

    def confirm(self) -> None:
        if not self.is_held():
            raise DistpermError(f"Another run took over {self.place.parent.parent} while this one was stalled.")

    def content(self) -> bytes:
        owner = {"host": socket.gethostname(), "pid": os.getpid(), "processes": _process_table()}
        return json.dumps({**owner, "token": self.token, "time": time.time()}).encode()


def _wait_until_free(place: StorePath) -> dict[str, Any] | None:
    """Return the lease that was abandoned, or None if it was released."""
    holder, deadline = _read(place), time.monotonic() + EXPIRY_SECONDS
    while holder is not None and not _has_died(holder) and time.monotonic() < deadline:
        time.sleep(0.25)
        before, holder = holder, _read(place)
        if before and holder and holder != before:
            raise DistpermError(
                f"Another run is writing to {place.parent.parent} (process {holder['pid']} on {holder['host']}). "
                "Wait for it to end."
            )
    return holder


def _acquire(folder: StorePath) -> Lease:
    while True:
        taken = _numbers(folder)
        abandoned = _wait_until_free(folder / str(taken[-1])) if taken else None
        lease = Lease(folder / str(max(taken, default=0) + 1), uuid.uuid4().hex)
        # Another run may have come in since the listing, even under a number that was just released.
        if (abandoned is not None or not taken) and lease.place.create(lease.content()):
            is_unchanged = not taken or _read(folder / str(taken[-1])) == abandoned
            if is_unchanged and _numbers(folder) == [*taken, int(lease.place.name)]:
                for number in taken:
                    (folder / str(number)).remove()
                return lease
            lease.place.remove()


@contextlib.contextmanager
def hold(folder: StorePath) -> Iterator[Lease]:
    lease, released = _acquire(folder), threading.Event()

    def beat() -> None:
        while not released.wait(HEARTBEAT_SECONDS):
            with contextlib.suppress(Exception):  # The store may be away for a while; `confirm` has the last word.
                if lease.is_held():
                    lease.place.write(lease.content())

    heart = threading.Thread(target=beat, daemon=True)
    heart.start()
    try:
        yield lease
    finally:
        released.set()
        heart.join(HEARTBEAT_SECONDS)
        with contextlib.suppress(Exception):  # A lease that cannot be removed expires.
            if (_read(lease.place) or {}).get("token") == lease.token:
                lease.place.remove()
                folder.remove_if_empty()
