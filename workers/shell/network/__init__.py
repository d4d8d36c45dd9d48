"""What a command shares with the rest of the machine: the services it may reach, and the ports it takes."""
