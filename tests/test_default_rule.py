"""The rule that each kind of explanatory values gets, or the advice."""

import pytest

from distperm import InputError
from distperm.data.default_rule import default_rule


@pytest.mark.parametrize(
    ("least", "most", "is_whole", "rule"),
    [
        (0, 1, True, "given"),
        (-2, 2, True, "above:1"),
        (-1, 2, True, "above:1"),
        (1, 2, True, "above:1"),
        (-1, 1, True, "above:0"),
        (-2, 1, True, "above:0"),
        (-1, 1, False, "top:0.05"),
        (0, 80, True, "top:0.05"),
    ],
)
def test_rule(least, most, is_whole, rule):
    assert str(default_rule(least, most, is_whole, "m")) == rule


@pytest.mark.parametrize(
    ("least", "most", "is_whole", "advice"),
    [(0, 2, True, "above:0"), (0, 5, True, "above:0"), (-2, 0, True, "below:0"), (0, 0.9, False, "above:0.3")],
)
def test_values_that_can_mean_several_things_need_a_rule(least, most, is_whole, advice):
    with pytest.raises(InputError, match=f"--label {advice}"):
        default_rule(least, most, is_whole, "m")
