"""A member at work: its loop, its tools, and the mode for models that cannot call them."""
