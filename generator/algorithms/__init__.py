"""Arithmetic written once against the builder, one method a module."""
