"""From members' patches to a winner, by the same rules in `compete`, `solo`, `ladder` and `tasks`."""
