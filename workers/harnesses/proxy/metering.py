"""Reserves, sends and settles an outside agent's requests, and knows when the agent must be ended."""

import asyncio
import json
import secrets
from collections import deque
from collections.abc import Callable
from functools import partial

from council.config.connections import ProviderAccess
from council.config.harnesses import Api
from council.records.failure import Failure
from council.records.models import ModelName
from council.routing.harnesses import API_NAMES, SPOKEN
from workers.errors import AttemptFailed, OutOfSteps
from workers.harnesses.proxy import requests
from workers.harnesses.proxy.replies import ReplyReader
from workers.harnesses.proxy.requests import Body, InputBounds, Refused
from workers.harnesses.proxy.server import HttpCall
from workers.harnesses.proxy.upstream import ROUTES, Rejected, Upstream
from workers.models.exchange import RequestFailed, presentable
from workers.models.interface import Input
from workers.models.metered import MeteredModel
from workers.models.protocols import needs_max_completion_tokens
from workers.models.providers.ollama import cannot_fit, too_long
from workers.models.tokens import CACHE_MEMORY

MOST_SETBACKS = 3
"""Failures at the provider, in a row. Some agents would retry for ever."""
_APIS = {prefix + route: api for api, route in ROUTES.items() for prefix in ("", "/v1")}


class Proxy:
    """The model server that one leg's outside agent talks to. It holds the agent to the job's budget."""

    def __init__(
        self,
        name: ModelName,
        model: MeteredModel,
        reach: ProviderAccess,
        *,
        steps_taken: int,
        max_steps: int,
        silence_seconds: float,
        on_change: Callable[[], None],
    ) -> None:
        self.token = f"leg-{secrets.token_hex(16)}"
        self.replies: list[str] = []
        """The text of each, in order."""
        self.fatal_error: Exception | None = None
        """Why the agent must be ended."""
        self.setback: AttemptFailed | None = None
        """What went wrong with its latest request, if it was left to try again."""
        self._name, self._model, self._kind = name, model, reach.kind
        self._upstream = Upstream(reach, model.keys, silence_seconds)
        self._steps, self._max_steps, self._on_change = steps_taken, max_steps, on_change
        self._bounds = InputBounds()
        self._setbacks = 0
        self._cached = deque([0], maxlen=CACHE_MEMORY)
        self._connections: set[asyncio.Task[None]] = set()
        self._in_flight: set[asyncio.Task[None]] = set()

    @property
    def busy(self) -> bool:
        return bool(self._in_flight)

    def accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.create_task(self._serve(HttpCall(reader, writer)))
        self._connections.add(task)
        task.add_done_callback(self._connections.discard)
        task.add_done_callback(lambda _: writer.close())

    async def wait_for_bills(self, seconds: float) -> None:
        """Wait for the requests in flight. One that is given up on is charged its whole reservation."""
        if self._in_flight:
            await asyncio.wait(self._in_flight, timeout=seconds)

    async def close(self) -> None:
        self.fatal_error = self.fatal_error or AttemptFailed(Failure.ABORT, "The leg is over.")
        for task in self._connections:
            task.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)
        await self._upstream.close()

    async def _serve(self, call: HttpCall) -> None:
        if not await call.read_head():
            return None
        shown = call.headers.get("x-api-key") or call.headers.get("authorization", "").rpartition(" ")[2]
        content = await call.read_body()
        if not secrets.compare_digest(shown.encode(), self.token.encode()):
            return call.refuse(401, "That is not this leg's token.")
        if call.method != "POST" or not (api := _APIS.get(call.path)):
            return call.refuse(404, f"Only POST to {', '.join(ROUTES.values())} is served.")
        task = asyncio.current_task()
        assert task
        self._in_flight.add(task)
        self._on_change()
        try:
            await self._answer(api, content, call)
        except Exception as error:  # The leg's own task raises it, whether it is a cap or a lost lease.
            self.fatal_error = self.fatal_error or error
            call.refuse(402, "This leg may make no more requests.")
        finally:
            self._in_flight.remove(task)
            self._on_change()
        return None

    async def _answer(self, api: Api, content: bytes | None, call: HttpCall) -> None:
        if self.fatal_error:
            raise self.fatal_error
        if self._steps >= self._max_steps:
            raise OutOfSteps(self._max_steps)
        self._steps += 1
        try:
            body = await asyncio.to_thread(self._read, api, content)
            caps, send = self._model.caps, partial(self._metered, api, call, body)
            wanted = requests.asked_cap(body) or caps.usual
            await self._model.retries().run(partial(caps.send_within_limit, send, wanted))
        except Refused as refused:
            self.setback = AttemptFailed(
                Failure.AGENT, presentable(f"Its request was refused. {refused}", ())
            )
            call.refuse(400, str(refused))
        except RequestFailed as failed:
            said = presentable(f"{self._name.plain}: {failed.message}", self._model.keys)
            if failed.failure is Failure.TIMEOUT or not (call.answered or isinstance(failed, Rejected)):
                raise AttemptFailed(failed.failure, said) from None
            self._set_back(AttemptFailed(failed.failure, said))
            if isinstance(failed, Rejected):
                call.reply(failed.status or 400, failed.body)
        else:
            call.end()

    def _read(self, api: Api, content: bytes | None) -> Body:
        if api not in SPOKEN[self._kind]:
            raise Refused(f"{self._name.provider} does not speak {API_NAMES[api]}.")
        try:
            body = json.loads(content or b"")
        except (ValueError, RecursionError):
            body = None
        if not isinstance(body, dict):
            raise Refused("A request is one JSON object of at most 32 MiB, not compressed.")
        requests.check(body)
        if self._kind == "ollama" and cannot_fit(body, context := self._model.context):
            raise AttemptFailed(Failure.AGENT, too_long(self._name.name, context, by_harness=True))
        return body

    async def _metered(self, api: Api, call: HttpCall, body: Body, cap: int) -> None:
        model, name, reading = self._model, self._name, ReplyReader(api)
        bound, digest = await asyncio.to_thread(self._bounds.measure, body)
        newer_cap = self._kind == "openai" or needs_max_completion_tokens(name.name)
        async with model.reserved(
            Input(bound, max(0, bound - max(self._cached))), cap, reading.progress
        ) as bill:
            sent_cap = bill.reservation.output
            sent = requests.outgoing(api, body, name.name, model.effort, sent_cap, newer_cap=newer_cap)
            try:
                await self._upstream.relay(api, sent, call, reading)
            except RequestFailed as failed:
                failed.transient &= not call.answered  # Half a stream cannot be taken back.
                raise
            finally:
                bill.usage = reading.usage
        self.replies.append(reading.text)
        self.setback, self._setbacks = None, 0
        if usage := bill.usage:
            counted = usage.input + usage.cache_read + usage.cache_write
            self._bounds.remember(digest, counted, usage.output)
            self._cached.append(usage.cache_read + usage.cache_write)
            if usage.output >= sent_cap < cap:
                self.setback = AttemptFailed(
                    Failure.BUDGET, "the budget ran out in the middle of a reply", limit="spending"
                )

    def _set_back(self, failed: AttemptFailed) -> None:
        self.setback = failed
        self._setbacks += 1
        if self._setbacks >= MOST_SETBACKS:
            self.fatal_error = self.fatal_error or failed
