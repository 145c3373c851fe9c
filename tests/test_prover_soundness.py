"""The prover against exhaustive testing, on mutated programs whose words are two bits wide."""

import itertools
import random

import pytest

from limbsmith.generator.algorithms import karatsuba, modular, montgomery, schoolbook
from limbsmith.generator.builder import Builder
from limbsmith.generator.ir import Carry
from limbsmith.targets import contract as contracts
from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.graph import Graph, Wire
from limbsmith.verify.lifter import Lifted
from limbsmith.verify.prover.algebra import AlgebraicProof

BITS = 2


class TinyBuilder(Builder):
    """Records (operation, operands, results)."""

    limb_bits = BITS

    def __init__(self):
        super().__init__()
        self.steps = []

    def record(self, operation, operands, high):
        self.steps.append((operation, operands, (self.fresh(), high)))
        return self.steps[-1][2]

    def add_word(self, x, y, carry, subtract=False):
        return self.record("sub" if subtract else "add", (x, y, carry or 0), Carry(subtract))

    def borrow_mask(self, borrow):
        return self.add_word(0, 0, borrow, subtract=True)[0]

    def logic(self, operation, x, y):
        return self.record(operation, (x, y), None)[0]

    def multiply_low(self, x, y):
        return self.record("mac", (x, y, 0, 0), self.fresh())[0]

    def multiply_row(self, accumulator, x, ys, addend=0):
        row = []
        for partial, y in zip(accumulator, ys, strict=True):
            low, addend = self.record("mac", (x, y, partial, addend), self.fresh())
            row.append(low)
        return [*row, addend]


TinyBuilder.__abstractmethods__ = frozenset()


def on_integers(operation, x, y, *rest):
    if operation in ("and", "xor"):
        return x & y if operation == "and" else x ^ y, None
    high, low = divmod(
        {"add": x + y + sum(rest), "sub": x - y - sum(rest), "mac": x * y + sum(rest)}[operation], 1 << BITS
    )
    return low, abs(high)


def on_graph(graph, operation, x, y, *rest):
    if operation in ("and", "xor"):
        return graph.logic(operation, x, y, BITS), None
    if operation == "mac":
        return graph.split([(1, x, y), *((1, each) for each in rest)], BITS)
    return (graph.add if operation == "add" else graph.subtract)(x, y, *rest, BITS)


def interpret(steps, values, outputs, perform):
    for operation, operands, results in steps:
        values.update(zip(results, perform(operation, *(values.get(each, each) for each in operands)), strict=True))
    return [values.get(word, word) for word in outputs]


def is_right(contract, steps, a, b, out):
    for x, y in itertools.product(range(contract.input_bound), repeat=2):
        limbs = {word: number >> BITS * i & 3 for words, number in ((a, x), (b, y)) for i, word in enumerate(words)}
        found = sum(word << BITS * i for i, word in enumerate(interpret(steps, limbs, out, on_integers)))
        if found != contract.expected({"a": x, "b": y})[0]:
            return False
    return True


def is_proved(contract, steps, a, b, out):
    graph, wires = Graph(), {word: Wire(BITS) for word in (*a, *b)}
    inputs = {"a": [wires[word] for word in a], "b": [wires[word] for word in b]}
    output = interpret(steps, wires, out, lambda *step: on_graph(graph, *step))
    proof = AlgebraicProof(contract, Lifted(graph, inputs, output, [], 16))
    try:
        proof.prove_value()
        proof.prove_range()
    except NotProvedError:
        return False
    return True


def mutant(steps, inputs, rng):
    index = rng.randrange(len(steps))
    operation, operands, results = steps[index]
    which = rng.randrange(len(operands) + 1)
    if which == len(operands):
        operation = {"add": "sub", "sub": "add", "and": "xor", "xor": "and"}.get(operation, operation)
    else:
        earlier = [*inputs, *(result for step in steps[:index] for result in step[2] if result)]
        is_carry = which == 2 and operation != "mac"
        choices = [each for each in earlier if isinstance(each, Carry) == is_carry][-4:]
        operands = (*operands[:which], rng.choice([0, 1 if is_carry else 3, *choices]), *operands[which + 1 :])
    return [*steps[:index], (operation, operands, results), *steps[index + 1 :]]


def product(m, a, b, depth):
    return karatsuba.multiply(m, a, b, depth, lambda x, y, addend: schoolbook.multiply(m, x, y, 2, addend))


PROGRAMS = {
    "schoolbook": ("mul", 3, 0, lambda m, a, b: product(m, a, b, 0)),
    "karatsuba": ("mul", 2, 0, lambda m, a, b: product(m, a, b, 1)),
    "uneven-karatsuba": ("mul", 3, 0, lambda m, a, b: product(m, a, b, 2)),
    "montgomery": ("modmul", 3, 53, lambda m, a, b: montgomery.reduce(m, product(m, a, b, 0), 53, 2)),
    "short-montgomery": ("modmul", 3, 23, lambda m, a, b: montgomery.reduce(m, product(m, a, b, 0), 23, 3)),
    "modadd": ("modadd", 3, 59, lambda m, a, b: modular.add(m, a, b, 59)),
    "even-modadd": ("modadd", 3, 24, lambda m, a, b: modular.add(m, a, b, 24)),
    "modsub": ("modsub", 3, 37, lambda m, a, b: modular.subtract(m, a, b, 37)),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_no_wrong_mutant_is_proved(monkeypatch, name):
    monkeypatch.setattr(contracts, "MIN_BITS", 1)
    operation, limbs, modulus, write = PROGRAMS[name]
    contract = contracts.Contract("k", operation, BITS * limbs, BITS, modulus, BITS * limbs * (operation == "modmul"))
    m = TinyBuilder()
    a, b = ([m.fresh() for _ in range(limbs)] for _ in "ab")
    out = write(m, a, b)
    assert is_right(contract, m.steps, a, b, out)
    assert is_proved(contract, m.steps, a, b, out)

    rng = random.Random(name)
    mutants = dict.fromkeys(tuple(mutant(m.steps, [*a, *b], rng)) for _ in range(400))
    proved = [steps for steps in mutants if list(steps) != m.steps and is_proved(contract, steps, a, b, out)]
    assert len(proved) < len(mutants) / 2
    assert all(is_right(contract, steps, a, b, out) for steps in proved)
