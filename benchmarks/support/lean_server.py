"""A model server for a thousand long conversations, in a process of its own.

It shares the machine with what is measured, so it parses no request. Each tool call's id names its leg and
turn, and the last one in a body says who is asking.
"""

import asyncio
import itertools
import json
import re
import resource
import subprocess
import sys
import time
from contextlib import suppress
from typing import Any, Self

REQUEST_SECONDS = 10
BYTES_A_TOKEN = 4
FILES = 32
FIRST_READS = range(12, FILES + 1)
"""A leg's first turn reads this many files, of about 4,000 tokens each."""
THOUGHT = "That narrows it down, but there is one more place to look at before I can be sure. " * 3
PIECES = 10
"""A reply's text is streamed in this many events."""


class LeanServer:
    """Stands in for a `Fleet`'s provider. Legs fill their contexts, and then wait for `go`."""

    def __enter__(self) -> Self:
        self.process = subprocess.Popen(
            [sys.executable, "-m", __name__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.url = self._ask("url")
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.communicate()

    def waiting(self) -> int:
        return self._ask("waiting")

    def go(self, tools: list[str]) -> None:
        """From now on each leg calls these in turn. Those that wait start at even gaps over one request."""
        self._ask("go", tools)

    def hold(self) -> None:
        """Make the next new legs wait for `go` too."""
        self._ask("hold")

    def steps(self) -> list[tuple[str, float, int]]:
        """Since the last call: each step's tool, its seconds from request to request, and its tokens."""
        return self._ask("steps")

    def _ask(self, *message: object) -> Any:
        print(json.dumps(message), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())


class _Model:
    def __init__(self) -> None:
        self.url, self.tools, self.going = "", [], asyncio.Event()
        self.waiting, self.steps = 0, []
        self._legs = itertools.count()
        self._latest: dict[int, tuple[str, float]] = {}

    def control(self) -> None:
        order, *arguments = json.loads(sys.stdin.readline() or sys.exit())
        print(json.dumps(getattr(self, order, None)), flush=True)
        if order == "go":
            self.tools = arguments[0]
            self.going.set()
        elif order == "hold":
            self.waiting, self.going = 0, asyncio.Event()
        elif order == "steps":
            self.steps = []

    async def converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                head = await reader.readuntil(b"\r\n\r\n")
                if length := re.search(rb"(?i)content-length: (\d+)", head):
                    size = int(length[1])
                    asker = _asker(await reader.readexactly(size))
                    status, reply = "200 OK", await self._reply(asker, size // BYTES_A_TOKEN)
                else:
                    status, reply = "404 Not Found", ""
                headers = f"Content-Type: text/event-stream\r\nContent-Length: {len(reply)}"
                writer.write(f"HTTP/1.1 {status}\r\n{headers}\r\n\r\n{reply}".encode())
        writer.close()

    async def _reply(self, asker: tuple[int, int] | None, tokens: int) -> str:
        leg, turn = asker or (next(self._legs), 0)
        if turn == 0:
            reads = FIRST_READS[leg * 8 % len(FIRST_READS)]
            return _stream(leg, turn, [("read", {"path": f"src/{n}.py"}) for n in range(reads)], tokens)
        if turn == 1:
            place, self.waiting = self.waiting, self.waiting + 1
            await self.going.wait()
            await asyncio.sleep(REQUEST_SECONDS * place / self.waiting)
            asked = time.monotonic() - REQUEST_SECONDS
        else:
            asked, (tool, before) = time.monotonic(), self._latest[leg]
            self.steps.append((tool, asked - before, tokens))
            await asyncio.sleep(REQUEST_SECONDS)
        tool = self.tools[(leg + turn) % len(self.tools)]
        self._latest[leg] = tool, asked
        return _stream(leg, turn, [(tool, _arguments(tool, turn))], tokens)


def _asker(body: bytes) -> tuple[int, int] | None:
    """The leg, and how many turns it has had."""
    found = re.compile(rb"call-(\d+)-(\d+)").match(body, max(0, body.rfind(b'"call-') + 1))
    return (int(found[1]), int(found[2]) + 1) if found else None


def _arguments(tool: str, turn: int) -> dict[str, object]:
    path = f"src/{turn % FILES}.py"
    return {
        "read": {"path": path, "offset": turn, "limit": 50},
        "edit": {"path": path, "old_text": "# The end.", "new_text": f"CHANGED = {turn}\n# The end."},
        "bash": {"command": f"tail -n 20 {path}"},
    }[tool]


def _stream(leg: int, turn: int, calls: list[tuple[str, dict[str, Any]]], tokens: int) -> str:
    tool_calls = [
        {
            "index": index,
            "id": f"call-{leg}-{turn}-{index}",
            "type": "function",
            "function": {"name": tool, "arguments": json.dumps(arguments)},
        }
        for index, (tool, arguments) in enumerate(calls)
    ]
    size = len(THOUGHT) // PIECES + 1
    deltas = [
        {"role": "assistant", "content": THOUGHT[at : at + size]} for at in range(0, len(THOUGHT), size)
    ]
    events = [{"choices": [{"index": 0, "delta": each}]} for each in [*deltas, {"tool_calls": tool_calls}]]
    usage = {"prompt_tokens": tokens, "completion_tokens": 100, "total_tokens": tokens + 100}
    events.append({"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}], "usage": usage})
    blank = {"id": "scripted", "object": "chat.completion.chunk", "created": 1, "model": "coder"}
    return "".join(f"data: {json.dumps(blank | event)}\n\n" for event in events) + "data: [DONE]\n\n"


async def serve() -> None:
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(4096, hard), hard))
    model = _Model()
    server = await asyncio.start_server(model.converse, "127.0.0.1", 0, backlog=1024, limit=2**20)
    model.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
    asyncio.get_running_loop().add_reader(sys.stdin, model.control)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve())
