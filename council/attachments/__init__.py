"""Turning the files that a user attaches into what a job stores."""
