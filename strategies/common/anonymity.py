"""Hiding who wrote a candidate: masked names, neutral labels and a shuffled order."""

import re
from collections.abc import Callable, Iterable, Sequence
from random import Random
from typing import TypeVar

from council.records.models import ModelName

# A shorter name is more likely a word of the answer than a signature.
SHORTEST_NAME = 3

T = TypeVar("T")


def name_masker(models: Iterable[str], members: Iterable[str]) -> Callable[[str], str]:
    """A function that replaces these names, in their usual spellings, with `[masked]`."""
    names = set(members)
    for model in map(ModelName.parse, models):
        last = model.name.rpartition("/")[2]
        untagged = last.partition(":")[0]
        undated = re.sub(r"-(\d{8}|\d{4}-\d\d-\d\d|latest)$", "", untagged)
        names |= {str(model), model.plain, model.name, last, untagged, undated}
    # Models write claude-sonnet-4-5 as "Claude Sonnet 4.5".
    spellings = [
        "[-_. ]".join(map(re.escape, re.split("[-_. ]", name)))
        for name in sorted(names, key=lambda name: (-len(name), name))
        if len(name) >= SHORTEST_NAME
    ]
    pattern = re.compile(rf"(?<!\w)(?:{'|'.join(spellings)})(?!\w)", re.IGNORECASE)
    return lambda text: pattern.sub("[masked]", text)


def labels(count: int) -> list[str]:
    """A to Z, then AA, AB and so on."""

    def label(index: int) -> str:
        rest, letter = divmod(index, 26)
        return (label(rest - 1) if rest else "") + chr(ord("A") + letter)

    return [label(index) for index in range(count)]


def shuffled(items: Sequence[T], random: Random) -> list[T]:
    return random.sample(items, len(items))
