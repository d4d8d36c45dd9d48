"""What is stored and passed between producers and workers."""
