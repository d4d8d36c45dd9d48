"""A model server on loopback whose models follow scripts, for tests and benchmarks.

    with Provider() as provider:
        provider.models["coder"] = runs("echo fixed > a.txt")
        provider.models["judge"] = prefers("fixed")
        ...  # OPENAI_BASE_URL=provider.url, models openai/coder and openai/judge

A script takes a `Request` and returns a `Reply`. Each connection has a thread, so a script may block.
"""

import json
import re
import socket
import socketserver
import threading
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler

BYTES_PER_TOKEN = 4
_CANDIDATE = re.compile(r'<candidate label="(\w+)"[^>]*>(.*?)</candidate', re.DOTALL)


@dataclass
class Reply:
    text: str = ""
    calls: list = field(default_factory=list)
    """(tool, arguments) pairs. Arguments given as a string are sent as they are."""
    status: int = 200
    headers: dict = field(default_factory=dict)
    output_tokens: int = 10
    """More than the request's cap ends the reply with `length`."""
    cached_tokens: int = 0
    finish: str | None = None
    reports_usage: bool = True
    breaks: str | None = None
    """After the first event, a stream "ends" cleanly, "drops" the connection, or "stalls"."""
    events: list | None = None
    """Sent in place of the Chat Completions stream, to speak another provider's protocol."""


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

    @property
    def model(self):
        return self.body.get("model") or re.search(r"models/([^:]+):", self.path)[1]

    @property
    def key(self):
        bearer = self.headers.get("authorization", "").removeprefix("Bearer ")
        return bearer or self.headers.get("x-api-key") or self.headers.get("x-goog-api-key")

    def said_by(self, *roles):
        """The text of each message in one of these roles."""
        contents = [m.get("content") or "" for m in self.body.get("messages", []) if m["role"] in roles]
        return [c if isinstance(c, str) else "".join(part.get("text", "") for part in c) for c in contents]

    @property
    def text(self):
        return "\n".join(self.said_by("system", "developer", "user", "assistant", "tool"))

    @property
    def turn(self):
        """How many replies the conversation already holds."""
        return len(self.said_by("assistant"))

    @property
    def tools(self):
        return [tool["function"]["name"] for tool in self.body.get("tools", [])]

    @property
    def tool_output(self):
        return "\n".join(self.said_by("tool"))

    @property
    def output_cap(self):
        return self.body.get("max_completion_tokens", self.body.get("max_tokens"))

    @property
    def input_tokens(self):
        prompt = json.dumps([self.body.get("messages"), self.body.get("tools")], ensure_ascii=False)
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
        reply = self.models.get(request.model, fails(404, f"There is no model {request.model}."))(request)
        if reply.status == 200:
            request.billed = _usage(request, reply)["total_tokens"] - reply.cached_tokens
        request.ended = time.monotonic()
        self.announce()
        return reply


def _usage(request, reply):
    output = min(reply.output_tokens, request.output_cap or reply.output_tokens)
    return {
        "prompt_tokens": request.input_tokens,
        "prompt_tokens_details": {"cached_tokens": reply.cached_tokens},
        "completion_tokens": output,
        "total_tokens": request.input_tokens + output,
    }


def _completion(request, reply):
    message = {"role": "assistant", "content": reply.text or None}
    for index, (tool, arguments) in enumerate(reply.calls):
        function = {
            "name": tool,
            "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
        }
        call = {
            "index": index,
            "id": f"call_{uuid.uuid4().hex[:12]}",
            "type": "function",
            "function": function,
        }
        message.setdefault("tool_calls", []).append(call)
    usage = _usage(request, reply)
    natural_end = "tool_calls" if reply.calls else "stop"
    finish = reply.finish or ("length" if usage["completion_tokens"] < reply.output_tokens else natural_end)
    return {
        "id": "scripted",
        "object": "chat.completion",
        "created": 1,
        "model": request.model,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": usage if reply.reports_usage else None,
    }


def _chunks(completion):
    [choice] = completion["choices"]
    blank = completion | {"object": "chat.completion.chunk", "choices": [], "usage": None}
    return [
        blank | {"choices": [{"index": 0, "delta": choice["message"], "finish_reason": None}]},
        blank | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]},
        blank | {"usage": completion["usage"]},
        "[DONE]",
    ]


def _server_sent(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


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
            self._respond(reply.status, json.dumps({"error": {"message": reply.text}}), reply.headers)
        elif reply.events is not None or body.get("stream"):
            self._stream(request, reply)
        else:
            self._respond(200, json.dumps(_completion(request, reply)))

    def _stream(self, request, reply):
        events = _chunks(_completion(request, reply)) if reply.events is None else reply.events
        text = "".join(map(_server_sent, events[:1] if reply.breaks else events))
        headers = {"content-type": "text/event-stream"}
        if reply.breaks in ("drops", "stalls"):
            headers["content-length"] = len(text.encode()) + 1
            self.close_connection = True
        with suppress(ConnectionError):
            self._respond(200, text, headers | reply.headers)
            if reply.breaks == "stalls":
                self.rfile.read(1)
        if reply.breaks == "stalls":
            request.hung_up = True
            self.server.provider.announce()

    def _respond(self, status, text, headers=None):
        payload = text.encode()
        self.send_response(status)
        defaults = {"content-type": "application/json", "content-length": len(payload)}
        for name, value in (defaults | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(payload)
