"""Branch-free subtractive Karatsuba.

With B = W^k, L = a0 * b0, H = a1 * b1 and M = (a0 - a1) * (b1 - b0):

    a * b = L + B * (L + H + M) + B^2 * H = (1 + B) * (L0 + B * U) + B * M,   where U = H + L1.

The high half is the longer one, so U fits the length of H. The result fits too, so every carry out of its top word may
be dropped.

Results are streams, whose last additions are emitted as their words are taken. The additions of one level then run
side by side with those of the level below, and each word is used while it is still in a register.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, repeat, tee

from limbsmith.generator.builder import Builder
from limbsmith.generator.ir import Buffer, Carry, Word

Multiply = Callable[[Sequence[Word], Sequence[Word], Sequence[Word]], Iterable[Word]]
Square = Callable[[Sequence[Word]], Iterable[Word]]
# When to make the low product, the gaps, the middle product and the high product. The last product is streamed.
_ORDERS = ("GMLH", "LGHM", "LGMH", "LHGM", "GLHM", "GLMH")


def plan(m: Builder, limbs: int) -> tuple[str, int]:
    """The order of the steps, and how many words each addition takes in turn."""
    order = _ORDERS[m.schedule.choose(f"order{limbs}", *((1, 0) if limbs <= 12 else (0, 1)), 2, 3, 4, 5)]
    return order, m.schedule.choose(f"group{limbs}", 8, 2, 3, 4, 5, 6, 10, 12, 16, 0) or 2 * limbs


def multiply(
    m: Builder,
    a: Sequence[Word],
    b: Sequence[Word],
    depth: int,
    leaf: Multiply,
    addend: Sequence[Word] = (),
    gaps_in_place: bool = False,
) -> Iterable[Word]:
    """a * b + addend, for operands of one length and an addend that is no longer."""
    if depth == 0 or len(a) == 1:
        return leaf(a, b, addend)
    k = len(a) // 2
    order, group = plan(m, len(a))
    for step in order:
        if step == "L":
            low = list(multiply(m, a[:k], b[:k], depth - 1, leaf))
        elif step == "G":
            a_gap, a_sign = distance(m, a[:k], a[k:], gaps_in_place)
            b_gap, b_sign = distance(m, b[k:], b[:k], gaps_in_place)
            negative = m.logic("xor", a_sign, b_sign)
        elif step == "M":
            middle = _finished(multiply(m, a_gap, b_gap, depth - 1, leaf), order[-1] != step)
        else:
            upper = _finished(multiply(m, a[k:], b[k:], depth - 1, leaf, low[k:]), order[-1] != step)
            spread = _Spread(m, len(a), low[:k], upper, order[-1] != step)
    total = chain(low[:k], spread.plus(middle, negative))
    return add(m, total, addend, group) if addend else total


def square(m: Builder, a: Sequence[Word], depth: int, leaf: Square) -> Iterable[Word]:
    """The same with M = -(a0 - a1)^2, which needs no sign."""
    if depth == 0 or len(a) == 1:
        return leaf(a)
    k = len(a) // 2
    order, group = plan(m, len(a))
    for step in order:
        if step == "L":
            low = list(square(m, a[:k], depth - 1, leaf))
        elif step == "G":
            gap, _ = distance(m, a[:k], a[k:])
        elif step == "M":
            middle = _finished(square(m, gap, depth - 1, leaf), order[-1] != step)
        else:
            upper = add(m, _finished(square(m, a[k:], depth - 1, leaf), order[-1] != step), low[k:], group)
            spread = _Spread(m, len(a), low[:k], upper, order[-1] != step)
    return chain(low[:k], spread.minus(middle))


def add(m: Builder, xs: Iterable[Word], ys: Iterable[Word], group: int) -> Iterator[Word]:
    return _Chain(m, group).words(xs, ys)


def _finished(words: Iterable[Word], now: bool) -> Iterable[Word]:
    return list(words) if now else words


@dataclass
class _Chain:
    """One carry chain, emitted a group of words at a time. Between groups the flag is free for other chains."""

    m: Builder
    group: int
    subtract: bool = False
    carry: Carry | None = None

    def words(self, xs: Iterable[Word], ys: Iterable[Word], negative: Word = 0) -> Iterator[Word]:
        """A stream as long as xs. Where the mask `negative` is set, ys is flipped, extended and given a carry."""
        m, left, right = self.m, iter(xs), iter(ys)
        first = True
        while part := list(islice(left, self.group)):
            taken = list(islice(right, len(part)))
            addends: Iterable[Word] = taken
            if negative != 0:
                flipped = chain(
                    (m.logic("xor", word, negative) for word in taken), [negative] * (len(part) - len(taken))
                )
                addends = _finished(flipped, not m.logic_keeps_carry)
                if first:
                    self.carry, first = m.add_word(negative, negative, None)[1], False
            words, self.carry = m.chain(part, addends, self.carry, self.subtract)
            yield from words


class _Spread:
    """(1 + B) * (L0 + B * U) / B, waiting for M.

    Its top k words are U's, plus a carry. M's chain must cross them too, and can take that carry along.
    """

    def __init__(self, m: Builder, limbs: int, low: Sequence[Word], upper: Iterable[Word], m_is_last: bool) -> None:
        self._m, (_, self._group) = m, plan(m, limbs)
        self._merges = m.schedule.choose(f"merge-carries{limbs}", *((1, 0) if limbs >= 32 else (0, 1)))
        early = m_is_last and m.schedule.choose(f"spread-early{limbs}", 0, 1) == 1
        shifted, plain = tee(upper)
        rest, self._chain = chain(low, shifted), _Chain(m, self._group)
        body = islice(rest, 2 * (limbs - len(low))) if self._merges else rest
        self._body, self._top = _finished(self._chain.words(body, plain), early), rest

    def _carry_mask(self) -> Word:
        return self._m.carry_mask(self._chain.carry) if self._merges and self._chain.carry else 0

    def minus(self, middle: Iterable[Word]) -> Iterator[Word]:
        difference = _Chain(self._m, self._group, subtract=True)
        yield from difference.words(self._body, middle)
        yield from difference.words(self._top, repeat(self._carry_mask()))

    def plus(self, middle: Iterable[Word], negative: Word) -> Iterator[Word]:
        m, total = self._m, _Chain(self._m, self._group)
        yield from total.words(self._body, middle, negative)
        lowest = extension = negative
        if (carried := self._carry_mask()) != 0:
            # The carry less the sign: -1, 0 or 1.
            lowest = m.add_word(negative, carried, None, subtract=True)[0]
            extension = m.logic("and", m.logic("xor", negative, carried), negative)
        yield from total.words(self._top, chain([lowest], repeat(extension)))


def distance(m: Builder, x: Sequence[Word], y: Sequence[Word], in_place: bool = False) -> tuple[list[Word], Word]:
    """|x - y|, and all ones if x < y. Made `in_place` it needs less stack, but may only be passed to a call."""
    length = max(len(x), len(y))
    difference, sign = m.subtract_to_mask([*x, *[0] * (length - len(x))], y)
    place = Buffer("gap", length)
    if in_place:
        m.store(place, difference)
    result: list[Word] = []
    borrow = None
    flipped: Iterable[Word] = (m.logic("xor", word, sign) for word in difference)
    for word in flipped if m.logic_keeps_carry else list(flipped):
        word, borrow = m.add_word(word, sign, borrow, subtract=True)
        result.append(word)
    if in_place:
        m.store(place, result)
    return m.load(place) if in_place else result, sign
