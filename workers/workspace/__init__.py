"""Private worktrees of a job's snapshot."""
