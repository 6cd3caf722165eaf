"""What the tests and the benchmarks share: real programs on loopback, sample files and a simulated user."""
