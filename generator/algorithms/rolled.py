"""Arithmetic in loops, a limb at a time. Arrays come as cursors at their first limbs, and each has `count` limbs."""

from collections.abc import Callable

from limbsmith.generator.algorithms import basic
from limbsmith.generator.ir import Value, Word
from limbsmith.generator.loops import Loops, RunningCarry


def _chain(loops: Loops, count: int, out: Value, x: Callable[[], Word], y: Value, subtract: bool) -> RunningCarry:
    carry = RunningCarry(loops, subtract)
    loops.repeat(count, lambda: loops.write(out, carry.step(x(), loops.read(y))))
    return carry


def add_or_subtract(loops: Loops, count: int, out: Value, a: Value, b: Value, subtract: bool) -> Word:
    """Returns 1 for a carry, all ones for a borrow, and otherwise zero."""
    return _chain(loops, count, out, lambda: loops.read(a), b, subtract).result()


def select(loops: Loops, count: int, out: Value, a: Value, b: Value, pick_b: Word) -> None:
    loops.repeat(count, lambda: loops.write(out, *basic.select(loops.m, [loops.read(a)], [loops.read(b)], pick_b)))


def _add_back(loops: Loops, count: int, out: Value, modulus: Value, negative: Word) -> None:
    """Bring a value in [-N, N) into [0, N). `out` stands just past it, and `negative` is its sign, as a mask."""
    m = loops.m
    m.comment("Add N back if that went below zero")
    mask = loops.variable(negative)
    loops.advance(out, -count)
    carry = RunningCarry(loops, subtract=False, parked=not m.logic_keeps_carry)
    loops.repeat(
        count, lambda: loops.write(out, carry.step(m.logic("and", loops.read(modulus), mask), loops.peek(out)))
    )


def _reduce_once(loops: Loops, count: int, out: Value, value: Callable[[], Word], top: Word, modulus: Value) -> None:
    """Bring a value below 2N into [0, N). `top` is its extra word, so after subtracting N that word is 0 or -1."""
    extra = loops.variable(top)
    loops.m.comment("Subtract N")
    borrow = _chain(loops, count, out, value, modulus, subtract=True).result()
    negative = loops.m.add_word(extra, borrow, None)[0]
    loops.advance(modulus, -count)
    _add_back(loops, count, out, modulus, negative)


def modular_add(loops: Loops, count: int, out: Value, a: Value, b: Value, modulus: Value) -> None:
    top = add_or_subtract(loops, count, out, a, b, subtract=False)
    loops.advance(out, -count)
    _reduce_once(loops, count, out, lambda: loops.peek(out), top, modulus)


def modular_subtract(loops: Loops, count: int, out: Value, a: Value, b: Value, modulus: Value) -> None:
    _add_back(loops, count, out, modulus, add_or_subtract(loops, count, out, a, b, subtract=True))


def _multiply_add(loops: Loops, words: list[Word], x: Word, ys: Value, carried: Value) -> list[Word]:
    """The next words of a row, words + x * ys. `carried` holds the word that passes along it."""
    *row, top = loops.m.multiply_row(words, x, [loops.read(ys) for _ in words], carried)
    loops.assign(carried, top)
    return row


def _clear(loops: Loops, count: int, cursor: Value) -> None:
    loops.repeat(count, lambda: loops.write(cursor, 0))


def multiply(loops: Loops, count: int, width: int, out: Value, a: Value, b: Value) -> None:
    """Each row adds one limb of a times b. It goes in strips of `width` limbs."""

    def row() -> None:
        x, carried = loops.variable(loops.read(a)), loops.variable(0)

        def strip(limbs: int) -> None:
            for word in _multiply_add(loops, [loops.peek(out, index) for index in range(limbs)], x, b, carried):
                loops.write(out, word)

        loops.advance(out, -count)
        loops.in_strips(count, width, strip)
        loops.write(out, carried)
        loops.advance(b, -count)

    _clear(loops, count, out)
    loops.repeat(count, row)


def montgomery_multiply(loops: Loops, count: int, width: int, out: Value, a: Value, b: Value, modulus: Value) -> None:
    """For each limb x of a, T = (T + x * b + q * N) / W, where q makes the division exact. -1/N follows N.

    T stays below 2N, so its top word is one carry. It lies one limb into the scratch array, and each word of the sum is
    written one place down, which divides by W.
    """
    m = loops.m
    total = loops.scratch(count + 1)
    _clear(loops, count + 1, total)
    top = RunningCarry(loops, subtract=False, parked=True)

    def row() -> None:
        loops.advance(total, -count - 1)
        x, ys = loops.variable(limb := loops.read(a)), loops.variable(b)
        lowest = m.add_word(m.multiply_low(loops.peek(ys), limb), loops.peek(total, 1), None)[0]
        quotient = loops.variable(m.multiply_low(lowest, loops.peek(modulus, count)))
        from_product, from_modulus = loops.zeros(2)

        def strip(limbs: int) -> None:
            words = _multiply_add(loops, [loops.peek(total, 1 + index) for index in range(limbs)], x, ys, from_product)
            for word in _multiply_add(loops, words, quotient, modulus, from_modulus):
                loops.write(total, word)

        loops.in_strips(count, width, strip)
        loops.write(total, top.step(from_product, from_modulus))
        loops.advance(modulus, -count)

    m.comment("Add a limb of a times b, and the multiple of N that clears the lowest word")
    loops.repeat(count, row)
    loops.advance(total, -count)
    # The rows may have pushed these cursors out of the registers, and new ones need not stay out.
    total, out, modulus = map(loops.variable, (total, out, modulus))
    _reduce_once(loops, count, out, lambda: loops.read(total), top.result(), modulus)
