"""`limbsmith key`: from a key file to C constants."""
