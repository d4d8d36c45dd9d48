"""A reply's usage and text, read as it passes by, whole or as a stream, in any of the three APIs."""

import json
from contextlib import suppress
from typing import Any

from council.config.harnesses.schema import Api
from council.records.usage import Usage

_Json = dict[str, Any]


class Reading:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._counts: _Json = {}
        self._pieces: list[str] = []
        self.finished = False
        self.error: str | None = None

    def take(self, data: bytes) -> None:
        """One event of a stream, or a whole reply. What is not understood is charged as reserved."""
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            event = json.loads(data)
            if error := event.get("error") or (event.get("response") or {}).get("error"):
                self.error = message_in(error)
            elif event.get("type") == "error":
                self.error = message_in(event)
            {"chat": self._chat, "responses": self._responses, "messages": self._messages}[self._api](event)

    @property
    def text(self) -> str:
        return "".join(piece for piece in self._pieces if isinstance(piece, str))

    @property
    def usage(self) -> Usage | None:
        """None unless the final counts came."""
        counts = self._counts
        tokens_in: Any = counts.get("prompt_tokens", counts.get("input_tokens"))
        output: Any = counts.get("completion_tokens", counts.get("output_tokens"))
        with suppress(ValueError, TypeError, AttributeError):
            details = counts.get("prompt_tokens_details") or counts.get("input_tokens_details") or {}
            read = counts.get("cache_read_input_tokens") or details.get("cached_tokens") or 0
            written = counts.get("cache_creation_input_tokens") or details.get("cache_write_tokens") or 0
            # Only Anthropic leaves cached tokens out of its input.
            uncached = tokens_in if self._api == "messages" else max(tokens_in - read - written, 0)
            if self.finished and uncached + read + written > 0 and output >= 0:
                return Usage(input=uncached, output=output, cache_read=read, cache_write=written, requests=1)
        return None

    def _chat(self, event: _Json) -> None:
        self._counts = dict(event.get("usage") or self._counts)
        for choice in event["choices"]:
            self.finished |= bool(choice.get("finish_reason") or choice.get("message"))
            self._pieces.append((choice.get("delta") or choice["message"]).get("content"))

    def _responses(self, event: _Json) -> None:
        if event.get("type") == "response.output_item.done":
            self._pieces += _texts(event["item"])
        response = event.get("response", event)
        last = event.get("type") in ("response.completed", "response.incomplete", "response.failed")
        if last or ("type" not in event and "output" in event):
            self.finished, self._counts = True, dict(response.get("usage") or {})
            self._pieces = self._pieces or [text for item in response["output"] for text in _texts(item)]

    def _messages(self, event: _Json) -> None:
        message = event.get("message", event)
        self._counts |= {name: n for name, n in (message.get("usage") or {}).items() if n is not None}
        self.finished |= event["type"] in ("message", "message_delta")
        blocks = [*message.get("content", ()), event.get("delta", {})]
        self._pieces += [block.get("text") for block in blocks]


def message_in(error: object) -> str:
    while isinstance(error, dict) and (inner := error.get("error") or error.get("message")):
        error = inner
    return str(error)


def _texts(item: _Json) -> list[str]:
    return [part.get("text") for part in item["content"]] if item.get("type") == "message" else []
