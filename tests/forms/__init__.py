"""Holds the verifier's meaning of each instruction against an emulator.

A form is a few instructions, separated by semicolons, that end by falling through. To add one, yield it from a function
in avr.py, thumb.py or x86.py. Every lifter and cipher machine of that core must then refuse it, or agree with the
emulator on all that it claims to know. Each file says which registers hold addresses; the others hold data.
"""
