"""Proves what a data-flow graph computes. docs/verification.md describes the method."""
