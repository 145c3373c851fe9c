"""Montgomery reduction for a modulus such as P-256's, where N + 1 is a few terms d * W^e with e > 0.

Then q * N = q * (N + 1) - q, so each word of q is simply the finished column below it, and each term is one running
sum of q, shifted by e words: a plain carry chain when d is 1 or -1. The sums advance together, a group of columns at a
time. The lowest term's chain has to run on to the top anyway, so it subtracts N on its way.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from limbsmith.generator.algorithms.modular import add_back, reduce_once
from limbsmith.generator.builder import Builder, limit
from limbsmith.generator.ir import Carry, Word


@dataclass
class Term:
    shift: int
    digit: int
    in_flag: bool
    flag: Carry | None = None
    word: Word = 0


def find_terms(modulus: int, limb_bits: int, limbs: int, cheap_multiply: bool) -> list[Term] | None:
    """The terms of N + 1, lowest first, or None if N does not end in a word of ones.

    Where a product costs as little as an addition, only the lowest term takes the carry flag. Elsewhere a run of ones
    becomes a subtraction and an addition.
    """
    base = 1 << limb_bits
    if (modulus + 1) % base:
        return None
    terms: list[Term] = []
    rest = modulus + 1
    for shift in range(limbs + 1):
        digit = rest % base
        if digit == base - 1 and not cheap_multiply:
            digit = -1
        if digit:
            terms.append(Term(shift, digit, in_flag=abs(digit) == 1 and not (cheap_multiply and terms)))
        rest = (rest - digit) // base
    return terms


def reduce(m: Builder, value: Sequence[Word], modulus: int, terms: Sequence[Term], group: int) -> list[Word]:
    """value / R mod N, for a value below N * R, where R = W^n. The top word is kept modulo W."""
    count = len(value) // 2
    total: list[Word] = [*value, 0]
    lowest = terms[0]
    # -N = 1 + (a multiple of W^e), and the 1 can enter as a carry of some term at column n.
    taker = next((term for term in terms[1:] if _can_take_one(m, term, count)), None)
    subtracts = taker is not None and lowest.digit == 1
    tail = [0] * count + m.words(-modulus if subtracts else 0, count + 1)

    step = min(m.schedule.choose("columns", *dict.fromkeys((group, 1, 2, 3, 4, 6, 8, 12))), lowest.shift)
    edges = sorted({*range(count, 0, -step), *range(count, 2 * count, step), 2 * count + 1})
    m.comment("Add the quotient's multiples: " + ", ".join(f"{t.digit:+#x} at word {t.shift}" for t in terms))
    for start, stop in zip([0, *edges], edges, strict=False):
        if subtracts and taker and start == count:
            _take_one(m, taker)
        for term in [*terms[1:], lowest]:
            _add_quotient(m, total, term, range(max(start, term.shift), min(stop, term.shift + count)))
            past_quotient = slice(max(start, term.shift + count), stop)
            if past_quotient.start >= stop:
                continue
            if term is not lowest and lowest.digit == 1 and past_quotient.start == term.shift + count:
                _hand_over_carry(m, term, tail, past_quotient.start)
            _run_on(m, total, term, past_quotient, tail[past_quotient] if term is lowest else [])
    *result, top = total[count:]
    words = m.words(modulus, count)
    return add_back(m, result, top, words) if subtracts else reduce_once(m, result, top, words)


def _can_take_one(m: Builder, term: Term, count: int) -> bool:
    return term.shift == count and term.digit == 1 if term.in_flag else term.digit < m.ones


def _take_one(m: Builder, term: Term) -> None:
    if term.in_flag:
        term.flag = m.set_carry()
    else:
        term.word = m.add_small(term.word, 1)


def _add_quotient(m: Builder, total: list[Word], term: Term, columns: range) -> None:
    if not columns:
        return
    part = slice(columns.start, columns.stop)
    quotient = total[columns.start - term.shift : columns.stop - term.shift]
    if term.in_flag:
        total[part], term.flag = m.chain(total[part], quotient, term.flag, subtract=term.digit < 0)
    else:
        *total[part], term.word = m.multiply_row(total[part], term.digit, quotient, term.word)


def _hand_over_carry(m: Builder, term: Term, tail: list[Word], column: int) -> None:
    """Let the lowest term's chain add this term's last carry, where its own addend has room for it."""
    if term.flag and term.digit == 1 and (limit(tail[column]) < m.ones or column == len(tail) - 1):
        tail[column], term.flag = m.add_word(tail[column], 0, term.flag)[0], None
    elif not term.in_flag and limit(tail[column]) + limit(term.word) <= m.ones:
        tail[column], term.word = m.add_small(term.word, tail[column]), 0


def _run_on(m: Builder, total: list[Word], term: Term, columns: slice, addend: Sequence[Word]) -> None:
    if term.in_flag:
        total[columns], term.flag = m.chain(total[columns], addend, term.flag, subtract=term.digit < 0)
        return
    for column in range(columns.start, columns.stop):
        if term.word == 0:
            break
        if column == len(total) - 1:
            total[column], term.word = m.add_small(term.word, total[column]), 0
        else:
            total[column], term.word = m.multiply_row([total[column]], 0, [0], term.word)
