"""Portable C, proved from its text and run in both byte orders."""
