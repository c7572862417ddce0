"""Measurements of the service. Run each from the project's root, as `python -m benchmarks.NAME`."""
