"""One streamed request, from its first byte to a reply that is known to be whole."""

import asyncio

from pydantic_ai import models as ai
from pydantic_ai.settings import ModelSettings
from pydantic_ai.usage import RequestUsage

from council.records.failure import Failure
from council.records.usage import Usage
from workers.models.exchange import Request, RequestFailed, Response
from workers.models.failures import classify
from workers.models.messages import to_messages, to_step


async def stream_reply(
    model: ai.Model,
    request: Request,
    settings: ModelSettings,
    parameters: ai.ModelRequestParameters,
    silence_seconds: float,
) -> Response:
    """The model's reply, or `RequestFailed`."""
    messages = to_messages(request.steps)
    request.receipt.sent = True
    loop = asyncio.get_running_loop()
    silence = asyncio.timeout(silence_seconds)
    try:
        async with silence, model.request_stream(messages, settings, parameters) as stream:
            async for _ in stream:
                silence.reschedule(loop.time() + silence_seconds)
            reply = stream.get()
        step = to_step(reply)
    except Exception as error:
        if silence.expired():
            message = f"the model was silent for {silence_seconds:g} s"
            raise RequestFailed(Failure.TIMEOUT, message) from None
        raise classify(error) from None
    stated_reason = (reply.provider_details or {}).get("finish_reason")
    if reply.finish_reason is None and stated_reason is None:
        raise RequestFailed(Failure.PROVIDER, "the stream ended before the reply did", transient=True)
    usage = _usage(reply.usage)
    if reply.finish_reason == "content_filter":
        raise RequestFailed(Failure.PROVIDER, "the provider's content filter stopped the reply", usage)
    if reply.finish_reason == "error":
        message = f"the provider ended the reply with an error ({stated_reason})"
        raise RequestFailed(Failure.PROVIDER, message, usage, transient=True)
    return Response(step, usage, reply.model_name)


def _usage(reported: RequestUsage) -> Usage | None:
    # pydantic-ai reports missing usage as zeros, and counts cached tokens within the input.
    if not reported.input_tokens:
        return None
    return Usage(
        input=max(reported.input_tokens - reported.cache_read_tokens - reported.cache_write_tokens, 0),
        output=reported.output_tokens,
        cache_read=reported.cache_read_tokens,
        cache_write=reported.cache_write_tokens,
        requests=1,
    )
