"""Unpacking a study's archive."""

import shutil
import tarfile
from collections import defaultdict
from pathlib import PurePosixPath

from distperm.errors import InputError
from distperm.inputs.text.files import open_binary
from distperm.store.ledger import Ledger
from distperm.store.paths import StorePath
from distperm.store.provenance import Listing


def unpack(archive: StorePath, target: StorePath) -> list[str]:
    """Write the archive's plain files below `target`, unless that was done, and give their names."""
    record, stamp = target / ".archive.json", Listing.of(archive).stamp
    earlier = record.read_json()
    if stamp and earlier and earlier["stamp"] == stamp and set(earlier["names"]) <= target.files().keys():
        return list(earlier["names"])
    drafts: dict[PurePosixPath, dict[str, StorePath]] = defaultdict(dict)
    try:
        with open_binary(archive) as stream, tarfile.open(fileobj=stream, mode="r|*") as members:
            for member in members:
                path = PurePosixPath(member.name.replace("\\", "/"))
                # No link, and no name that leads out of the target or is hidden in it.
                if not member.isfile() or path.anchor or any(part[0] == "." or ":" in part for part in path.parts):
                    continue
                folder = target / str(path.parent)
                folder.fs.makedirs(folder.path, exist_ok=True)
                draft = drafts[path.parent].setdefault(path.name, folder.draft(path.name))
                with draft.fs.open(draft.path, "wb") as file:
                    shutil.copyfileobj(members.extractfile(member), file)  # type: ignore[arg-type]
        for parent, files in drafts.items():
            Ledger(target / str(parent) if parent.parts else target, "download").write(files)
    except tarfile.TarError as error:
        raise InputError(
            f"{archive} is no folder, and no whole tar archive ({error}). Give the study's folder or its .tar.gz."
        ) from None
    finally:
        target.remove_files([str(parent / draft.name) for parent, files in drafts.items() for draft in files.values()])
        target.remove_if_empty()
    names = [str(parent / name) for parent, files in drafts.items() for name in files]
    if names:
        record.write_json({"stamp": stamp, "names": names})
    return names
