"""Holds a function that Limbsmith did not write to a kernel's contract."""
