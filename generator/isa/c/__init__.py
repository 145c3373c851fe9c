"""Portable C. Only backend.py knows the language: the builder and the variables suit any with a double-width type."""
