"""Helpers that tests, soak runs and benchmarks share."""
