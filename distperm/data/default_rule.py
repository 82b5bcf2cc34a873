"""The labelling rule that an explanatory matrix gets when none is given."""

from distperm.errors import InputError
from distperm.options.syntax import Term

_FEW = 10
"""Whole numbers from 0 up to this can be counts of mutations, calls or copy numbers."""


def default_rule(least: float, most: float, is_whole: bool, name: str) -> Term:
    if least >= 0 and most <= 1:
        if is_whole:
            return Term("given")
        raise InputError(
            f"All values of {name} lie within 0..1, like methylation, where the default top:0.05 would miss every "
            "silenced gene. Choose a rule, such as --label above:0.3 --alternative less."
        )
    if is_whole and least == 0 and most <= _FEW:
        calls = "above:1 for GISTIC's amplifications" if most == 2 else "above:2 for gains in copy numbers"
        raise InputError(
            f"The values of {name} are whole numbers from 0 to {most:g}, which can mean several things. Choose a "
            f"rule: --label above:0 for counts of mutations, --label {calls}, or --label top:0.05."
        )
    if not (is_whole and least >= -2 and most <= 2):
        return Term("top", (0.05,))
    if most <= 0:
        raise InputError(
            f"The values of {name} are calls from {least:g} to {most:g}, with no gain. To test the losses, add "
            "--label below:0."
        )
    return Term("above", (int(most) - 1,))
