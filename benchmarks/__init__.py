"""Timings beside their baselines. Each module has a `run(folder)` that yields results."""
