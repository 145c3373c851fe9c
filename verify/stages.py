"""Splits a fused kernel at the reduced values inside it, so that each stage is as easy to prove as an ordinary kernel.

A few runs on numbers show which wires hold the value of a subexpression. That is only a guess. One stage proves it,
and the next takes those wires for fresh operands, so a wrong guess can only make the proof fail.
"""

import ast
import dataclasses
import math
import random
from collections.abc import Iterator, Mapping, Sequence

from limbsmith.targets.expressions import OPERANDS, in_operands, is_linear, names_in, parse
from limbsmith.targets.fused import FusedContract
from limbsmith.verify.graph import LOGIC, Graph, Node, Wire, live_nodes
from limbsmith.verify.lifter import Lifted

_RUNS = 16
Stage = tuple[FusedContract, Lifted]


def stages(contract: FusedContract, lifted: Lifted) -> list[Stage]:
    """Together they imply the contract."""
    trees = parse(contract.expression)
    if len(trees) > 1 or not any(_inner_operations(trees[0])):
        return [(contract, lifted)]
    try:
        return _Splitter(contract, lifted).split(trees[0])
    except _EntangledError:
        return [(contract, lifted)]


class _EntangledError(Exception):
    """A stage cannot be stated in its own operands."""


def _inner_operations(tree: ast.expr) -> Iterator[ast.expr]:
    return (node for node in ast.walk(tree) if isinstance(node, ast.BinOp) and node is not tree)


class _Splitter:
    def __init__(self, contract: FusedContract, lifted: Lifted) -> None:
        self._contract, self._lifted = contract, lifted
        self._operands = dict(lifted.inputs)
        self._stages: list[Stage] = []
        rng = random.Random(0)
        self._samples = [{name: rng.randrange(contract.input_bound) for name in lifted.inputs} for _ in range(_RUNS)]
        runs = [self._run(sample) for sample in self._samples]
        # Of wires that always agree, the last is the one after any correction.
        self._wire_with = {tuple(run[wire] for run in runs): wire for wire in runs[0]}

    def split(self, tree: ast.expr) -> list[Stage]:
        last = self._stage(self._with_cuts(tree), self._lifted.output, self._contract.output_multiple)
        return [*self._stages, last]

    def _with_cuts(self, tree: ast.expr) -> ast.expr:
        if not isinstance(tree, ast.BinOp):
            return tree
        return ast.BinOp(self._cut(tree.left), tree.op, self._cut(tree.right))

    def _cut(self, tree: ast.expr) -> ast.expr:
        """A new operand in its place, if some wires hold its value."""
        if not isinstance(tree, ast.BinOp) or not names_in(ast.unparse(tree)):
            return tree
        tree, contract = self._with_cuts(tree), self._contract
        part, names = self._part(tree, 1)
        operands = list(zip(OPERANDS, names, strict=False))
        values = [part.nearest_right({operand: each[name] for operand, name in operands}, 0) for each in self._samples]
        limbs = zip(*(self._limbs(value) for value in values), strict=True)
        wires = [wire for limb in limbs if (wire := self._wire_with.get(limb)) and wire.bits <= contract.limb_bits]
        given = {wire for operand in self._operands.values() for wire in operand}
        if len(set(wires) - given) < contract.limbs:
            return tree
        self._stages.append(self._stage(tree, wires, 1))
        self._operands[name := f"stage{len(self._stages)}"] = wires
        for sample, value in zip(self._samples, values, strict=True):
            sample[name] = value
        return ast.Name(name)

    def _part(self, tree: ast.expr, output_multiple: int) -> tuple[FusedContract, list[str]]:
        """The contract of a subexpression, and what its a, b and c stand for."""
        text = ast.unparse(tree).replace(" ** ", "^")
        names = names_in(text)
        if len(names) > len(OPERANDS):
            raise _EntangledError
        expression = in_operands(text)
        r_bits = 0 if is_linear(expression) else self._contract.r_bits
        part = dataclasses.replace(
            self._contract, expression=expression, r_bits=r_bits, output_multiple=output_multiple
        )
        return part, names

    def _stage(self, tree: ast.expr, output: Sequence[int | Wire], output_multiple: int) -> Stage:
        part, names = self._part(tree, output_multiple)
        inputs = {operand: self._operands[name] for operand, name in zip(OPERANDS, names, strict=False)}
        known = {wire for operand in inputs.values() for wire in operand}
        later = [node for node in self._lifted.graph.nodes if known.isdisjoint(_results(node))]
        nodes, read = live_nodes(later, (word for word in output if isinstance(word, Wire)))
        if not read <= known.union(*map(_results, nodes)):
            raise _EntangledError
        return part, dataclasses.replace(self._lifted, graph=Graph(nodes), inputs=inputs, output=list(output))

    def _limbs(self, value: int) -> list[int]:
        bits = self._contract.limb_bits
        return [value >> bits * index & (1 << bits) - 1 for index in range(self._contract.limbs)]

    def _run(self, sample: Mapping[str, int]) -> dict[Wire, int]:
        values = {
            wire: limb
            for name, wires in self._lifted.inputs.items()
            for wire, limb in zip(wires, self._limbs(sample[name]), strict=True)
        }
        for node in self._lifted.graph.nodes:
            terms = [math.prod((values.get(wire, 0) for wire in wires), start=scale) for scale, wires in node.terms]
            total = LOGIC[node.operation](*terms) if node.operation in LOGIC else sum(terms)
            if node.high:
                values[node.high] = node.high_sign * (total >> node.low.bits)
            values[node.low] = total % (1 << node.low.bits)
        return values


def _results(node: Node) -> list[Wire]:
    return [node.low, *filter(None, [node.high]), *node.limbs]
