"""Tests a built library's public functions, as a caller sees them."""
