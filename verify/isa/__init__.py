"""One package per instruction set: its decoder, lifter, cycle count and emulator."""
