"""The pins follow the declared dependencies. `make lint` checks the layers."""

import re
import tomllib

from conftest import ROOT


def test_the_pins_cover_every_dependency():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    for pins in (ROOT / "requirements").iterdir():
        pinned = set(re.findall(r"(?m)^[\w-]+", pins.read_text()))
        assert {re.match(r"[\w-]+", line)[0] for line in declared} <= pinned, pins.name
