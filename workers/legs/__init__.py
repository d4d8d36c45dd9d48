"""Running one attempt of one leg."""
