"""Decides what a library is made of: its kernels, constants and tables, within a budget."""
