"""An S-box as a circuit, by inversion in a tower of fields.

Let Y + Y^16 = 1. Any x is a + bY, with a and b in the field of 16 elements. Its norm is a^2 + ab + Y^17 b^2, in that
field too, and 1/x = (a + b + bY) / norm. That takes three small products and a small inversion. Every change of
basis falls into the sums before and after them, together with the S-box's own linear maps.

Karatsuba's method, used twice, makes a small product from nine ANDs. Their operands are linear forms in a 3 by 3 grid,
whose rows and columns each add up to zero.
"""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from limbsmith.generator.ciphers.fields import SBox, inverse, multiply, power
from limbsmith.generator.ciphers.gates import (
    AND,
    OR,
    XOR,
    Builder,
    Circuit,
    Dice,
    Operation,
    Signal,
    Span,
    Truth,
    and_not,
    truth_of,
)

_GENERATOR = power(3, 17)
SUBFIELD = (0, *(power(_GENERATOR, exponent) for exponent in range(15)))
_SIDE = range(3)
# The form in each cell is x -> trace(factor * x).
_GRID = [multiply(row, SUBFIELD[1 + 5 * column]) for row in (1, _GENERATOR, 1 ^ _GENERATOR) for column in _SIDE]
_CELLS = range(len(_GRID))
_OPERATIONS: tuple[Operation, ...] = (XOR, AND, OR, and_not)

# A signal, or a gate on two formulas.
Formula = Signal | tuple[Operation, "Formula", "Formula"]


@dataclass(frozen=True)
class Tower:
    """The free choices. The field is entered by x -> scale * x^(2^squarings), and `root` is Y."""

    root: int
    scale: int
    squarings: int
    # For the small inversion, the sums before it and the sums after it.
    seeds: tuple[int, int, int]


@functools.cache
def _traces(factor: int) -> dict[int, int]:
    products = {x: multiply(factor, x) for x in SUBFIELD}
    return {x: y ^ power(y, 2) ^ power(y, 4) ^ power(y, 8) for x, y in products.items()}


@functools.lru_cache(maxsize=256)
def _form(factor: int, elements: tuple[int, ...]) -> Truth:
    return truth_of(map(_traces(factor).__getitem__, elements))


@functools.cache
def _product_forms() -> dict[int, int]:
    """The factor of each form of a product, by the mask of the cells whose ANDs add up to it."""
    a, b = zip(*itertools.product(SUBFIELD, repeat=2), strict=True)
    span = Span(_form(factor, a) & _form(factor, b) for factor in _GRID)
    return {span.mask_of(_form(factor, tuple(map(multiply, a, b)))): factor for factor in SUBFIELD[1:]}


def _reduction(dice: Dice) -> list[int]:
    """Four masks that span a product. Each adds two cells of one chosen row to two of another, so they share sums."""
    hub, shared = dice.pick(_SIDE), dice.pick(_SIDE)
    return [mask for mask in _product_forms() if mask.bit_count() == 4 and mask >> 3 * hub + shared & 1]


def _reduced(builder: Builder, cells: Sequence[Signal], masks: Sequence[int]) -> list[Signal]:
    add = functools.cache(functools.partial(builder.gate, XOR))
    chosen = ([cells[cell] for cell in _CELLS if mask >> cell & 1] for mask in masks)
    return [add(add(*four[:2]), add(*four[2:])) for four in chosen]


def _corner(dice: Dice) -> list[int]:
    """Four cells, in two rows and two columns, which decide the others."""
    rows, columns = dice.shuffled(_SIDE)[:2], dice.shuffled(_SIDE)[:2]
    return [3 * row + column for row in rows for column in columns]


def _completed(builder: Builder, corner: Sequence[int], signals: Sequence[Signal]) -> list[Signal]:
    grid = dict(zip(corner, signals, strict=True))
    for line in [*(_CELLS[column::3] for column in _SIDE), *(_CELLS[3 * row :][:3] for row in _SIDE)]:
        if len(known := [grid[cell] for cell in line if cell in grid]) == 2:
            grid[next(cell for cell in line if cell not in grid)] = builder.gate(XOR, *known)
    return [grid[cell] for cell in _CELLS]


def _combined(first: dict[Truth, Formula], second: dict[Truth, Formula]) -> dict[Truth, Formula]:
    found: dict[Truth, Formula] = {}
    for (x, left), (y, right) in itertools.product(first.items(), second.items()):
        found[y & ~x] = and_not, right, left
        for operation in reversed(_OPERATIONS):
            found[operation(x, y)] = operation, left, right
    return found


def _shortest(builder: Builder, wanted: Sequence[Truth]) -> Sequence[Formula]:
    """The formulas of fewest gates, up to four, that give any of these from the signals there are."""
    made: dict[Truth, Formula] = {truth: signal for signal, truth in enumerate(builder.truths)}
    one = _combined(made, made)
    two = _combined(one, made)
    for level in made, one, two:
        if found := [level[truth] for truth in wanted if truth in level]:
            return found
    for long, short in (two, made), (one, one), (two, one):
        if sums := [(XOR, long[x ^ y], short[y]) for x in wanted for y in short if x ^ y in long]:
            return sums
    return []


def _built(builder: Builder, formula: Formula) -> Signal:
    if isinstance(formula, Signal):
        return formula
    return builder.gate(formula[0], _built(builder, formula[1]), _built(builder, formula[2]))


