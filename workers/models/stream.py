"""One streamed request, from its first byte to a reply that is known to be whole."""

import httpx2
from pydantic_ai import models as ai
from pydantic_ai.messages import ModelResponse
from pydantic_ai.settings import ModelSettings
from pydantic_ai.usage import RequestUsage

from council.records.failure import Failure
from council.records.usage import Usage
from workers.models.exchange import Request, RequestFailed, Response
from workers.models.failures.classification import broken_off, classify, is_lost_connection, with_cure
from workers.models.messages import to_messages, to_step
from workers.models.replies.endings import ReplyEnding, ending_of
from workers.models.watching import watching


async def stream_reply(
    model: ai.Model,
    request: Request,
    settings: ModelSettings,
    parameters: ai.ModelRequestParameters,
    silence_seconds: float,
    http: httpx2.AsyncClient,
) -> Response:
    """The model's reply, or `RequestFailed`. `http` is the client that the model's SDK sends through."""
    progress, stream = request.progress, None
    try:
        messages = to_messages(request, model)
        with watching(http, progress, silence_seconds):
            async with model.request_stream(messages, settings, parameters) as stream:
                progress.sent = True  # In case a transport in between hid that from the watch.
                await _read_to_end(stream, request)
        return _response(stream.get(), request)
    except RequestFailed:
        raise
    except Exception as error:
        raise with_cure(classify(error, progress, silence_seconds, began=stream is not None)) from None


async def _read_to_end(stream: ai.StreamedResponse, request: Request) -> None:
    try:
        async for _ in stream:
            request.progress.so_far = _usage(stream.usage)
    except Exception as error:
        if not (is_lost_connection(error) and _finish_reason(stream.get())):
            raise
    finally:  # Counts can come in an event that has no content.
        request.progress.so_far = _usage(stream.usage)


def _response(reply: ModelResponse, request: Request) -> Response:
    if not (reason := _finish_reason(reply)):
        raise broken_off("the stream ended early")
    usage, ending = _usage(reply.usage), ending_of(reason)
    if ending is ReplyEnding.FILTERED:
        raise RequestFailed(Failure.PROVIDER, "the provider's content filter stopped the reply", usage)
    if ending is ReplyEnding.BROKEN:
        raise broken_off(f"its finish reason was {_stated_reason(reply) or reason}", usage)
    return Response(
        to_step(reply, request.tools, cut_off=ending is ReplyEnding.CUT_OFF), usage, reply.model_name
    )


def _finish_reason(reply: ModelResponse) -> str | None:
    """The library's word for it, or the server's own if the library does not know that one."""
    return reply.finish_reason or _stated_reason(reply)


def _stated_reason(reply: ModelResponse) -> str | None:
    return (reply.provider_details or {}).get("finish_reason")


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
