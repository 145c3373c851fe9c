"""Products modulo a large odd number, for a library: private to it, and so in whatever form is fastest."""

import dataclasses
from dataclasses import dataclass

from limbsmith.generator.kernel import Kernel, can_roll, generate, plan_kernel
from limbsmith.generator.parameters import Parameters
from limbsmith.generator.sequence import Tier
from limbsmith.targets.contract import Contract
from limbsmith.targets.target import Target


@dataclass(frozen=True)
class BigRequest:
    """`suffix` ends every symbol."""

    stem: str
    bits: int
    tier: Tier
    public_data: bool = False
    suffix: str = ""


def big_kernels(request: BigRequest, target: Target) -> list[Kernel]:
    """`STEM_modmul`, perhaps `STEM_modsqr`, and whatever they call. The two agree on their scaling and constants."""
    rolled = request.tier == "rolled" and can_roll(target)
    kernels = []
    for operation in ("modmul", "modsqr") if request.tier == "fast" else ("modmul",):
        symbol = f"{request.stem}_{operation}{request.suffix}"
        wanted = Contract(symbol, operation, request.bits, target.limb_bits, runtime_modulus=True)
        wanted = dataclasses.replace(wanted, public_data=request.public_data)
        contract, parameters = plan_kernel(wanted, target, Parameters(unroll=0 if rolled else None))
        kernels.append(generate(contract, target, parameters))
    return kernels
