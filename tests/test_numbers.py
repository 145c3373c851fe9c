import time

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from support import P256

from limbsmith.api import BadInputError
from limbsmith.targets.curve import parse_modulus
from limbsmith.targets.numbers import parse_integer, parse_size


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("p256", P256),
        ("P-256", P256),
        ("prime256v1", P256),
        ("2^255-19", 2**255 - 19),
        ("2**64 * (2^3 + 1) - 0x1F", 2**64 * 9 - 31),
        ("2^2^3", 256),
        ("2^8192-1", 2**8192 - 1),
        ("251", 251),
        ("0XFB", 251),
        ("fb", 251),
        ("00:10:\n  01", 0x1001),
        ("ffff 0001", 0xFFFF0001),
    ],
)
def test_spellings(text, value):
    assert parse_modulus(text) == value


@pytest.mark.parametrize(
    "text",
    ["2^8192", "9^9^9^9", "2^99999999999", "9" * 100_000, "(" * 999 + "1" + ")" * 999, "1+" * 99_999 + "1"],
    ids=len,
)
def test_a_number_past_a_limit_is_refused_at_once(text):
    start = time.process_time()
    with pytest.raises(BadInputError, match="limit"):
        parse_modulus(text)
    assert time.process_time() - start < 1


@pytest.mark.parametrize("text", ["", "0x", "2^", "(3", "1.5", "2^(0-1)", "__import__('os')", "\N{SUPERSCRIPT TWO}"])
def test_anything_but_arithmetic_is_refused(text):
    with pytest.raises(BadInputError, match="Cannot read"):
        parse_modulus(text)


@settings(derandomize=True, database=None, deadline=None)
@given(st.text("0123456789abx+-*^() :", max_size=20))
def test_any_text_gives_a_bounded_number_or_a_clear_error(text):
    try:
        assert parse_integer(text).bit_length() <= 8192
    except BadInputError as error:
        assert "\n" not in str(error)


@pytest.mark.parametrize("text", ["24k", "24 KiB", "24576", 24576])
def test_sizes(text):
    assert parse_size(text) == 24576


def _combined(parts):
    (left, a), sign, (right, b) = parts
    return f"({left}) {sign}({right})", {"+": a + b, "-": a - b, "*": a * b}[sign]


_LITERALS = st.builds(lambda value, spell: (spell(value), value), st.integers(0, 2**300), st.sampled_from([str, hex]))
_POWERS = st.builds(lambda a, b: (f"{a}^{b}", a**b), st.integers(0, 9), st.integers(0, 99))
_TREES = st.recursive(
    _LITERALS | _POWERS, lambda inner: st.tuples(inner, st.sampled_from("+-*"), inner).map(_combined), max_leaves=12
)


@settings(derandomize=True, database=None, deadline=None)
@given(_TREES)
def test_a_tree_of_arithmetic_is_read_back_as_its_value(tree):
    text, value = tree
    assert parse_integer(text) == parse_integer(text.upper().replace("^", " ** ")) == value


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.lists(st.tuples(st.sampled_from(["+", "-", "*", "^2*", "^2^2-"]), st.integers(0, 999)), min_size=1, max_size=8)
)
def test_precedence_is_sympys(steps):
    text = "-7" + "".join(f"{sign}{number}" for sign, number in steps)
    assert parse_integer(text) == sympy.sympify(text)


@settings(derandomize=True, database=None, deadline=None)
@given(st.integers(0, 10**12 - 1), st.sampled_from(["", " "]), st.sampled_from([("B", 0), ("kB", 10), ("MiB", 20)]))
def test_a_size_is_its_number_times_its_unit(number, gap, unit):
    assert parse_size(f"{number}{gap}{unit[0]}") == number << unit[1]
