"""What a model costs and how much it holds: the user's word first, then the bundled price table."""

from dataclasses import dataclass

import genai_prices
from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, Provider

from council.records.models import ModelName
from council.records.roster import Price
from council.records.usage import Usage


@dataclass(frozen=True)
class Listing:
    """A model's entry in the price table."""

    provider: Provider
    model: ModelInfo


def find_listing(name: ModelName, endpoint_url: str | None) -> Listing | None:
    """A named endpoint is known by its address, since its name is the user's own."""
    provider_id = None if endpoint_url else name.provider
    try:
        return Listing(*get_snapshot().find_provider_model(name.name, None, provider_id, endpoint_url))
    except LookupError:
        return None


def cost(usage: Usage, price: Price | Listing | None) -> float | None:
    if price is None:
        return None
    if isinstance(price, Listing):
        tokens = genai_prices.Usage(
            input_tokens=usage.input + usage.cache_read + usage.cache_write,
            cache_read_tokens=usage.cache_read,
            cache_write_tokens=usage.cache_write,
            output_tokens=usage.output,
        )
        return float(price.model.calc_price(tokens, price.provider).total_price)
    rates = (
        (usage.input, price.input),
        (usage.output, price.output),
        (usage.cache_read, price.cache_read),
        (usage.cache_write, price.cache_write),
    )
    return sum(count * (price.input if rate is None else rate) for count, rate in rates) / 1_000_000
