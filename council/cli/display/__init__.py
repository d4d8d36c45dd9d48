"""Jobs as text for people."""
