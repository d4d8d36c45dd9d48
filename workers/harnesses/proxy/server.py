"""HTTP between an agent and its proxy: one request to a connection."""

import asyncio
import json
from contextlib import suppress

import h11

MAX_BODY = 32 * 1024 * 1024
"""The most that Anthropic takes."""


class HttpCall:
    """One request from the agent. If the agent hangs up, the reply is still paid for, and is counted."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self._http = h11.Connection(h11.SERVER)
        self.method = self.path = ""
        self.headers: dict[str, str] = {}
        self.answered = False

    async def read_head(self) -> bool:
        if not isinstance(head := await self._next(), h11.Request):
            return False
        self.method, self.path = head.method.decode(), head.target.decode().partition("?")[0]
        self.headers = {name.decode(): value.decode("latin-1") for name, value in head.headers}
        return True

    async def read_body(self) -> bytes | None:
        """The request's body, or None if it is too long or broken."""
        if self._http.they_are_waiting_for_100_continue:
            self._send(h11.InformationalResponse(status_code=100, headers=[]))
        body = bytearray()
        while isinstance(event := await self._next(), h11.Data) and len(body) <= MAX_BODY:
            body += event.data
        return bytes(body) if isinstance(event, h11.EndOfMessage) else None

    def start(self, status: int, content_type: str) -> None:
        self.answered = True
        headers = [("content-type", content_type), ("connection", "close")]
        self._send(h11.Response(status_code=status, headers=headers))

    def write(self, data: bytes) -> None:
        self._send(h11.Data(data))

    def end(self) -> None:
        self._send(h11.EndOfMessage())

    def reply(self, status: int, body: bytes) -> None:
        self.start(status, "application/json")
        if self.method != "HEAD":
            self.write(body)
        self.end()

    def refuse(self, status: int, message: str) -> None:
        """Send an error that the clients of all three APIs can read. A stream that has begun is cut."""
        error = {"type": "error", "error": {"type": "invalid_request_error", "message": message}}
        if not self.answered:
            self.reply(status, json.dumps(error).encode())

    async def _next(self) -> object:
        with suppress(h11.RemoteProtocolError, ConnectionError):
            while (event := self._http.next_event()) is h11.NEED_DATA:
                self._http.receive_data(await self._reader.read(1 << 16))
            return event
        return None

    def _send(self, event: h11.Response | h11.InformationalResponse | h11.Data | h11.EndOfMessage) -> None:
        # Not drained: the output cap bounds a reply, and an agent that stops reading must not stall it.
        if not self._writer.is_closing():
            self._writer.write(self._http.send(event))
