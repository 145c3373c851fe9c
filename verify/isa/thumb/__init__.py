"""Arm Thumb."""
