"""A model's price, as a budget in dollars needs it."""

import asyncio
from collections.abc import Callable
from functools import partial

from council.config.schema import Settings
from council.records.job import JobSpec
from council.records.models import ModelName
from council.records.usage import Quote

Quoter = Callable[[int], Quote]
"""The worst case of a request, from the bound on its input."""


async def quoter_for(model: str, spec: JobSpec, settings: Settings) -> Quoter | None:
    """A model's `Quoter`. None if the job has no budget in dollars, or the price is unknown."""
    return await asyncio.to_thread(_quoter, model, spec, settings) if spec.limits.budget_usd else None


def tokens_for(nanodollars: int, quoter: Quoter, output_share: float) -> int | None:
    """About how many tokens that buys, with this share of them as output. None if they are free."""
    sample = 10_000
    quote = quoter(sample)
    each = (1 - output_share) * quote.whole_input / sample + output_share * quote.output_token
    return int(nanodollars / each) if each else None


def _quoter(model: str, spec: JobSpec, settings: Settings) -> Quoter | None:
    from council.routing.prices import price_of, quote

    name = ModelName.parse(model).plain
    said = (source[name].price for source in (settings.models, spec.models) if name in source)
    cache = spec.models[name].cache if name in spec.models else None
    price = price_of(model, next(filter(None, said), None), settings, cache)
    return partial(quote, price) if price else None
