"""C# for .NET and Mono, proved from its text."""
