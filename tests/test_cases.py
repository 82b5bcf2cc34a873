"""Awkward inputs, modelled on what other tools write. Each gives the numbers of its tidy twin, or a clear refusal."""

import json
from pathlib import Path

import numpy as np
import pytest

import distperm
from distperm.cli.main import run_command

CASES = sorted(path.parent for path in Path(__file__).parent.glob("cases/*/case.json"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case, tmp_path, monkeypatch, capsys):
    facts = json.loads((case / "case.json").read_text())
    monkeypatch.chdir(case)

    def run(arguments, out):
        return run_command([*arguments, "--out", str(tmp_path / out), "--workers", "1", "--no-report", "--quiet"])

    status = run(facts["args"], "out")
    message = " ".join(capsys.readouterr().err.split())
    if status or facts["expect"] == "refuse":
        assert (status, facts["expect"] != "same") == (2, True), message
        assert any(name.casefold() in message.casefold() for name in facts["names"]), message
        return
    assert run(facts["clean_args"], "clean") == 0
    results = [distperm.open_result(tmp_path / out) for out in ("out", "clean")]
    found, clean = (result.ranked().sort_values(["score", "p_value"], ignore_index=True) for result in results)
    np.testing.assert_allclose(found["score"], clean["score"], rtol=1e-6, atol=1e-6)
    # Other ids can be shuffled in another order.
    slack = 4 * np.hypot(found["log10_p_se"], clean["log10_p_se"]) * (results[0].samples != results[1].samples)
    assert ((found["log10_p"] - clean["log10_p"]).abs() <= slack + 1e-6).all()
