"""How users name a model, `provider/name[:thinking]`, and an agent on one, `HARNESS[+login]:MODEL`."""

import re
from dataclasses import dataclass

from council.errors import CouncilError

THINKING_LEVELS = ("off", "minimal", "low", "medium", "high", "xhigh", "max")

HARNESS_NAME = r"[A-Za-z][A-Za-z0-9_-]{0,31}"
LOGIN = "+login"
"""After a harness's name: the agent uses its own login, and so is unmetered."""
UNMETERED = "_login"
"""Stands where a provider would, in queues and in what workers advertise."""


@dataclass(frozen=True)
class ModelName:
    """A model's name in its parts."""

    provider: str
    name: str
    thinking: str | None = None

    @classmethod
    def parse(cls, text: str) -> "ModelName":
        provider, _, name = text.strip().partition("/")
        # Names hold colons of their own, so only a known level counts as one.
        stem, colon, level = name.rpartition(":")
        thinking = level if colon and level in THINKING_LEVELS else None
        name = stem if thinking else name
        if not re.fullmatch(r"[A-Za-z0-9][\w.-]*", provider) or not name or not name.isprintable():
            agents = f" A member or a judge may be HARNESS:provider/name or HARNESS{LOGIN}:provider/name."
            raise CouncilError(
                f"{text!r} is not a model. Write provider/name, such as anthropic/claude-sonnet-4-5 "
                f"or ollama/qwen2.5-coder:7b.{agents if ':' in provider or '+' in provider else ''}"
            )
        return cls(provider.lower(), name, thinking)

    @property
    def plain(self) -> str:
        """The name without its thinking level, by which facts, limits and prices are keyed."""
        return f"{self.provider}/{self.name}"

    def __str__(self) -> str:
        return f"{self.plain}:{self.thinking}" if self.thinking else self.plain


def split_harness(text: str) -> tuple[str | None, str]:
    """The harness that the text names, if any, and its model.

    A model's own colons come after its slash, and an alias's only before an effort.
    """
    head, _, rest = text.strip().partition(":")
    head = head.lower().removesuffix(LOGIN)
    if rest and rest not in THINKING_LEVELS and re.fullmatch(HARNESS_NAME, head):
        return head, rest
    return None, text


def is_metered(text: str) -> bool:
    """False for `HARNESS+login:MODEL`."""
    return not (split_harness(text)[0] and text.partition(":")[0].lower().endswith(LOGIN))


def join_harness(harness: str | None, model: str, *, metered: bool = True) -> str:
    return f"{harness}{'' if metered else LOGIN}:{model}" if harness else model
