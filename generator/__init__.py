"""Turns a contract and parameters into assembly: algorithms, then passes, then one back end per ISA."""
