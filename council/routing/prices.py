"""What a model costs and how much it holds: the user's word first, then the bundled price table."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import genai_prices
from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, Provider

from council.config.schema import Settings
from council.records.job import JobSpec
from council.records.models import ModelName
from council.records.roster import CacheTime, Price
from council.records.usage import Quote, Usage, nanodollars

_MILLION = 1_000_000
_IN_THE_TABLE = {"bedrock": "aws", "vertex": "google"}


@dataclass(frozen=True)
class Listing:
    """A model's entry in the price table."""

    provider: Provider
    model: ModelInfo
    cache: CacheTime | None = None
    """A write to a cache of an hour costs more."""


def find_listing(name: ModelName, endpoint_url: str | None, cache: CacheTime | None = None) -> Listing | None:
    """Look a model up in the price table. A named endpoint is known by its address alone."""
    provider_id = None if endpoint_url else _IN_THE_TABLE.get(name.provider, name.provider)
    # A Bedrock ARN ends in the model's id.
    model = name.name.rpartition("/")[2] if provider_id == "aws" else name.name
    try:
        return Listing(*get_snapshot().find_provider_model(model, None, provider_id, endpoint_url), cache)
    except LookupError:
        return None


def listed_context(name: ModelName, endpoint_url: str | None) -> int | None:
    """A model's context in the price table. Some have one only in OpenRouter's part of it."""
    listing = find_listing(name, endpoint_url)
    if listing and not listing.model.context_window:
        listing = find_listing(ModelName("openrouter", f"{listing.provider.id}/{listing.model.id}"), None)
    return listing.model.context_window if listing else None


def price_of(
    model: str, own: Price | None, settings: Settings, cache: CacheTime | None = None
) -> Price | Listing | None:
    """A model's price, if it is known.

    `own` is what the user has said that it costs. `cache` counts where the settings give none.
    """
    name = ModelName.parse(model)
    if own or name.provider == "local":
        return own or Price(input=0, output=0)
    endpoint, facts = settings.endpoints.get(name.provider), settings.models.get(name.plain)
    return find_listing(name, endpoint.base_url if endpoint else None, (facts and facts.cache) or cache)


def price_in_job(model: str, spec: JobSpec, settings: Settings) -> Price | Listing | None:
    """A model's price, with the one in the job's registry before the table's."""
    facts = spec.models.get(ModelName.parse(model).plain)
    return price_of(model, facts.price if facts else None, settings)


def quote(price: Price | Listing, tokens_in: int) -> Quote:
    """The worst case of a request with this much input, whose length decides the tier of a long context."""
    # Some prices go by the hour of the day, and a request is priced when it ends.
    now = datetime.now(UTC)
    times = (now, now + timedelta(hours=1))

    def dollars(at: datetime, kind: str, output: int = 0) -> float:
        return cost(Usage.model_validate({kind: tokens_in, "output": output}), price, at) or 0

    whole_input = max(dollars(at, kind) for at in times for kind in ("input", "cache_write", "cache_read"))
    output = max(dollars(at, "input", _MILLION) - dollars(at, "input") for at in times)
    return Quote(nanodollars(whole_input), nanodollars(output / _MILLION))


def cost(usage: Usage, price: Price | Listing | None, at: datetime | None = None) -> float | None:
    if price is None:
        return None
    if isinstance(price, Listing):
        tokens = genai_prices.Usage(
            input_tokens=usage.input + usage.cache_read + usage.cache_write,
            cache_read_tokens=usage.cache_read,
            cache_write_tokens=usage.cache_write,
            cache_write_1h_tokens=usage.cache_write if price.cache == "1h" else 0,
            output_tokens=usage.output,
        )
        return float(price.model.calc_price(tokens, price.provider, genai_request_timestamp=at).total_price)
    rates = (
        (usage.input, price.input),
        (usage.output, price.output),
        (usage.cache_read, price.cache_read),
        (usage.cache_write, price.cache_write),
    )
    return sum(count * (price.input if rate is None else rate) for count, rate in rates) / _MILLION
