"""Benchmarks. Each public module has a `run(folder)` that yields its figures."""
