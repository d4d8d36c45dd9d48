"""For a model that cannot call tools: it is shown files, and replies with files."""
