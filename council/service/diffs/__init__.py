"""Patches as the page draws them."""
