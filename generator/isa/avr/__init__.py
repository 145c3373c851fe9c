"""8-bit AVR with a hardware multiplier."""
