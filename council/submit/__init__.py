"""From what a user asks for to a job that is ready to start. `job.py` has the steps in order."""
