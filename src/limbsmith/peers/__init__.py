"""Times Limbsmith beside other libraries on this machine. They are used for benchmarks only."""
