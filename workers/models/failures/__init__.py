"""A request that failed: whose fault it is, what would cure it, and whether to try it again."""
