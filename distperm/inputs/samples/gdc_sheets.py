"""The sample sheet that GDC's cart offers, which names the sample of each file."""

from distperm.errors import InputError
from distperm.inputs.layouts.names import plain
from distperm.inputs.layouts.samples import GDC_SHEET
from distperm.inputs.text.delimited import open_text
from distperm.store.paths import StorePath


def without_sheets(files: list[StorePath]) -> list[StorePath]:
    return [file for file in files if not file.name.startswith(GDC_SHEET)]


def barcodes_of(files: list[StorePath]) -> list[str | None]:
    """Give the sample of each file that is no sheet, where a sheet among the files lists it."""
    ids: dict[str, str] = {}
    for sheet in (file for file in files if file.name.startswith(GDC_SHEET)):
        with open_text(sheet) as text:
            frame = text.frame().rename(columns=plain)
        if not {"filename", "sampleid"} <= set(frame):
            raise InputError(f"{sheet} lacks the column 'File Name' or 'Sample ID'.")
        ids.update(zip((name.removesuffix(".gz") for name in frame["filename"]), frame["sampleid"], strict=True))
    return [ids.get(file.name.removesuffix(".gz")) for file in without_sheets(files)]
