"""Data that the generator and the verifier share: chips, curves and kernel contracts."""
