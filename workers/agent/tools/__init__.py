"""What a member can call."""
