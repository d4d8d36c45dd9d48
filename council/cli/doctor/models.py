"""Each model as this shell finds it, with its context. No tokens are spent."""

import asyncio
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from council.cli.doctor.finding import Finding, Status
from council.config.schema import Settings
from council.records.models import ModelName
from council.records.roster import ModelFacts
from council.routing.contexts import DEFAULT_CONTEXT

if TYPE_CHECKING:
    from workers.models.catalog import Models

CONTEXT_FOR_REAL_WORK = 32_000


def check_models(names: Sequence[str], settings: Settings, *, embedded: bool) -> list[Finding]:
    """One finding for each, in order."""
    from workers.models.catalog import Models

    # In a fleet it is the workers that need keys, not this shell.
    if_faulty: Status = "problem" if embedded else "warning"

    async def check_all() -> list[Finding]:
        models = Models(settings, os.environ)
        try:
            return await asyncio.gather(*(_check(models, name, if_faulty) for name in names))
        finally:
            await models.close()

    return asyncio.run(check_all())


async def _check(models: "Models", name: str, if_faulty: Status) -> Finding:
    from workers.errors import AttemptFailed

    if fault := await models.check(name):
        return Finding(if_faulty, name, fault)
    try:
        return _context_finding(name, await models.facts_of(name))
    except AttemptFailed as failed:
        return Finding(if_faulty, name, str(failed).removeprefix(f"{name}: "))


def _context_finding(name: str, facts: ModelFacts) -> Finding:
    model = ModelName.parse(name)
    table = f'[models."{model.plain}"]'
    available = "available in whole-file mode" if facts.whole_file else "available"
    if not facts.context and model.provider == "local":
        return Finding("ok", name, f"{available}; its context is LLAMA_ARG_CTX_SIZE, shared among its slots")
    if not facts.context:
        assumed = f"its context is unknown, so {DEFAULT_CONTEXT:,} is assumed. Set `context` under {table}."
        return Finding("ok", name, f"{available}; {assumed}")
    detail = f"{available}; context of {facts.context:,} tokens"
    if facts.context >= CONTEXT_FOR_REAL_WORK:
        return Finding("ok", name, detail)
    remedy = "Raise LLAMA_ARG_CTX_SIZE" if model.provider == "local" else f"Raise `context` under {table}"
    return Finding(
        "warning",
        name,
        f"{detail}, where real work needs {CONTEXT_FOR_REAL_WORK:,} or more. {remedy}, if the model allows.",
    )
