"""How much a model holds, as far as can be told without asking its server."""

from council.config.schema import Settings
from council.records.models import ModelName
from council.records.roster import ModelFacts

DEFAULT_CONTEXT = 128_000
LOCAL_CONTEXT = 8192
"""What council's own server gives each request, unless its variables say otherwise."""


def assumed_context(model: str, settings: Settings) -> int:
    """The user's word first, then the price table's, then the default."""
    from council.routing.prices import listed_context  # The price table is slow to import.

    name = ModelName.parse(model)
    if stated := settings.models.get(name.plain, ModelFacts()).context:
        return stated
    if name.provider == "local":
        return LOCAL_CONTEXT
    endpoint = settings.endpoints.get(name.provider)
    return listed_context(name, endpoint.base_url if endpoint else None) or DEFAULT_CONTEXT
