"""Running a job's strategy as a live coroutine."""
