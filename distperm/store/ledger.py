"""Knowing which files distperm wrote, so that it deletes or replaces only those, and only while they are unchanged."""

import re
from collections.abc import Iterable, Mapping

import xxhash

from distperm.errors import InputError, examples
from distperm.store.paths import StorePath
from distperm.store.provenance import CHECKSUM_BYTES, hash_file
from distperm.store.tables import read_parquet, to_tsv

_CHUNK = re.compile(r"(.+)/c(/\d+)+")


def is_zarr_file(name: str, arrays: Iterable[str] | None = None) -> bool:
    """Tell whether Zarr gives this name to a file of a group with these arrays, or with any."""
    found = re.fullmatch(r"zarr\.json|(\w+)/(zarr\.json|c(/\d+)+)", re.sub(r"\.[0-9a-f]{32}\.partial$", "", name))
    return bool(found and (arrays is None or found[1] is None or found[1] in arrays))


def signature(content: bytes) -> str:
    return xxhash.xxh3_128_hexdigest(content)


class Ledger:
    """The signatures of the files that distperm wrote in one folder, kept in a file there.

    Each kind of output has its own, so that a result does not replace a simulation's genes.tsv.
    """

    def __init__(self, folder: StorePath, kind: str = "result") -> None:
        self.folder, self._file = folder, folder / f".{kind}-files.json"
        self.entries: dict[str, list[str]] = self._file.read_json() or {}
        """A file that is being replaced has two, so that a kill leaves it known."""

    def signatures(self, names: Iterable[str]) -> dict[str, str]:
        """Read files' signatures. A Zarr chunk ends in its own checksum, so the rest of it is not read."""
        names = list(names)
        chunks = [name for name in names if _CHUNK.fullmatch(name)]
        paths = [f"{self.folder.path}/{name}" for name in chunks]
        ends = self.folder.fs.cat_ranges(paths, -CHECKSUM_BYTES, None) if chunks else []
        found = {name: end.hex() if isinstance(end, bytes) else "" for name, end in zip(chunks, ends, strict=True)}
        return {name: found[name] if name in found else hash_file(self.folder / name) for name in names}

    def adopt(self, names: Iterable[str]) -> None:
        """Take files as ours as they are now, unless they are already known."""
        found = self.signatures(name for name in names if name not in self.entries)
        self.entries |= {name: [own] for name, own in found.items()}

    def adopt_table(self, name: str) -> None:
        """Take a table of format 1, which had no ledger. Its TSV is unedited if it still matches its Parquet."""
        try:
            text = to_tsv(read_parquet((self.folder / f"{name}.parquet").read()))
        except (FileNotFoundError, ValueError):
            return
        self.adopt([f"{name}.parquet"])
        self.entries.setdefault(f"{name}.tsv", [signature(text)])

    def save(self) -> None:
        self._file.write_json(self.entries, durable=True)

    def changed(self, names: Iterable[str]) -> list[str]:
        """List those of the files that distperm did not write, or that someone has edited."""
        names = list(names)
        found = self.signatures(name for name in names if name in self.entries)
        return [name for name in names if found.get(name) not in self.entries.get(name, ())]

    def check_free(self, names: Iterable[str]) -> None:
        if changed := self.changed(sorted(set(names) & set(self.folder.children()))):
            raise InputError(
                f"{self.folder} holds {examples(changed)}, which distperm did not write, or which was edited. "
                "Move it, or choose another --out."
            )

    def write(self, files: Mapping[str, bytes | StorePath]) -> None:
        """Write files from bytes, or from drafts in the same folder. If one is not ours to replace, none is written."""
        new = {
            name: hash_file(data) if isinstance(data, StorePath) else signature(data) for name, data in files.items()
        }
        old = self.signatures(new.keys() & set(self.folder.children()))
        self.check_free(name for name in old if old[name] not in (new[name], *self.entries.get(name, ())))
        entries = {name: list(dict.fromkeys([new[name], old.get(name, new[name])])) for name in new}
        if any(new[name] not in self.entries.get(name, ()) for name in new):
            self.entries |= entries
            self.save()
        for name, data in files.items():
            if isinstance(data, StorePath):
                self.folder.move_files({data.name: name})
            elif old.get(name) != new[name]:
                (self.folder / name).write(data, durable=True)

    def remove_unchanged(self) -> list[str]:
        """Delete our files and the ledger, and list what stays. An array with an edited chunk stays whole."""
        present = [name for name in self.folder.files() if name != self._file.name]
        changed = set(self.changed(present))
        arrays = tuple(f"{chunk[1]}/" for name in changed if (chunk := _CHUNK.fullmatch(name)))
        kept = [name for name in present if name in changed or name.startswith(arrays)]
        self.folder.remove_files(sorted(set(present) - set(kept), key="plan.json".__eq__))
        self._file.remove()
        return kept


def check_output_folder(out: StorePath, names: Iterable[str], *, overwrite: bool) -> None:
    """Refuse an `out` that is or lies under a file, and, without `overwrite`, one that already has these files."""
    place = out
    while place != place.parent and (place == out or out.is_local):
        if place.exists() and not place.is_folder():
            raise InputError(f"{place} is a file. Give a folder as --out.")
        place = place.parent
    if not overwrite and (present := sorted(set(names) & set(out.children()))):
        raise InputError(f"{out} already holds {examples(present)}. Add --overwrite, or choose another --out.")
