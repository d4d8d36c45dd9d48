"""A model server on loopback whose models follow scripts, for tests and benchmarks.

    with Provider() as provider:
        provider.models["coder"] = runs("echo fixed > a.txt")
        provider.models["judge"] = prefers("fixed")
        ...  # OPENAI_BASE_URL=provider.url, models openai/coder and openai/judge

A script takes a `Request` and returns a `Reply`. Each connection has a thread, so a script may block.
The server speaks the protocol that the path asks for, and refuses what providers refuse (see rules.py).
"""

import json
import re
import selectors
import socket
import socketserver
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from http.server import BaseHTTPRequestHandler

from tests.support import prompts, wires
from tests.support.rules import broken_rule

BYTES_PER_TOKEN = 4
KEEP_ALIVE_SECONDS = 0.1
_CANDIDATE = re.compile(r'<candidate label="(\w+)"[^>]*>(.*?)</candidate', re.DOTALL)


@dataclass
class Reply:
    text: str = ""
    calls: list = field(default_factory=list)
    """(tool, arguments) pairs. Arguments given as a string are sent as they are."""
    status: int = 200
    headers: dict = field(default_factory=dict)
    error: dict | None = None
    """The whole error of a reply that is not a 200, where its text is not enough."""
    output_tokens: int = 10
    """More than the request's cap ends the reply with `length`."""
    thinking_tokens: int = 0
    """How many of the output tokens are reasoning. Claude signs it."""
    cached_tokens: int = 0
    finish: str | None = None
    reports_usage: bool = True
    breaks: str | None = None
    """A stream "ends" cleanly, "drops" the connection, "stalls" in silence, or "pings" for ever."""
    breaks_after: int = 1
    """How many events come first. If negative, how many never come."""
    keep_alive_seconds: float = 0
    """For how long it sends nothing but keep-alives before its first event."""
    deltas: list | None = None
    """Streamed over Chat Completions in place of the text and calls."""
    events: list | None = None
    """Sent in place of the whole stream."""


@dataclass(eq=False)
class Request:
    path: str
    headers: dict
    body: dict
    started: float = field(default_factory=time.monotonic)
    ended: float | None = None
    """When the script returned."""
    billed: int = 0
    hung_up: bool = False
    """The client closed a stalled stream."""
    broken_rule: str | None = None
    """Why it was refused before any script saw it."""

    @property
    def api(self):
        if "enerateContent" in self.path:
            return "gemini"
        route = self.path.partition("?")[0].rpartition("/")[2]
        return route if route in ("responses", "messages") else "chat"

    @cached_property
    def turns(self):
        return prompts.turns_of(self.api, self.body)

    @cached_property
    def prefixes(self):
        return prompts.prefixes(self.body)

    @property
    def model(self):
        return self.body.get("model") or re.search(r"models/([^:]+):", self.path)[1]

    @property
    def key(self):
        bearer = self.headers.get("authorization", "").removeprefix("Bearer ")
        return bearer or self.headers.get("x-api-key") or self.headers.get("x-goog-api-key")

    def said_by(self, *roles):
        """The text of each message in one of these roles."""
        return [turn.text for turn in self.turns if turn.role in roles]

    @property
    def text(self):
        return "\n".join(self.said_by("system", "developer", "user", "assistant", "tool"))

    @property
    def turn(self):
        """How many replies the conversation already holds."""
        return len(self.said_by("assistant"))

    @property
    def tools(self):
        tools = self.body.get("tools") or []
        functions = [f for tool in tools for f in tool.get("functionDeclarations", [tool])]
        return [function.get("function", function).get("name") for function in functions]

    @property
    def tool_output(self):
        return "\n".join(self.said_by("tool"))

    @property
    def output_cap(self):
        fields = self.body | self.body.get("generationConfig", {})
        names = ("max_completion_tokens", "max_tokens", "max_output_tokens", "maxOutputTokens")
        return next((fields[name] for name in names if name in fields), None)

    @cached_property
    def input_tokens(self):
        preamble = [self.body[name] for name in prompts.PREAMBLE if name != "tools" and name in self.body]
        prompt = json.dumps(
            [*preamble, prompts.history(self.body), self.body.get("tools")], ensure_ascii=False
        )
        return len(prompt.encode()) // BYTES_PER_TOKEN

    @property
    def ballot(self):
        """The latest ballot in the conversation, as (label, text) pairs in the order shown."""
        for message in reversed(self.said_by("user")):
            if candidates := _CANDIDATE.findall(message):
                return candidates
        return []


def says(text, **reply):
    return lambda request: Reply(text, **reply)


def calls(tool, /, **arguments):
    """Calls the tool on every turn; see `turns`."""
    return lambda request: Reply(calls=[(tool, arguments)])


def turns(*scripts):
    """One script for each turn of a conversation. The last one repeats."""
    return lambda request: scripts[min(request.turn, len(scripts) - 1)](request)


def in_order(*scripts):
    """One script for each request, whatever its conversation. The last one repeats."""
    remaining = iter(scripts)
    return lambda request: next(remaining, scripts[-1])(request)


def runs(*commands, then="Done."):
    return turns(*(calls("bash", command=command) for command in commands), says(then))


def thinks(tokens, script):
    """Reasons before each reply. If the output cap leaves no room after that, it is cut off with no text."""

    def thinker(request):
        reply = script(request) if (request.output_cap or tokens + 1) > tokens else Reply()
        return replace(reply, output_tokens=tokens + reply.output_tokens, thinking_tokens=tokens)

    return thinker


