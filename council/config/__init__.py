"""Settings, provider connections and rosters, read from flags, variables and files."""
