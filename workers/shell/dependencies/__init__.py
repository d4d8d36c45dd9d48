"""What a command needs from outside its worktree: dependencies, toolchains and downloads."""
