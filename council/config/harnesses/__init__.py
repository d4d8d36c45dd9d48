"""Outside agents: how each is started, and which models it can work with."""
