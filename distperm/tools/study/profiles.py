"""What a cBioPortal download holds, by its meta files and, where those are lacking, by the usual file names."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from distperm.errors import InputError, examples
from distperm.inputs.layouts.names import plain
from distperm.inputs.text.files import open_binary
from distperm.store.paths import StorePath

_META = re.compile(r"(?i)(?!data_)([^.]*[_-])?meta([_-][^.]*)?(\.(txt|seg))*(\.gz)?")
_MOST_META_BYTES = 1 << 16
_ENDINGS = re.compile(r"(?i)(\.(txt|tsv|seg|maf))*(\.(gz|bz2|xz|zst|zip))?$")
_BY_TYPE = {
    "mrnaexpression": "expression",
    "mrnaexpressionnormals": "expression",
    "copynumberalteration": "copy_number",
    "segment": "copy_number",
    "methylation": "methylation",
    "mutationextended": "mutations",
    "genepanelmatrix": "panels",
    "sampleattributes": "samples",
    "patientattributes": "patients",
    "clinical": "samples",
}
_BY_NAME = {
    "expression": r"mrna|rna_?seq|expression",
    "copy_number": r"(linear|log2)?_?cna|copy_number|segments",
    "methylation": r"methylation",
    "mutations": r"mutations(_extended)?$",
    "panels": r"gene_(panel_)?matrix",
    "patients": r"(bcr_)?clinical(_data)?_patients?$",
    "samples": r"(bcr_)?clinical(_data)?(_samples?)?$",
}
"""For what follows `data_` in a file's name."""


@dataclass(frozen=True)
class Profile:
    """A data file, with what is said of it."""

    kind: str
    name: str
    """Its path within the study."""
    meta: dict[str, str]
    place: StorePath | None
    """None if the download lacks it."""

    @property
    def title(self) -> str:
        return posixpath.basename(self.name)

    def is_called(self, pattern: str) -> bool:
        """Search its names and its data type. The description is left out, since it speaks of other data too."""
        names = [self.name, *(self.meta.get(key, "") for key in ("datatype", "stableid", "profilename"))]
        return bool(re.search(pattern, " ".join(names), re.IGNORECASE))

    def is_described(self, pattern: str) -> bool:
        return self.is_called(pattern) or bool(re.search(pattern, self.meta.get("profiledescription", ""), re.I))

    def file(self) -> StorePath:
        """Give the file, or say why it cannot be used."""
        if self.place is None:
            raise InputError("A meta file names it, but the download lacks it.")
        with open_binary(self.place) as stream:
            if stream.read(64).startswith(b"version https://git-lfs"):
                raise InputError("It is only a Git LFS pointer. Fetch the data with `git lfs pull`.")
        return self.place


@dataclass(frozen=True)
class Download:
    about: dict[str, str]
    """From meta_study.txt."""
    profiles: list[Profile]

    def of_kind(self, kind: str) -> list[Profile]:
        return [profile for profile in self.profiles if profile.kind == kind]

    @property
    def build(self) -> str:
        stated = [profile.meta.get("referencegenomeid") for profile in self.of_kind("copy_number")]
        return next(filter(None, [*stated, self.about.get("referencegenome")]), "")


def read_meta(place: StorePath) -> dict[str, str]:
    """Read `key: value` lines, which are not quite YAML. The keys are reduced to their letters."""
    with open_binary(place) as stream:
        content = stream.read(_MOST_META_BYTES)
    if b"\0" in content:
        raise InputError(f"{place} is not UTF-8 text. Save it as UTF-8.")
    # Only a description has letters beyond ASCII, and no choice depends on them.
    lines = (line.strip() for line in content.decode("utf-8-sig", "replace").splitlines())
    pairs = (line.partition(":") for line in lines if not line.startswith("#"))
    return {plain(key): value.strip().strip("\"'").strip() for key, colon, value in pairs if colon}


def _is_meta(name: str) -> bool:
    return bool(_META.fullmatch(posixpath.basename(name)))


def _stem(name: str) -> str:
    return _ENDINGS.sub("", name.lower(), count=1)


def _kind_by_meta(meta: dict[str, str]) -> str | None:
    kind = plain(meta.get("geneticalterationtype", ""))
    if kind == "genericassay":
        return "methylation" if "methylation" in plain(meta.get("genericassaytype", "")) else None
    return _BY_TYPE.get(plain(meta.get("datatype", "")) if kind == "clinical" else kind)


def _kind_by_name(name: str) -> str | None:
    stem = _stem(posixpath.basename(name))
    kinds = (kind for kind, pattern in _BY_NAME.items() if re.search(rf"(^|_)data_({pattern})", stem))
    return next(kinds, None)


def _profiles(root: StorePath, names: list[str], metas: dict[str, dict[str, str]]) -> Iterator[Profile]:
    data = [name for name in names if name not in metas]
    # Names are also met in another case, and compressed.
    found = {_stem(name): name for name in reversed(data)} | {name: name for name in data}
    claimed = set()
    for own, meta in metas.items():
        if "geneticalterationtype" not in meta:
            continue
        folder, base = posixpath.split(own)
        # Files were renamed in 2021, and some meta files still give the old name.
        twin = re.sub("(?i)meta", "data", base.replace("_seg.txt", ".seg"), count=1)
        stated = meta.get("datafilename", "").replace("\\", "/")
        wanted = [posixpath.normpath(posixpath.join(folder, name)) for name in (stated, twin) if name]
        name = next((found[key] for each in wanted for key in (each, _stem(each)) if key in found), None)
        if (kind := _kind_by_meta(meta)) and name not in claimed:
            yield Profile(kind, name or wanted[0], meta, root / name if name else None)
        claimed |= {name} - {None}
    for name in data:
        if name not in claimed and (kind := _kind_by_name(name)):
            yield Profile(kind, name, {}, root / name)


def read_download(folder: StorePath, names: list[str]) -> Download:
    """Find the one study among these files of a folder, however deep it lies."""
    names = sorted(name for name in names if not re.search(r"(^|/)(\.|__MACOSX/|case_lists/)", name))
    homes = {posixpath.dirname(name) for name in names if _is_meta(name) or _kind_by_name(name)}
    tops = sorted(home for home in homes if not any(home.startswith(f"{other}/") for other in homes))
    if not homes:
        raise InputError(
            f"{folder} holds no cBioPortal study: it has no file such as meta_study.txt or data_cna.txt. "
            "For other files, use `distperm cis` and its siblings, or write a config for `distperm run`."
        )
    if len(tops) > 1 and "" not in tops:
        raise InputError(f"{folder} holds several studies: {examples(tops)}. Name one of them.")
    root = folder / tops[0] if tops[0] else folder
    names = [name.removeprefix(f"{tops[0]}/") for name in names if not tops[0] or name.startswith(f"{tops[0]}/")]
    metas = {name: read_meta(root / name) for name in names if _is_meta(name)}
    stated = {meta.get("datafilename") for meta in metas.values()}
    # Other subfolders hold earlier versions and working files.
    names = [name for name in names if posixpath.dirname(name).lower() in ("", "normals") or name in stated]
    metas = {name: metas[name] for name in names if name in metas}
    about = next((meta for meta in metas.values() if "typeofcancer" in meta or "name" in meta), {})
    return Download({"name": root.name} | about, list(_profiles(root, names, metas)))
