"""The inputs and targets of `benchmarks.fuzz`."""
