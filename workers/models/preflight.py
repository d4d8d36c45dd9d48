"""One tiny request to each model, outside any job, to learn who really answers."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from council.config.schema import Settings
from council.errors import CouncilError
from council.records.models import ModelName
from council.records.transcript import Step
from workers.errors import AttemptFailed
from workers.models.catalog import Models
from workers.models.exchange import Request

_HELLO = Request([Step(role="user", text="Say ok.")], tools=(), output_cap=16)
"""OpenAI takes no smaller cap."""


class PreflightResult(NamedTuple):
    """The name that a model answered under, or why it did not answer."""

    answered_as: str | None = None
    """The name in the provider's reply, which a router or a dated release makes differ."""
    error: str | None = None


async def preflight(
    names: Sequence[str], settings: Settings, environ: Mapping[str, str]
) -> dict[str, PreflightResult]:
    """Ask each model once. Names that differ only in their effort share one request."""
    models = Models(settings, environ)

    async def ask(model: str) -> PreflightResult:
        try:
            return PreflightResult(await models.who_answers(model, _HELLO))
        except (AttemptFailed, CouncilError) as error:
            return PreflightResult(error=str(error))

    plain = {name: ModelName.parse(name).plain for name in names}
    distinct = list(dict.fromkeys(plain.values()))
    try:
        answers = dict(zip(distinct, await asyncio.gather(*map(ask, distinct)), strict=True))
    finally:
        await models.close()
    return {name: answers[model] for name, model in plain.items()}
