"""x86-64 registers, and their roles in the System V calling convention."""

from limbsmith.generator.ir import Register

RAX, RBX, RCX, RDX = (Register(f"r{letter}x") for letter in "abcd")
RSI, RDI, RBP, RSP = map(Register, ("rsi", "rdi", "rbp", "rsp"))
R = {number: Register(f"r{number}") for number in range(8, 16)}
ARGUMENTS = (RDI, RSI, RDX, RCX)
CALLEE_SAVED = (RBX, RBP, R[12], R[13], R[14], R[15])


def low_half(register: Register) -> Register:
    """Writing it clears the upper 32 bits."""
    name = register.name
    return Register(name + "d" if name[1].isdigit() else "e" + name[1:])
