"""Running a study's analyses: as a config's, but with fewer words, and with leave to refuse the data."""

import sys
from dataclasses import dataclass, field
from typing import Any

from distperm.errors import InputError
from distperm.narration import Narrator
from distperm.tools.batch import BatchRun


class _ProgressOnly(Narrator):
    def afresh(self) -> Narrator:
        return _ProgressOnly(sys.stderr)

    def say(self, text: str) -> None:
        """What each analysis read is in its report, and would bury the study's choices."""


@dataclass
class StudyRun(BatchRun):
    is_trying: bool = False
    """Whether it is yet to be seen which analyses the data allow."""
    is_brief: bool = False
    refusals: dict[str, str] = field(default_factory=dict)

    def narrator_of(self, name: str) -> Narrator:
        return (_ProgressOnly(None) if self.is_brief else self.narrator).waiting(name)

    def succeeded(self, name: str, result: Any) -> None:
        super().succeeded(name, result)
        if self.is_brief:
            warnings = (f"Warning: {warning}" for warning in result.run.get("warnings", ()))
            self.narrator.say("\n".join([result.question(), *result.answer(), *warnings]))

    def failed(self, name: str, error: Exception) -> None:
        # Where the analysis has a folder, the cause may lie there, as with a result of other options.
        if self.is_trying and isinstance(error, InputError) and not (self.out / name).exists():
            self.refusals[name] = str(error)
            self.narrator.say("The data do not allow it.")
        else:
            super().failed(name, error)
