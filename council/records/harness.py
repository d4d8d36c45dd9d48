"""How a member names an outside agent: `HARNESS:MODEL`."""

import re

from council.records.models import THINKING_LEVELS

HARNESS_NAME = r"[A-Za-z][A-Za-z0-9_-]{0,31}"
UNMETERED = "_login"
"""Stands where a provider would, in queues and in what workers advertise."""


def split_harness(text: str) -> tuple[str | None, str]:
    """A model's own colons come after its slash, and an alias's only before an effort."""
    head, _, rest = text.strip().partition(":")
    if rest and rest not in THINKING_LEVELS and re.fullmatch(HARNESS_NAME, head):
        return head.lower(), rest
    return None, text


def join_harness(harness: str | None, model: str) -> str:
    return f"{harness}:{model}" if harness else model
