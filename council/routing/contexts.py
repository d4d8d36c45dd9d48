"""How much a model can read, as far as is known before a worker has asked its server."""

from council.config.schema import Settings
from council.records.models import ModelName

DEFAULT_CONTEXT = 128_000
_ON_OWN_MACHINE = 8192


def expected_context(model: str, settings: Settings) -> int:
    """In tokens: what the user has said, or else the price table, or else what is usual."""
    from council.routing.prices import listed_context  # The price table is slow to import.

    name = ModelName.parse(model)
    if (facts := settings.models.get(name.plain)) and facts.context:
        return facts.context
    if name.provider in ("local", "ollama"):
        return _ON_OWN_MACHINE
    endpoint = settings.endpoints.get(name.provider)
    return listed_context(name, endpoint.base_url if endpoint else None) or DEFAULT_CONTEXT
