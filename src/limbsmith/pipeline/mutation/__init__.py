"""Checks the verifier by planting faults in generated kernels. `make mutate` runs it."""
