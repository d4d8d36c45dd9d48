"""What an Ollama server really gives a model: its context, and whether it has tools, thinking and vision."""

import json
import re
from typing import Any
from urllib.parse import urlsplit

import httpx2

from council.errors import CouncilError
from council.records.roster import ModelFacts
from workers.models.providers.listings import ASK_SECONDS, Listings

LEAST_DEFAULT_CONTEXT = 4096
SUGGESTED_CONTEXT = 32_768
_MOST_BYTES_PER_TOKEN = 5
_IMAGE = re.compile(r'"url": "data:image/[^"]*"')
"""Its bytes say nothing of its tokens."""
_EFFORTS = ("off", "low", "medium", "high")


async def as_ollama_serves(
    server: Listings, name: str, facts: ModelFacts, load_seconds: float, *, by_harness: bool
) -> ModelFacts | None:
    """The user's facts, completed by the server's. None if it is not Ollama itself.

    The user's `context` is asked of the server. A harness cannot ask, so it gets no more than the default.
    """
    try:
        if "version" not in await _ask(server, "version"):
            return None
        if "model_info" not in (shown := await _ask(server, "show", {"model": name})):
            # It lacks the model, most likely, and the first request will say so.
            return facts.model_copy(update={"context": facts.context or LEAST_DEFAULT_CONTEXT})
        about = shown["model_info"] or {}
        trained = about.get(f"{about.get('general.architecture')}.context_length")
        is_hosted = "remote_host" in shown or urlsplit(server.url).hostname == "ollama.com"
        needs_default = not is_hosted and (by_harness or not facts.context)
        default = await _default_context(server, name, load_seconds) if needs_default else None
    except httpx2.ReadTimeout:
        raise CouncilError("Ollama did not load the model in time. Raise `silence_seconds`.") from None
    except httpx2.HTTPError as error:
        raise CouncilError(
            f"could not connect to Ollama at {server.url}: {str(error) or type(error).__name__}. "
            "Start it with `ollama serve`, or set OLLAMA_HOST."
        ) from None
    served: dict[str, object] = {
        "context": min(filter(None, [facts.context, default, trained]), default=None)
    }
    if abilities := shown.get("capabilities"):
        levels = _EFFORTS[1:] if "gpt-oss" in name else _EFFORTS
        served["efforts"] = facts.efforts or (levels if "thinking" in abilities else ("off",))
        served["vision"] = "vision" in abilities and facts.vision is not False
        served["whole_file"] = "tools" not in abilities if facts.whole_file is None else facts.whole_file
    return facts.model_copy(update=served)


def cannot_fit(body: dict[str, Any], context: int) -> bool:
    """Whether a request is too long by its size alone, for where Ollama would cut it without a word."""
    prompt = [body.get(field) for field in ("system", "instructions", "messages", "input", "tools")]
    size = len(_IMAGE.sub("", json.dumps(prompt, ensure_ascii=False)).encode(errors="replace"))
    return size > context * _MOST_BYTES_PER_TOKEN


def too_long(name: str, context: int, *, by_harness: bool = False) -> str:
    """The error for a prompt that does not fit, with its remedy."""
    larger = max(SUGGESTED_CONTEXT, 2 * context)
    remedy = (
        f"Start Ollama with OLLAMA_CONTEXT_LENGTH={larger}"
        if by_harness
        else f'Set `context = {larger}` under `[models."ollama/{name}"]`'
    )
    return (
        f"the prompt exceeds the context of {context:,} tokens that Ollama gives the model. "
        f"{remedy}, or choose another model if this one was trained for no more."
    )


async def _default_context(server: Listings, name: str, load_seconds: float) -> int:
    """Load the model, and read the context that the server's memory and settings give it."""
    if error := (await _ask(server, "generate", {"model": name}, load_seconds)).get("error"):
        raise CouncilError(f"Ollama could not load the model: {error}")
    loaded = (await _ask(server, "ps")).get("models") or ()
    contexts = {each.get("name", "").lower(): each.get("context_length") for each in loaded}
    # If it does not say, asking for this much with each request makes it so.
    return contexts.get(name.lower()) or contexts.get(f"{name.lower()}:latest") or LEAST_DEFAULT_CONTEXT


async def _ask(
    server: Listings, route: str, body: dict[str, str] | None = None, seconds: float = ASK_SECONDS
) -> dict[str, Any]:
    """The JSON object that the server answers with, or else an empty one."""
    url = f"{server.url.removesuffix('/v1')}/api/{route}"
    timeout = httpx2.Timeout(ASK_SECONDS, read=seconds)
    response = await server.http.request(
        "POST" if body else "GET", url, json=body, headers=server.headers, timeout=timeout
    )
    try:
        answer = response.json()
    except ValueError:
        return {}
    return answer if isinstance(answer, dict) else {}
