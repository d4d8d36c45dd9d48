"""Requests to models, each one metered."""
