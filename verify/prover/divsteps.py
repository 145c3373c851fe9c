"""Proves a batch of divsteps equal, step by step, to their definition on words."""

from collections.abc import Sequence

from limbsmith.targets.inversion import InversionContract
from limbsmith.verify.findings import NotProvedError
from limbsmith.verify.graph import Wire, live_nodes
from limbsmith.verify.lifter import Lifted
from limbsmith.verify.prover.divstep_model import DivstepModel
from limbsmith.verify.prover.equivalence import Equivalence
from limbsmith.verify.prover.simulation import input_values, simulate


def prove_divsteps(contract: InversionContract, lifted: Lifted, samples: Sequence[dict[str, int]]) -> None:
    model = DivstepModel(contract, lifted.inputs)
    code, _ = live_nodes(lifted.graph.nodes, (word for word in lifted.output if isinstance(word, Wire)))
    values = input_values(lifted.inputs, samples)
    simulate([*code, *model.graph.nodes], values)
    failure = NotProvedError("value", f"cannot show that {contract.equation}")
    pairs = [pair for pair in zip(lifted.output, model.output, strict=True) if pair[0] != pair[1]]
    wires = [(ours, theirs) for ours, theirs in pairs if isinstance(ours, Wire) and isinstance(theirs, Wire)]
    for index, sample in enumerate(samples):
        if len(wires) < len(pairs) or any(values[ours][index] != values[theirs][index] for ours, theirs in wires):
            failure.suspects.append(sample)
            raise failure
    equivalence = Equivalence(code, model.graph.nodes, values)
    # Once a stage is lost, the queries only grow.
    stages = ([word for word in results if isinstance(word, Wire)] for results in model.stages)
    if not (all(map(equivalence.pass_stage, stages)) and all(equivalence.are_equal(*pair) for pair in wires)):
        raise failure
