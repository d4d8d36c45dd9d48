"""Which model a leg runs on: aliases, chains, retention and effort."""
