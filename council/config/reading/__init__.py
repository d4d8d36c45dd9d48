"""Files that people write, read with their line numbers."""
