"""What `council doctor` looks at."""
