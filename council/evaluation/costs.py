"""The most that some trials could spend, for the user to see before they start."""

import math
from collections.abc import Sequence

from council.producer.producer import Draft
from council.records.base import Value
from council.records.usage import NANODOLLARS
from council.routing.prices import price_in_job, quote

_LONG_CONTEXT = 1_000_000
"""Tokens of input at which every model charges its highest rate."""


class Ceiling(Value):
    """What trials spend if each uses its whole budget."""

    trials: int
    tokens: int | None
    """None if nothing limits them."""
    cost_usd: float | None
    """With every token at its arm's highest price, and without cache reads. None if a price is unknown."""

    def __str__(self) -> str:
        trials = f"{self.trials:,} trial{'s' * (self.trials != 1)}"
        if self.tokens is None:
            return f"No token budget limits the {trials}."
        price = (
            "The cost is unknown, as a model has no price or is not metered."
            if self.cost_usd is None
            else f"At the highest price in each arm that is ${self.cost_usd:,.2f}, plus cache reads."
        )
        return f"The {trials} may spend up to {self.tokens:,} tokens. {price}"


def ceiling(drafts: Sequence[Draft], left: int | None = None) -> Ceiling:
    """Of one trial for each draft, in a run that has `left` tokens to spend. A draft may be repeated."""
    distinct = {draft.spec.id: draft for draft in drafts}
    rates = {job: _highest_rate(draft) for job, draft in distinct.items()}
    room, tokens, dollars = math.inf if left is None else max(left, 0), 0.0, 0.0
    for spec in sorted((draft.spec for draft in drafts), key=lambda spec: -(rates[spec.id] or 0)):
        spent = min(spec.limits.budget_tokens or math.inf, room - tokens)
        if spent == math.inf:
            return Ceiling(trials=len(drafts), tokens=None, cost_usd=None)
        tokens, dollars = tokens + spent, dollars + spent * (rates[spec.id] or 0)
    is_priced = None not in rates.values()
    return Ceiling(trials=len(drafts), tokens=int(tokens), cost_usd=dollars if is_priced else None)


def _highest_rate(draft: Draft) -> float | None:
    """Dollars a token, on the dearest model that the job may use."""
    spec, rates = draft.spec, []
    for model in {*spec.own_main, *(model for seat in spec.seats for model in seat.models)}:
        if (price := price_in_job(model, spec, draft.settings)) is None:
            return None
        most = quote(price, _LONG_CONTEXT)
        rates += [most.whole_input / _LONG_CONTEXT, most.output_token]
    return max(rates, default=0) / NANODOLLARS if all(seat.metered for seat in spec.seats) else None
