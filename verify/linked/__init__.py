"""Confirms that a file which someone else linked holds the proved kernels and tables."""
