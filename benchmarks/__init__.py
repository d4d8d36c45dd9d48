"""Measurements of council on scripted models. Run `python -m benchmarks` from the repository's root."""
