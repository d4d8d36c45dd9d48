"""What a model's provider does with what it is sent."""

from collections.abc import Iterable
from typing import Literal, get_args

Retention = Literal["zero-retention", "retained", "may-train", "unknown"]
RETENTIONS: tuple[Retention, ...] = get_args(Retention)
"""From the most private to the least. As a ceiling, `unknown` permits every model."""


def permits(ceiling: Retention, retention: Retention) -> bool:
    return RETENTIONS.index(retention) <= RETENTIONS.index(ceiling)


def strictest(*ceilings: Retention) -> Retention:
    return min(ceilings, key=RETENTIONS.index)


def least_private(classes: Iterable[Retention | None]) -> Retention | None:
    return max(filter(None, classes), key=RETENTIONS.index, default=None)
