"""Lifts code that compilers and people wrote. Generated kernels are held to the stricter lifters that these extend."""
