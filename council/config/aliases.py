"""Short names for a model, or for a chain of them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from council.config.reading.files import MAX_DEPTH
from council.errors import CouncilError, unknown
from council.records.models import THINKING_LEVELS, ModelName

MAX_CHAIN = 32
ALIAS = r"[A-Za-z][A-Za-z0-9_.-]{0,63}"
_REFERENCE = re.compile(rf"({ALIAS})(?::({'|'.join(THINKING_LEVELS)}))?")

Aliases = Mapping[str, Sequence[str]]


def model_or_alias(text: str) -> str:
    """The name in its one spelling. Whether an alias exists is known only once all files are read."""
    return text.strip() if _REFERENCE.fullmatch(text.strip()) else str(ModelName.parse(text))


def is_alias(name: str, aliases: Aliases) -> bool:
    reference = _REFERENCE.fullmatch(name.strip())
    return reference is not None and reference[1] in aliases


def expand(name: str, aliases: Aliases) -> tuple[str, ...]:
    """The models that a model's or an alias's name stands for, in order and each once."""
    expanded: dict[str, list[ModelName]] = {}

    def models_of(name: str, within: tuple[str, ...]) -> list[ModelName]:
        if not (reference := _REFERENCE.fullmatch(name.strip())):
            return [ModelName.parse(name)]
        alias, level = reference.groups()
        if alias not in expanded:
            _check(alias, within, aliases)
            models = (model for entry in aliases[alias] for model in models_of(entry, (*within, alias)))
            expanded[alias] = list(dict.fromkeys(models))
        if len(expanded[alias]) > MAX_CHAIN:
            raise CouncilError(f"The alias {alias} is over the limit of {MAX_CHAIN} models. Shorten it.")
        return [replace(model, thinking=level or model.thinking) for model in expanded[alias]]

    return tuple(dict.fromkeys(map(str, models_of(name, ()))))


def _check(alias: str, within: tuple[str, ...], aliases: Aliases) -> None:
    if alias in within:
        loop = " -> ".join((*within[within.index(alias) :], alias))
        raise CouncilError(f"The alias {alias} leads back to itself: {loop}. Put a model in place of one.")
    if len(within) >= MAX_DEPTH:
        raise CouncilError(f"The alias {within[0]} is nested more than {MAX_DEPTH} deep. Flatten it.")
    if alias not in aliases:
        among = f" It is also an {unknown('alias', alias, aliases)}" if aliases else ""
        raise CouncilError(
            f"{alias!r} is not a model. Write provider/name, such as anthropic/claude-sonnet-4-5.{among}"
        )
