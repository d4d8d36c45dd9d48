"""From the thinking level that was asked for to one that a model has."""

from collections.abc import Collection

from council.records.models import THINKING_LEVELS


def nearest(wanted: str, levels: Collection[str]) -> str:
    """Of two equally near, the cheaper. Whoever asks for any thinking gets some, if the model has any."""
    rank = THINKING_LEVELS.index
    choices = [level for level in levels if wanted == "off" or level != "off"] or ["off"]
    return min(choices, key=lambda level: (abs(rank(level) - rank(wanted)), rank(level)))
