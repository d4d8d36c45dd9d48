"""Building a suite from the commits of a repository."""
