"""Tests a C# library through its public classes, on each runtime that is installed."""
