"""What the stored jobs have spent."""

from council.records.base import Record, Value


class Total(Value):
    """The spending of one day, model, repository or person."""

    name: str | None
    """None for jobs that have no repository, or whose person was not recorded."""
    tokens: int
    cost_usd: float
    unpriced: bool
    """Some requests have no known price, or went through a login, so the cost is only a part."""


class Spending(Record):
    """The same spending, divided in four ways. Days go newest first, and the rest by cost."""

    total: Total
    days: tuple[Total, ...]
    models: tuple[Total, ...]
    repositories: tuple[Total, ...]
    people: tuple[Total, ...]
