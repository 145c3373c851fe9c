"""Takes one entry from a table. Every entry is read, in a fixed order, so neither time nor cache shows the index."""

from limbsmith.generator.backend import Backend, Function
from limbsmith.generator.ir import Buffer, Register, Slot, Word
from limbsmith.generator.isa.c.builder import LOW
from limbsmith.generator.kernel import Kernel, backend_for, can_roll
from limbsmith.generator.loops import Loops
from limbsmith.generator.parameters import Parameters
from limbsmith.generator.rolled import loops_for
from limbsmith.targets.errors import BadInputError
from limbsmith.targets.lookup import INDEX, LookupContract
from limbsmith.targets.target import Target

# Portable C gathers longer entries a limb at a time, since compilers take minutes over so many live totals.
_LONG_ENTRY_BITS = 2048


def lookup_kernel(symbol: str, entries: int, limbs: int, target: Target, limb_bits: int | None = None) -> Kernel:
    """`void symbol(limb *out, const limb *a, unsigned index)`. Only portable C has a choice of `limb_bits`."""
    limb_bits = limb_bits or target.limb_bits
    if limb_bits not in ([target.limb_bits] if can_roll(target) else target.core.limb_sizes):
        raise BadInputError(f"A lookup on {target.name} cannot have limbs of {limb_bits} bits.")
    contract = LookupContract(symbol, "lookup", limbs * limb_bits, limb_bits, entries=entries)
    backend = backend_for(target)
    if can_roll(target):
        function = _rolled(loops_for(contract, target).for_lookup(limbs), contract)
    else:
        function = _portable(backend, contract)
    return Kernel(contract, Parameters(limb_bits=limb_bits), backend, function)


def _rolled(loops: Loops, contract: LookupContract) -> Function:
    """One pass down the table gathers as many limbs of the entry as fit the registers.

    The index counts down with each entry, and borrows only at the one that it names.
    """
    m, words = loops.m, contract.limbs // loops.word_limbs
    out, column = loops.array_argument(0), loops.array_argument(1)
    remaining = loops.variable(loops.small_argument(2))

    def one_pass(width: int) -> None:
        totals, cursor = loops.zeros(width), loops.variable(column)

        def some_entries(count: int) -> None:
            for entry in range(count):
                fewer, wanted = m.add_word(remaining, 1, None, subtract=True)
                loops.assign(remaining, fewer)
                loops.gather(totals, cursor, entry * words, wanted)
            loops.advance(cursor, count * words)

        loops.in_strips(contract.entries, loops.gathered_entries, some_entries)
        # `out` may be waiting in the frame, so it is fetched once for all these words.
        place = loops.variable(out)
        for total in totals:
            loops.write(place, total)
        if width < words:
            loops.assign(out, place)
            loops.advance(column, width)
            loops.assign(remaining, m.add_word(remaining, contract.entries & m.ones, None)[0])

    loops.in_strips(words, _pass_width(words, loops.gathered_words), one_pass)
    return loops.finish()


def _pass_width(words: int, widest: int) -> int:
    """A width that divides the entry needs no code for a shorter pass, which is worth being a little narrower."""
    return next((width for width in range(widest, 2 * widest // 3, -1) if words % width == 0), min(widest, words))


def _portable(backend: Backend, contract: LookupContract) -> Function:
    m = backend.new_builder(contract)
    out, table = Buffer("out", contract.limbs, 0, is_output=True), Buffer("a", contract.arrays["a"], 1)
    m.emit(LOW, Slot(writes=(index := m.fresh())), Register(INDEX))
    masks: dict[int, Word] = {}
    width = contract.limbs if contract.bits < _LONG_ENTRY_BITS else 1
    for start in range(0, contract.limbs, width):
        totals: list[Word] = []
        for entry in range(contract.entries):
            if entry not in masks:
                _, masks[entry] = m.subtract_to_mask([m.logic("xor", index, entry) if entry else index], [1])
            words = m.masked(m.load(table, entry * contract.limbs + start, width), masks[entry])
            totals = [m.logic("or", *pair) for pair in zip(totals, words, strict=True)] if totals else list(words)
        m.store(out, totals, start)
    return backend.finish(m, [out, table])
