"""Proves block ciphers: each bit of the code's result is the same term as in the definition."""
