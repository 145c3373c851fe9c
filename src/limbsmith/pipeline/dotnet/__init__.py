"""The library for .NET and Mono."""
