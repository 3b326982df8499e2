"""Servers on loopback, for the benchmark and the tests."""
