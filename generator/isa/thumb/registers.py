"""Thumb registers, and their roles in the Arm procedure call standard."""

from limbsmith.generator.ir import Register

R = [Register(f"r{number}") for number in range(13)]
SP, LR, PC = Register("sp"), Register("lr"), Register("pc")
ARGUMENTS = R[:4]
CALLEE_SAVED = (*R[4:12], LR)
