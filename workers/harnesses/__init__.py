"""Running an outside agent as a member."""
