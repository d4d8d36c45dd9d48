"""The chain of models that a name stands for, and which of them a leg starts on."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from council.config.aliases import expand
from council.config.schema import Settings
from council.records.models import ModelName
from council.records.result import Skip


class Pick(NamedTuple):
    """The model that was picked from a chain, and those that were passed over."""

    model: str | None
    skipped: tuple[Skip, ...] = ()


def just_failed(failure: str) -> str:
    return f"it has just failed ({failure})"


def pick(chain: Sequence[str], why_barred: Callable[[str], str | None], unhealthy: Mapping[str, str]) -> Pick:
    """The first that is healthy and not barred. Ill health is only a guess, so it never leaves none."""
    barred = {model: reason for model in chain if (reason := why_barred(model))}
    usable = [model for model in chain if model not in barred]
    chosen = next((model for model in usable if model not in unhealthy), usable[0] if usable else None)
    passed = chain[: chain.index(chosen)] if chosen else chain
    skips = (Skip(model=model, reason=barred.get(model) or just_failed(unhealthy[model])) for model in passed)
    return Pick(chosen, tuple(skips))


def chain_of(name: str, settings: Settings) -> tuple[str, ...]:
    return tuple(map(anchored, expand(name, settings.aliases)))


def anchored(model: str) -> str:
    """A local model's folder as a worker that starts elsewhere will find it."""
    name = ModelName.parse(model)
    if name.provider == "local" and os.path.exists(path := os.path.expanduser(name.name)):  # noqa: PTH110, PTH111
        return str(ModelName("local", str(Path(path).resolve()), name.thinking))
    return str(name)