@functools.cache
def small_inversion(seed: int) -> tuple[list[int], Circuit]:
    """A reduction of the norm, and a circuit from its four forms to the grid of a multiple of the norm's inverse.

    The multiple costs nothing, since the last sums undo it. The first four outputs are a basis, and the grid follows.
    """
    dice = Dice(seed)
    masks, multiple = _reduction(dice), dice.pick(SUBFIELD[1:])
    builder = Builder(_form(_product_forms()[mask], SUBFIELD) for mask in masks)
    inverses = tuple(multiply(multiple, inverse(x)) for x in SUBFIELD)
    grid = [_form(factor, inverses) for factor in _GRID]
    basis: list[Signal] = []
    while len(basis) < 4:
        span = Span(builder.truths[signal] for signal in basis)
        if formulas := _shortest(builder, [truth for truth in grid if truth not in span]):
            basis.append(_built(builder, dice.pick(formulas)))
        else:
            builder.gate(dice.pick(_OPERATIONS), *dice.shuffled(range(len(builder.truths)))[:2])
    return masks, builder.circuit([*basis, *builder.sums(basis, grid, dice)])


@functools.lru_cache(maxsize=16)
def _halves(root: int) -> dict[int, tuple[int, int]]:
    return {a ^ multiply(b, root): (a, b) for a in SUBFIELD for b in SUBFIELD}


@functools.lru_cache(maxsize=16)
def _norm_recipes(root: int) -> list[tuple[int, Sequence[tuple[int, int]]]]:
    """Ways to get the norm's squares along with ab: a mask of cells that take OR, and two forms of b to add to cells.

    x AND NOT y is xy + x, which in every cell adds a^2. x OR y adds y as well, and so part of Y^17 b^2.
    """
    products = _product_forms()
    b = [_form(factor, SUBFIELD) for factor in _GRID]

    def effect(cell: int, source: int) -> int:
        return sum(b[source] << len(SUBFIELD) * place for place, mask in enumerate(products) if mask >> cell & 1)

    squares = tuple(multiply(power(root, 17), multiply(x, x)) for x in SUBFIELD)
    lacking = [sum(_form(factor, squares) << len(SUBFIELD) * place for place, factor in enumerate(products.values()))]
    for cell in _CELLS:
        lacking += [rest ^ effect(cell, cell) for rest in lacking]
    effects = {(cell, source): effect(cell, source) for cell in _CELLS for source in _CELLS}
    pairs = {effects[first] ^ effects[second]: (first, second) for first, second in itertools.combinations(effects, 2)}
    return [(ors, pairs[rest]) for ors, rest in enumerate(lacking) if rest in pairs]


def tower_circuit(box: SBox, tower: Tower) -> Circuit:
    """The S-box without its constants: x -> box(x + c) + box(c), where c is the byte that it inverts as zero."""
    entered = (box.before(x) ^ box.before.offset for x in range(256))
    for _ in range(tower.squarings):
        entered = (multiply(x, x) for x in entered)
    halves = zip(*(_halves(tower.root)[multiply(tower.scale, x)] for x in entered), strict=True)
    a, b = ([_form(factor, half) for factor in _GRID] for half in halves)
    builder = Builder(truth_of(x >> place for x in range(256)) for place in range(8))
    masks, inversion = small_inversion(tower.seeds[0])

    # Only a corner of each grid is kept for the last products: a sum is cheaper to repeat than to spill.
    dice = Dice(tower.seeds[1])
    ors, additions = dice.pick(_norm_recipes(tower.root))
    corners = _corner(dice), _corner(dice)
    forms = builder.sums(builder.inputs, [*a, *b], dice)
    grids = forms[: len(a)], forms[len(a) :]
    cells = [builder.gate(OR if ors >> cell & 1 else and_not, grids[0][cell], grids[1][cell]) for cell in _CELLS]
    for cell, source in additions:
        cells[cell] = builder.gate(XOR, cells[cell], grids[1][source])
    milestones = [cells[3 * row + column] for row in dice.shuffled(_SIDE) for column in dice.shuffled(_SIDE)]
    milestones += [grid[cell] for grid, corner in zip(grids, corners, strict=True) for cell in corner]
    inverted = builder.include(inversion, _reduced(builder, cells, masks))
    basis, multipliers = inverted[:4], inverted[4:]
    milestones += basis

    dice = Dice(tower.seeds[2])
    quotients: list[Signal] = []
    products: list[list[list[Signal]]] = []
    rows = dice.shuffled(_SIDE)
    interleaved, repeats = dice.pick([(True, False), (False, False), (False, True)])
    for grid, corner in dice.shuffled(zip(grids, corners, strict=True)):
        if repeats and products:
            multipliers = builder.sums(basis, [builder.truths[signal] for signal in multipliers], dice)
        operands = _completed(builder, corner, [grid[cell] for cell in corner])
        cells = [builder.gate(AND, *pair) for pair in zip(operands, multipliers, strict=True)]
        products.append([[cells[3 * row + column] for column in dice.shuffled(_SIDE)] for row in rows])
        quotients += _reduced(builder, cells, _reduction(dice))
    for group in zip(*products, strict=True) if interleaved else products:
        milestones += itertools.chain(*group)
    zero = box.before.inverted()(0)
    images = [box(x ^ zero) ^ box(zero) for x in range(256)]
    outputs = builder.sums(quotients, [truth_of(y >> place for y in images) for place in range(8)], dice)
    return builder.circuit(outputs, milestones)
