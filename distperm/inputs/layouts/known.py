"""Every layout that is recognised. The table in docs/inputs.md is written from this one."""

from collections.abc import Sequence
from typing import Protocol

from distperm.inputs.layouts.samples import SAMPLE_LAYOUTS
from distperm.inputs.layouts.segments import SEGMENT_LAYOUTS
from distperm.inputs.layouts.sheets import SHEET_LAYOUTS
from distperm.inputs.layouts.wide import WIDE_LAYOUTS


class Layout(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def recognised(self) -> str: ...

    @property
    def read(self) -> str: ...


LAYOUTS: dict[str, Sequence[Layout]] = {
    "A matrix in one table": WIDE_LAYOUTS,
    "A file for each sample": SAMPLE_LAYOUTS,
    "Segments and mutations": SEGMENT_LAYOUTS,
    "Sample sheets": SHEET_LAYOUTS,
}
