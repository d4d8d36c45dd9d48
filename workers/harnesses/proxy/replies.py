"""A reply's usage, text and ending, read as it passes by, whole or as a stream, in any of the three APIs."""

import json
from contextlib import suppress
from typing import Any

from council.config.harnesses import Api
from council.records.usage import Usage
from workers.models.exchange import RequestProgress
from workers.models.replies.counts import Counts
from workers.models.replies.endings import ReplyEnding, ending_of, latest_reason

_Json = dict[str, Any]


class ReplyReader:
    """Gathers what the meter needs from one reply."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._counts = Counts(input_includes_cache=api != "messages")
        self._pieces: list[str] = []
        self.progress = RequestProgress()
        self.began = False
        """Some event other than an error or a ping has come."""
        self.finish_reason: str | None = None
        self.error: object = None
        """The provider's, as it came."""

    def take(self, data: bytes) -> None:
        """One event of a stream, or a whole reply. What is not understood is charged as reserved."""
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            event = json.loads(data)
            if error := event.get("error") or (event.get("response") or {}).get("error"):
                self.error = error
            elif event.get("type") == "error":
                self.error = event
            self.began |= not self.error and event.get("type") != "ping"
            {"chat": self._chat, "responses": self._responses, "messages": self._messages}[self._api](event)
        self.progress.so_far = self._counts.usage

    @property
    def text(self) -> str:
        return "".join(piece for piece in self._pieces if isinstance(piece, str))

    @property
    def usage(self) -> Usage | None:
        """What the reply used, or None unless the final counts came."""
        return self._counts.usage if self.finish_reason else None

    @property
    def is_broken_off(self) -> bool:
        """Whether its finish reason says that the server gave up."""
        return self.finish_reason is not None and ending_of(self.finish_reason) is ReplyEnding.BROKEN

    def _chat(self, event: _Json) -> None:
        self._counts.take(event.get("usage"))
        for choice in event["choices"]:
            self._counts.take(choice.get("usage"))
            self._end(choice.get("finish_reason") or (choice.get("message") and "stop"))
            self._pieces.append((choice.get("delta") or choice["message"]).get("content"))

    def _responses(self, event: _Json) -> None:
        if event.get("type") == "response.output_item.done":
            self._pieces += _texts(event["item"])
        response = event.get("response", event)
        self._counts.take(response.get("usage"))
        last = event.get("type") in ("response.completed", "response.incomplete", "response.failed")
        if last or ("type" not in event and "output" in event):
            status = event["type"].removeprefix("response.") if last else response.get("status", "completed")
            self._end((response.get("incomplete_details") or {}).get("reason") or status)
            self._pieces = self._pieces or [text for item in response["output"] for text in _texts(item)]

    def _messages(self, event: _Json) -> None:
        message, delta = event.get("message", event), event.get("delta", {})
        self._counts.take(message.get("usage"))
        self._end(delta.get("stop_reason"))
        if event["type"] == "message":
            self._end(event.get("stop_reason") or "end_turn")
        self._pieces += [block.get("text") for block in (*message.get("content", ()), delta)]

    def _end(self, reason: object) -> None:
        self.finish_reason = latest_reason(self.finish_reason, reason)


def _texts(item: _Json) -> list[str]:
    return [part.get("text") for part in item["content"]] if item.get("type") == "message" else []
