"""Generate big-number assembly for a named chip, and prove the assembled bytes correct."""
