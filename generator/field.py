"""A field for a library: its point routines, the kernels under them, and the few of those that C may call."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from limbsmith.generator.field_kernels import Field
from limbsmith.generator.kernel import Kernel, backend_for
from limbsmith.generator.parameters import Parameters
from limbsmith.generator.sequence import Call, Tier, sequencer_for
from limbsmith.generator.variants import choose_steps
from limbsmith.targets.contract import MODULUS, Contract
from limbsmith.targets.errors import BadInputError, unknown
from limbsmith.targets.formula import Step
from limbsmith.targets.fused import output_multiple
from limbsmith.targets.routine import MODULUS_SLOTS, WEIERSTRASS_SLOTS, RoutineContract, find_law, is_temporary
from limbsmith.targets.target import Target

_TIERS = ("fast", "compact", "rolled")
# The runtime counts on these for scratch.
_LEAST_TEMPORARIES = ("t0", "t1")


@dataclass(frozen=True)
class FieldRequest:
    """`formulas` gives each routine's formula by the routine's name. `suffix` ends every symbol."""

    stem: str
    modulus: int
    formulas: Mapping[str, str]
    tier: Tier
    # None is the fastest. The rolled tier is always Montgomery's, with the modulus given at run time.
    form: str | None = None
    public_data: bool = False
    suffix: str = ""


@dataclass(frozen=True)
class Caller(Kernel):
    """A routine or a wrapper. `callees` are kernels in other files, once for each call."""

    callees: tuple[Contract, ...] = ()


def calls(kernel: Kernel) -> Mapping[str, int]:
    """How often it calls each kernel in another file."""
    return Counter(callee.symbol for callee in kernel.callees) if isinstance(kernel, Caller) else {}


def field_kernels(request: FieldRequest, target: Target) -> list[Kernel]:
    """Every callee comes before its callers."""
    if request.tier not in _TIERS:
        raise unknown("tier", request.tier, _TIERS)
    field = Field(
        request.stem,
        request.suffix,
        request.modulus,
        request.tier,
        request.form,
        request.public_data,
        target,
        request.formulas.values(),
    )
    steps = {name: choose_steps(formula, field) for name, formula in request.formulas.items()}
    slots = _slots(request, [step for each in steps.values() for step in each])
    bodies = {field.symbol(name): [_call(step, slots, field) for step in each] for name, each in steps.items()}
    public = field.public_kernels()
    kernels = list(field.kernels.values())
    backend, sequencer = backend_for(target), sequencer_for(target)
    parameters = Parameters(modulus_form=field.form, limb_bits=target.limb_bits)
    backend.new_builder(field.product)  # The C back end takes its types from this.
    for name, callee in public.items():
        if callee.private and (function := sequencer.wrapper(target, callee)):
            contract = field.contract(name)
            kernels.append(Caller(contract, parameters, backend, function, callees=(callee,)))
    functions = sequencer.routines(target, bodies, request.tier) if bodies else []
    last_writers = {slot: call.callee for body in bodies.values() for call in body for slot in _written(call, slots)}
    loose = tuple(slot for slot in slots if slot in last_writers and output_multiple(last_writers[slot]) > 1)
    sizes = field.product.bits, target.limb_bits, request.modulus, field.product.r_bits
    for (symbol, body), formula, function in zip(bodies.items(), request.formulas.values(), functions, strict=True):
        routine = RoutineContract(symbol, formula, *sizes, request.public_data, slots=slots, loose=loose)
        kernels.append(Caller(routine, parameters, backend, function, callees=tuple(call.callee for call in body)))
    return kernels


def _slots(request: FieldRequest, steps: Sequence[Step]) -> tuple[str, ...]:
    layouts = {find_law(formula).first_slots for formula in request.formulas.values()} or {WEIERSTRASS_SLOTS}
    if len(layouts) > 1:
        raise BadInputError("The formulas of one field must be for one kind of curve.")
    named = {slot for step in steps for slot in (*step.targets, *step.sources)} | {*_LEAST_TEMPORARIES}
    (first,) = layouts
    others = sorted(named - set(first), key=lambda slot: (not is_temporary(slot), slot))
    return *first, *others, *MODULUS_SLOTS * (request.tier == "rolled")


def _written(call: Call, slots: Sequence[str]) -> Sequence[str]:
    return slots[call.slots[0] :][: call.callee.kind.output_width]


def _call(step: Step, slots: Sequence[str], field: Field) -> Call:
    callee, sources = field.kernel_for(step)
    arguments = (step.targets[0], *sources, *[MODULUS] * callee.runtime_modulus)
    return Call(callee, tuple(map(slots.index, arguments)), str(step))
