"""Generate, assemble, verify and export."""
