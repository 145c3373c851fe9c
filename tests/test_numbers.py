import time

import pytest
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
