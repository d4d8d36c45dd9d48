"""One worker as several processes, so that it is not held to one interpreter lock."""
