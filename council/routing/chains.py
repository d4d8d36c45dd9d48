"""Which model of a chain a leg starts on."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from council.records.result import Skip


class Pick(NamedTuple):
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
