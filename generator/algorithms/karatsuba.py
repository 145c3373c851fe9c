"""Branch-free subtractive Karatsuba.

With B = W^k, L = a0 * b0, H = a1 * b1 and M = (a0 - a1) * (b1 - b0):

    a * b = L + B * (L + H + M) + B^2 * H = (1 + B) * (L0 + B * U) + B * M,   where U = H + L1.

The high half is the longer one, so U fits the length of H. The result fits too, so every carry out of its top word may
be dropped.

Results are streams, whose last additions are emitted as their words are taken. The additions of one level then run
side by side with those of the level below, and each word is used while it is still in a register.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, tee

from limbsmith.generator.builder import Builder
from limbsmith.generator.ir import Word

Multiply = Callable[[Sequence[Word], Sequence[Word], Sequence[Word]], Iterable[Word]]
Square = Callable[[Sequence[Word]], Iterable[Word]]
# When to make the low product, the gaps, the middle product and the high product. The last product is streamed.
_ORDERS = ("GMLH", "LGHM", "LGMH", "LHGM", "GLHM", "GLMH")


def plan(m: Builder, limbs: int) -> tuple[str, int]:
    """The order of the steps, and how many words each addition takes in turn."""
    order = _ORDERS[m.schedule.choose(f"order{limbs}", *((1, 0) if limbs <= 12 else (0, 1)), 2, 3, 4, 5)]
    return order, m.schedule.choose(f"group{limbs}", 8, 2, 3, 4, 5, 6, 10, 12, 16, 0) or 2 * limbs


def multiply(
    m: Builder, a: Sequence[Word], b: Sequence[Word], depth: int, leaf: Multiply, addend: Sequence[Word] = ()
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
            a_gap, a_sign = _distance(m, a[:k], a[k:])
            b_gap, b_sign = _distance(m, b[k:], b[:k])
            negative = m.logic("xor", a_sign, b_sign)
        elif step == "M":
            middle = _finished(multiply(m, a_gap, b_gap, depth - 1, leaf), order[-1] != step)
        else:
            upper = _finished(multiply(m, a[k:], b[k:], depth - 1, leaf, low[k:]), order[-1] != step)
            total = _finished(_spread(m, low[:k], upper, group), order[-1] != step and _spreads_early(m, len(a)))

    total = add(m, total, middle, group, negative=negative)
    return add(m, chain(low[:k], total), addend, group) if addend else chain(low[:k], total)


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
            gap, _ = _distance(m, a[:k], a[k:])
        elif step == "M":
            middle = _finished(square(m, gap, depth - 1, leaf), order[-1] != step)
        else:
            upper = add(m, _finished(square(m, a[k:], depth - 1, leaf), order[-1] != step), low[k:], group)
            total = _finished(_spread(m, low[:k], upper, group), order[-1] != step and _spreads_early(m, len(a)))
    return chain(low[:k], add(m, total, middle, group, subtract=True))


def _spreads_early(m: Builder, limbs: int) -> bool:
    return m.schedule.choose(f"spread-early{limbs}", 0, 1) == 1


def _finished(words: Iterable[Word], now: bool) -> Iterable[Word]:
    return list(words) if now else words


def _spread(m: Builder, low: Sequence[Word], upper: Iterable[Word], group: int) -> Iterator[Word]:
    """(1 + B) * (low + B * upper) / B, less any carry out of the top."""
    shifted, plain = tee(upper)
    return add(m, chain(low, shifted), plain, group)


def add(
    m: Builder, xs: Iterable[Word], ys: Iterable[Word], group: int, subtract: bool = False, negative: Word = 0
) -> Iterator[Word]:
    """A stream as long as xs. Between groups the flag is free for other chains.

    Where the mask `negative` is set, ys is negated: flipped, sign-extended, and given a first carry.
    """
    left, right = iter(xs), iter(ys)
    carry, started = None, False
    while part := list(islice(left, group)):
        taken = list(islice(right, len(part)))
        addends: Iterable[Word] = taken
        if negative != 0:
            addends = chain((m.logic("xor", word, negative) for word in taken), [negative] * (len(part) - len(taken)))
            if not started:
                addends = addends if m.logic_keeps_carry else list(addends)
                carry, started = m.add_word(negative, negative, None)[1], True
        words, carry = m.chain(part, addends, carry, subtract)
        yield from words


def _distance(m: Builder, x: Sequence[Word], y: Sequence[Word]) -> tuple[list[Word], Word]:
    """|x - y|, and all ones if x < y."""
    length = max(len(x), len(y))
    difference, sign = m.subtract_to_mask([*x, *[0] * (length - len(x))], y)
    distance: list[Word] = []
    borrow = None
    flipped: Iterable[Word] = (m.logic("xor", word, sign) for word in difference)
    for word in flipped if m.logic_keeps_carry else list(flipped):
        word, borrow = m.add_word(word, sign, borrow, subtract=True)
        distance.append(word)
    return distance, sign
