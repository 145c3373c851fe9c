"""One package per instruction set: its builder, registers and calling convention."""
