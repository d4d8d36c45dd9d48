"""Measuring arms against each other on a suite of tasks with hidden checks."""
