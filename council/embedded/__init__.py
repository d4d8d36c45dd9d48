"""The Redis and the workers that a command brings along when it is given no fleet."""
