"""A result folder: runs under `runs/ID`, and a `run.json` whose replacement is the only commit."""

import json
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from distperm.errors import InputError
from distperm.store.arrays import FORMAT, DamageError, check_format, verify
from distperm.store.ledger import Ledger, is_zarr_file
from distperm.store.paths import DRAFT, StorePath
from distperm.store.provenance import digest

_BOOKKEEPING = ("plan.json", "chunk.json", "run.json")
_PENDING = "replaces.json"
"""Lists the runs that a run was told to replace. It stands from just before the commit until they are gone."""
_RUN_ID = re.compile(r"\d{8}T\d{6}\.\d{3}Z-[0-9a-f]{8}")


def read_record(place: StorePath) -> dict[str, Any] | None:
    """Read a folder's run.json, if it has one."""
    try:
        record = (place / "run.json").read_json()
    except InputError as error:
        raise InputError(f"{error}. Move it away and repeat the command: the finished runs are kept.") from None
    if record is None:
        return None
    if not isinstance(record, dict) or not _RUN_ID.fullmatch(str(record.get("run_id"))) or "format" not in record:
        raise InputError(f"{place / 'run.json'} was not written by distperm. Choose another folder.")
    check_format(record["format"], place)
    return record


class ResultFolder:
    def __init__(self, place: StorePath, scratch: str | None = None) -> None:
        self.place = place
        self.scratch = StorePath.of(scratch) / f"distperm-{digest(place.url)[:12]}" if scratch else place / ".scratch"

    def run(self, run_id: str) -> StorePath:
        return self.place / "runs" / run_id

    def plans(self) -> dict[str, dict[str, Any]]:
        """Give every run that was begun here and not deleted, oldest first."""
        ids = filter(_RUN_ID.fullmatch, (self.place / "runs").children())
        return {run_id: plan for run_id in ids if (plan := (self.run(run_id) / "plan.json").read_json())}

    def finished(self) -> list[str]:
        """List the runs that have their own run.json, oldest first. The one at the top may be lost or stale."""
        return [run_id for run_id in self.plans() if (self.run(run_id) / "run.json").exists()]

    def unfinished(self) -> dict[str, dict[str, Any]]:
        """Give the plans of the runs that never came to write a run.json, whatever has become of it since."""
        finished = {(read_record(self.place) or {}).get("run_id"), *self.finished()}
        return {
            run_id: plan
            for run_id, plan in self.plans().items()
            if run_id not in finished and "run.json" not in Ledger(self.run(run_id)).entries
        }

    def has_checkpoints(self, run_id: str) -> bool:
        return bool((self.scratch / run_id / "done").children() or (self.run(run_id) / "result.zarr").children())

    def recover(self) -> dict[str, Any] | None:
        """Give the current run's record, after finishing a commit that was cut short or restoring a lost one."""
        current, newest = read_record(self.place), self.finished()[-1:]
        if newest and (current is None or (self.run(newest[0]) / _PENDING).exists()):
            (self.place / "run.json").write((self.run(newest[0]) / "run.json").read(), durable=True)
            return read_record(self.place)
        return current

    def is_whole(self, record: dict[str, Any], *, read_all: bool) -> bool:
        """Tell whether a run still has all its files or, with `read_all`, all their contents."""
        run = self.run(record["run_id"])
        written, present = self._ledger(record["run_id"]), run.files()
        needed = {*(f"{table}.parquet" for table in record["tables"]), *written.entries} - {"report.html"}
        if not needed <= present.keys() or (read_all and written.changed(needed)):
            return False
        try:
            if read_all:
                verify(run / "result.zarr")
        except DamageError:
            return False
        return True

    def _ledger(self, run_id: str) -> Ledger:
        run = self.run(run_id)
        ledger, plan = Ledger(run), (run / "plan.json").read_json() or {}
        if plan.get("format") == 1 or not (run / "run.json").exists():
            # Format 1 had no ledger, and an unfinished run has not filled it, so their files are known by name.
            names = run.files()
            record = read_record(run) or {"tables": [], "texts": []}
            for table in record["tables"]:
                ledger.adopt_table(table)
            ledger.entries = {name: known for name, known in ledger.entries.items() if name in names}
            others = {*_BOOKKEEPING, *record["texts"], *(("report.html", "changes.tsv") if record["tables"] else ())}
            ledger.adopt(name for name in names if name in others or _is_stored(name))
        return ledger

    def _top(self) -> Ledger:
        """Give the ledger of the copies at the top. Where there is none, a copy is ours if a run holds the same."""
        top = Ledger(self.place)
        present = set() if top.entries else set(self.place.children()) - set(_BOOKKEEPING)
        for run_id in self.finished() if present else ():
            for name, known in self._ledger(run_id).entries.items():
                if name in present:
                    top.entries.setdefault(name, []).extend(known)
        return top

    def copies(self) -> list[str]:
        """Name the files at the top that a commit may replace or remove."""
        return list(self._top().entries)

    def check_free(self, names: Sequence[str]) -> None:
        """Refuse to go on if a file that a commit would replace is someone else's, or was edited."""
        self._top().check_free(names)
        current = read_record(self.place)
        if current and current != (read_record(self.run(current["run_id"])) or current):
            Ledger(self.place).check_free(["run.json"])

    def begin(self, fingerprint: str, inputs: list[dict[str, Any]]) -> str:
        run_id = f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}"[:-3] + f"Z-{fingerprint[:8]}"
        (self.run(run_id) / "plan.json").write_json(
            {"format": FORMAT, "fingerprint": fingerprint, "inputs": inputs}, durable=True
        )
        return run_id

    def write_files(self, run_id: str, files: dict[str, bytes]) -> None:
        """Add a run's tables to its arrays, and record them all as ours."""
        ledger = Ledger(self.run(run_id))
        ledger.entries = {name: known for name, known in ledger.entries.items() if not _is_stored(name)}
        ledger.adopt(name for name in ledger.folder.files() if name in _BOOKKEEPING or _is_stored(name))
        ledger.save()
        ledger.write(files)

    def hold_the_same(self, run_id: str, other: str) -> bool:
        """Tell whether two runs wrote the same tables and arrays."""
        ours, theirs = (Ledger(self.run(each)).entries for each in (run_id, other))
        return all(known[0] in theirs.get(name, ()) for name, known in ours.items() if name not in _BOOKKEEPING)

    def commit(self, record: dict[str, Any], replaced: list[str]) -> None:
        run, content = self.run(record["run_id"]), json.dumps(record, indent=1).encode() + b"\n"
        if (top := self._top()).entries:  # The runs that vouch for the copies may be about to go.
            top.save()
        (run / _PENDING).write_json(replaced, durable=True)
        Ledger(run).write({"run.json": content})
        (self.place / "run.json").write(content, durable=True)

    def publish(self, record: dict[str, Any], shown: Sequence[str]) -> list[str]:
        """Bring our copies at the top in line with the current run, and list those that stay because they were edited.

        It can be repeated after a kill.
        """
        run, top = self.run(record["run_id"]), self._top()
        present, written = set(self.place.children()), set(run.children()) & set(shown)
        ours = present - set(top.changed(present))
        top.write({name: (run / name).read() for name in written if name in ours or name not in present})
        self.place.remove_files(sorted(ours - written))
        return sorted(written & present - ours)

    def add_report(self, record: dict[str, Any], page: bytes) -> None:
        """Write a run's page, and copy it to the top if that is the current run."""
        is_current = (read_record(self.place) or {}).get("run_id") == record["run_id"]
        top = self._top()
        top.check_free(["report.html"] * is_current)
        self._ledger(record["run_id"]).write({"report.html": page})
        if is_current:
            top.write({"report.html": page})

    def discard(self, run_id: str) -> list[str]:
        """Delete what distperm wrote for a run, and list what stays because someone else wrote or changed it."""
        (self.scratch / run_id).remove()
        run = self.run(run_id)
        run.remove_files([name for name in run.children() if name == _PENDING or DRAFT.fullmatch(name)])
        kept = self._ledger(run_id).remove_unchanged()
        for place in (run, self.place / "runs", self.scratch):
            place.remove_if_empty()
        return [f"runs/{run_id}/{name}" for name in kept]

    def tidy(self, record: dict[str, Any]) -> list[str]:
        """Remove the runs that the current one was told to replace, and its working arrays. List what stays."""
        pending = self.run(record["run_id"]) / _PENDING
        replaced = pending.read_json()
        if replaced is None:
            return []
        kept = [name for run_id in replaced for name in self.discard(run_id)]
        (self.scratch / record["run_id"]).remove()
        self.scratch.remove_if_empty()
        pending.remove()
        return kept


def _is_stored(name: str) -> bool:
    return name.startswith("result.zarr/") and is_zarr_file(name.removeprefix("result.zarr/"))
