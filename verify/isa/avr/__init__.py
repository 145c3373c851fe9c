"""8-bit AVR."""