def fails(status, message="scripted failure", headers=None):
    return lambda request: Reply(message, status=status, headers=headers or {})


def verdict(label):
    return Reply(json.dumps({"reason": "Scripted choice.", "winner": label}))


def prefers(marker):
    """A judge that picks the candidate holding `marker`, or else the first by its text."""

    def judge(request):
        label, _ = min(request.ballot, key=lambda candidate: (marker not in candidate[1], candidate[1]))
        return verdict(label)

    return judge


def accepts(request):
    """A judge for a ballot of one."""
    [(label, _)] = request.ballot
    return verdict(label)


def refuses(reason):
    return says(json.dumps({"reason": reason, "winner": None}))


def insists_on(marker, reason="It does not do the task."):
    """A judge that picks a candidate holding `marker`, or else refuses them all."""
    return lambda request: (
        prefers(marker) if any(marker in text for _, text in request.ballot) else refuses(reason)
    )(request)


def after(event_or_seconds, script):
    """Holds the request until a `threading.Event` is set, or for so many seconds."""

    def held(request):
        if isinstance(event_or_seconds, int | float):
            time.sleep(event_or_seconds)
        else:
            event_or_seconds.wait()
        return script(request)

    return held


class Provider:
    def __init__(self):
        self.models = {}
        self.requests = []
        self.caches = False
        """If so, a prompt that begins with the whole of an earlier one is not billed for that part."""
        self.output_limits = {}
        """The highest output cap that a model takes, by its name."""
        self._changed = threading.Condition()
        self._server = _Server(("127.0.0.1", 0), _Connection)
        self._server.provider = self
        self.origin = f"http://127.0.0.1:{self._server.server_address[1]}"
        self.url = f"{self.origin}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()

    def to(self, model):
        return [request for request in self.requests if request.model == model]

    @property
    def billed(self):
        """Uncached input and output tokens of every reply."""
        return sum(request.billed for request in self.requests)

    def wait_for(self, predicate, timeout=60):
        """Returns `predicate()` once it is true. It is tried whenever a request starts or ends."""
        with self._changed:
            result = self._changed.wait_for(predicate, timeout)
        assert result, f"still waiting after {timeout} s and {len(self.requests)} requests"
        return result

    def announce(self):
        with self._changed:
            self._changed.notify_all()

    def answer(self, request):
        self.requests.append(request)
        self.announce()
        request.broken_rule = broken_rule(request, self.output_limits.get(request.model))
        script = self.models.get(request.model, fails(404, f"There is no model {request.model}."))
        reply = Reply(request.broken_rule, status=400) if request.broken_rule else script(request)
        if reply.status == 200:
            if self.caches:
                reply = replace(reply, cached_tokens=self._cached_tokens(request))
            request.billed = request.input_tokens - reply.cached_tokens + wires.output_tokens(request, reply)
        request.ended = time.monotonic()
        self.announce()
        return reply

    def _cached_tokens(self, request):
        prefixes = set(request.prefixes)
        hits = [each for each in self.to(request.model) if each.billed and each.prefixes[-1] in prefixes]
        return min(max((each.input_tokens for each in hits), default=0), request.input_tokens)


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = socket.SOMAXCONN


class _Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # Cancelled legs and killed workers hang up.
            super().handle()

    def log_message(self, *_):
        pass

    def do_GET(self):
        listed = [{"id": name, "object": "model"} for name in self.server.provider.models]
        self._respond(200, json.dumps({"object": "list", "data": listed}))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        request = Request(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        reply = self.server.provider.answer(request)
        if reply.status != 200:
            self._respond(
                reply.status, json.dumps({"error": reply.error or {"message": reply.text}}), reply.headers
            )
        elif reply.events is not None or body.get("stream") or request.api == "gemini":
            self._stream(request, reply)
        elif request.api == "responses":
            self._respond(200, json.dumps(wires.events(request, reply)[-1]["response"]))
        else:
            self._respond(200, json.dumps(wires.completion(request, reply)))

    def _stream(self, request, reply):
        events = wires.events(request, reply)[: reply.breaks_after if reply.breaks else None]
        ping = wires.keep_alive(request.api)
        self.close_connection = reply.breaks not in (None, "ends")
        with suppress(ConnectionError):
            self._start(
                200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"} | reply.headers
            )
            for _ in range(round(reply.keep_alive_seconds / KEEP_ALIVE_SECONDS)):
                self._write_chunks(ping)
                time.sleep(KEEP_ALIVE_SECONDS)
            text = [text] if (text := "".join(map(wires.server_sent, events))) else []
            self._write_chunks(*text, *([] if self.close_connection else [""]))
            if reply.breaks == "stalls":
                self.rfile.read(1)
            while reply.breaks == "pings" and not self._hangs_up_within(KEEP_ALIVE_SECONDS):
                self._write_chunks(ping)
        if reply.breaks in ("stalls", "pings"):
            request.hung_up = True
            self.server.provider.announce()

    def _write_chunks(self, *texts):
        """An empty one ends the body."""
        self.wfile.write(b"".join(b"%x\r\n%s\r\n" % (len(data), data) for data in map(str.encode, texts)))

    def _hangs_up_within(self, seconds):
        with selectors.DefaultSelector() as selector:
            selector.register(self.connection, selectors.EVENT_READ)
            return bool(selector.select(seconds))

    def _respond(self, status, text, headers=None):
        payload = text.encode()
        self._start(
            status, {"content-type": "application/json", "content-length": len(payload)} | (headers or {})
        )
        self.wfile.write(payload)

    def _start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
