"""A judged review of a change."""
