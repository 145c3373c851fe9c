"""AVR registers, and their roles in avr-gcc's calling convention."""

from limbsmith.generator.ir import Register

R = [Register(f"r{number}") for number in range(32)]
NUMBER = {register: number for number, register in enumerate(R)}
X, Y, Z = R[26], R[28], R[30]
PRODUCT_LOW, PRODUCT_HIGH = R[0], R[1]
UPPER = tuple(R[16:])
CALLEE_SAVED = (*R[2:18], R[28], R[29])
# Stands for whichever register the routine keeps at zero.
ZERO = Register("zero")


def high(pair: Register) -> Register:
    return R[NUMBER[pair] + 1]


def argument(position: int) -> Register:
    """The low register of a 16-bit argument."""
    return R[24 - 2 * position]
