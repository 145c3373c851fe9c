"""C# for .NET and Mono."""
