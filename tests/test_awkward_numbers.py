"""Float32 input, huge cells, arrays that are edited afterwards, and functions with a built-in statistic's name."""

import literal
import numpy as np
import pandas as pd
import pytest

import distperm
from validation.tails import run

ALL = literal.EXPLAIN + literal.OUTLIERS


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize("options", [{}, {"preprocess": "center-genes"}, {"strata": "batch"}])
def test_float32_keeps_the_ties_of_the_numbers_that_it_stands_for(name, options):
    values = np.random.default_rng(0).integers(70, 77, (100, 10)) / 10
    options = options | {"samples": pd.DataFrame({"batch": np.arange(10) % 2})}
    double, single = (run(name, values.astype(kind), np.arange(10) < 4, **options) for kind in ("f8", "f4"))
    double, single = (genes.reset_index() for genes in (double, single))
    assert (single["p_value"] >= double["p_value"]).all()
    # Scores that differ by less than float32 can show tie too, which happens to one gene here.
    assert (single["p_value"] > double["p_value"]).sum() <= 1


def test_neighbouring_float32_values_keep_their_ranks():
    values = (1 + np.arange(10) * 2.0**-23) * np.repeat([1, 2], 5)
    found = run("rank-sum", values[None].astype("f4"), np.isin(range(10), [4, 7, 8, 9]))
    assert found["score"].item() == pytest.approx(22 / 24)


@pytest.mark.parametrize("huge", [[1e20], [-1e20], [1e20, 1e18], [1e30, 2e30, -1e12]])
@pytest.mark.parametrize("kind", ["f8", "f4"])
@pytest.mark.parametrize("preprocess", [[], ["center-genes"]])
def test_huge_cells_leave_the_other_ranks(huge, kind, preprocess):
    values, labels = np.r_[np.random.default_rng(0).normal(size=8).round(1), huge], np.arange(8 + len(huge)) % 3 == 0
    found = run("rank-sum", values[None].astype(kind), labels, preprocess=preprocess).iloc[0]
    assert (found["score"], found["p_value"]) == pytest.approx(literal.exact_test("rank-sum", values, labels)[:2])


@pytest.mark.parametrize("name", ["copa", "os", "ort", "most"])
@pytest.mark.parametrize(("kind", "huge"), [("f8", 1e11), ("f4", 1e8)])
@pytest.mark.parametrize("cases", [4, 6])
def test_a_huge_control_leaves_the_robust_scores(name, kind, huge, cases):
    values = np.array([[4.1, 3.9, 0.3, 0.1, -0.2, 0.5, 0.4, 0.0, 0.25, huge]])
    found = run(name, values.astype(kind), np.arange(10) < cases).iloc[0]
    expected = literal.exact_test(name, values[0], np.arange(10) < cases)
    assert (found["score"], found["p_value"], found["n_outliers"]) == pytest.approx(expected, rel=1e-5)


def test_a_result_owns_its_matrices():
    values, by = np.random.default_rng(0).normal(size=(2, 20, 30))
    result, expected = distperm.explain(values, by=by, label="above:0", quiet=True), (values.copy(), by.copy())
    values[:] = by[:] = 0
    np.testing.assert_array_equal([result.matrix("expression"), result.matrix("explanatory")], expected)


def test_a_function_named_t_is_not_students():
    def t(group1, group0, axis):
        return np.median(group1, axis) - np.median(group0, axis)

    values = np.random.default_rng(0).normal(size=(5, 10))
    result = distperm.explain(values, by=np.tile(np.arange(10) < 4, (5, 1)), statistic=t, fwer=True, quiet=True)
    p = result.genes["p_value"].to_numpy()
    assert result.run["fwer"] == {"t": "holm"}
    np.testing.assert_allclose(result.genes["p_fwer"], np.minimum(np.maximum.accumulate(p * np.arange(5, 0, -1)), 1))
