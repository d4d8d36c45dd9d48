"""Running commands for members and checks: the sandbox, its network, and borrowed dependencies."""
