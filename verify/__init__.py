"""Holds assembled bytes to a contract: by proof for all inputs, and by emulation. Never imports the generator."""
