"""Working through a task list."""
