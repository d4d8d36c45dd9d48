"""What is kept of `--setup` commands, so that later ones are quicker or need not run."""
