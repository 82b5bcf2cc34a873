"""The quick parser of large files agrees with Python's float, or leaves the text to the general parser."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from distperm.errors import InputError
from distperm.inputs.text.numbers import NumberParser
from distperm.inputs.text.plain_numbers import parse_plain

TAB = ord("\t")


def bits(values):
    return np.asarray(values, float).tobytes()


@pytest.mark.parametrize("form", ["{:.5g}", "{:.4f}", "{:.0f}", "{:.9E}", "{:.14g}"])
def test_short_numbers_are_rounded_correctly(form):
    rng = np.random.default_rng(0)
    numbers = rng.choice([-1, 1], 20_000) * 10 ** rng.uniform(-7, 9, 20_000)
    cells = np.array([form.format(number) for number in numbers]).reshape(-1, 8)
    text = "".join("\t".join(row) + "\n" for row in cells).encode()
    assert bits(parse_plain(text, TAB, 8)) == bits(list(map(float, cells.flat)))


def test_gaps_and_odd_spellings():
    values = parse_plain(b"NA,,nan\n-0,.5,7.\n1e22,9007199254740992,NaN\n", ord(","), 3)
    assert bits(values) == bits([np.nan, np.nan, np.nan, -0.0, 0.5, 7, 1e22, 2**53, np.nan])


@pytest.mark.parametrize(
    "cell", ["9007199254740993", "18446744073709551617", "1e23", "1e-23", "1e", "1e+", "e5", "-", ".", "-NA", "NAT"]
)
def test_what_would_be_inexact_or_is_no_number_is_declined(cell):
    assert parse_plain(f"1\t{cell}\n".encode(), TAB, 2) is None


@pytest.mark.parametrize("text", [b"1\n2\t3\t4\n", b"1\t2\t3\n4\n", b"1\t2\n3", b"1\t2\t\n", b"\n\n"])
def test_ragged_lines_are_declined(text):
    assert parse_plain(text, TAB, 2) is None


@settings(deadline=None, max_examples=300)
@given(st.lists(st.text("0019.-+eEnNA \t", max_size=6), min_size=1, max_size=2))
def test_whatever_it_accepts_the_general_parser_reads_alike(cells):
    text = ("\t".join(cells) + "\n").encode()
    if (values := parse_plain(text, TAB, len(cells))) is not None:
        assert bits(values) == bits(NumberParser(None).parse(text, TAB, str, len(cells)))


def test_a_large_block_keeps_its_marks_and_its_errors():
    lines = b"1,25\t-3,5\n" * 150_000
    assert NumberParser(None).parse(lines, TAB, str, 2).tolist() == [1.25, -3.5] * 150_000
    with pytest.raises(InputError, match="300001: 'x' is not a number"):
        NumberParser(None).parse(lines + b"1\tx\n", TAB, str, 2)
