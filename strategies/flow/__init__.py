"""The parts of a flow."""
