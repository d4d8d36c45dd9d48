"""A worker's way to every model that it can reach. Importing this imports no SDK."""

import asyncio
import gc
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from pydantic import SecretStr

from council.config.providers import Connection, available_providers, connection, key_variables
from council.config.schema import Settings
from council.errors import CouncilError
from council.records.failure import Failure
from council.records.models import ModelName
from council.records.roster import ModelFacts, Price
from council.records.usage import Usage
from workers.errors import AttemptFailed
from workers.models.exchange import Request, RequestFailed, presentable
from workers.models.interface import Meter, Model
from workers.models.metered import MeteredModel
from workers.models.output_caps import OutputCaps

if TYPE_CHECKING:
    from pydantic_ai.models import Model as SdkModel

    from workers.models.endpoint import Endpoint
    from workers.models.local.servers import LocalServer, LocalServers

DEFAULT_CONTEXT = 128_000
FREE = Price(input=0, output=0)


@dataclass(frozen=True)
class _Route:
    """All that the attempts on one model share."""

    endpoint: "Endpoint"
    model: "SdkModel"
    context: int | None
    cost: Callable[[Price | None, Usage], float | None]


class Models:
    def __init__(self, settings: Settings, environ: Mapping[str, str]) -> None:
        self._settings = settings
        self._environ = environ
        self._keys = frozenset(environ.get(name, "").strip() for name in key_variables(settings))
        self._endpoints: dict[Connection, Endpoint] = {}
        self._routes: dict[tuple[ModelName, Connection], _Route] = {}
        self._local: LocalServers | None = None
        self._loading = threading.Lock()

    async def open(self, model: str, facts: ModelFacts, meter: Meter) -> Model:
        """The model as one attempt uses it, or `AttemptFailed` if this worker cannot reach it."""
        name, reach, server = await self._reach(model)
        if facts.tools is False or (facts.tools and facts.whole_file is None):
            facts = facts.model_copy(update={"whole_file": not facts.tools})
        if server:
            facts = _as_served(facts, server)
        route = self._routes.get((name, reach)) or await asyncio.to_thread(self._route, name, reach)
        effort = name.thinking and route.endpoint.effort(route.model, name.thinking, facts.efforts)
        # A model that never thinks may refuse even to be told not to.
        thinking = None if facts.efforts == ("off",) else effort
        return MeteredModel(
            name=name.plain,
            context=facts.context or route.context or DEFAULT_CONTEXT,
            whole_file=bool(facts.whole_file),
            caps=OutputCaps.of(effort, facts.max_output, route.endpoint.most_output(route.model)),
            patience_seconds=self._settings.patience_seconds,
            send=partial(route.endpoint.send, route.model, thinking),
            effort=effort,
            cost=partial(route.cost, facts.price),
            meter=meter,
            keys=self._keys | {reach.key.get_secret_value()} if reach.key else self._keys,
            slot=server.slots if server else nullcontext(),
            small=bool(server and server.small),
        )

    def warm_up(self, models: Iterable[str] = ()) -> None:
        """Blocks while it loads what these models need: by default, every provider that has been set up."""
        for model in list(models) or [f"{provider}/any" for provider in self._providers_set_up()]:
            with suppress(CouncilError):  # `open` reports it, where a user will see it.
                name = ModelName.parse(model)
                reach = self._connection(name)
                # A local server has no address yet, and needs the same SDK as Ollama.
                self._route(name, Connection("ollama") if reach.kind == "local" else reach)

    async def check(self, model: str) -> str | None:
        """What is wrong with this model, if anything. Spends no tokens, and starts no local model."""
        try:
            name = ModelName.parse(model)
            reach = self._connection(name)
        except CouncilError as error:
            return str(error)
        if reach.kind == "local":
            return None
        route = await asyncio.to_thread(self._route, name, reach)
        problem = await route.endpoint.check(name)
        return problem and presentable(problem, self._keys)

    async def who_answers(self, model: str, request: Request) -> str | None:
        """Sends one request that no budget covers, and returns the model's name as its reply gives it."""
        name, reach, _ = await self._reach(model)
        route = await asyncio.to_thread(self._route, name, reach)
        try:
            response = await route.endpoint.send(route.model, None, request)
        except RequestFailed as failed:
            raise AttemptFailed(failed.failure, presentable(failed.message, self._keys)) from None
        return response.answered_as and presentable(response.answered_as, self._keys)

    async def close(self) -> None:
        for endpoint in list(self._endpoints.values()):
            await endpoint.close()
        if self._local:
            await self._local.close()

    async def _reach(self, model: str) -> tuple[ModelName, Connection, "LocalServer | None"]:
        try:
            name = ModelName.parse(model)
            reach = self._connection(name)
            server = await self._serve(name) if reach.kind == "local" else None
        except CouncilError as error:
            raise AttemptFailed(Failure.PROVIDER, presentable(f"{model}: {error}", self._keys)) from None
        return name, Connection("local", server.url, SecretStr(server.key)) if server else reach, server

    def _connection(self, name: ModelName) -> Connection:
        return connection(name.provider, self._settings, self._environ)

    def _providers_set_up(self) -> list[str]:
        available = available_providers(self._settings, self._environ)
        return [provider for provider in available if provider not in ("ollama", "local")] or ["local"]

    async def _serve(self, name: ModelName) -> "LocalServer":
        from workers.models.local.servers import LocalServers

        self._local = self._local or LocalServers()
        return await self._local.serve(name.name)

    def _route(self, name: ModelName, reach: Connection) -> _Route:
        """Blocks, for seconds if an SDK has yet to be imported."""
        with self._loading, _collector_paused():
            from council.routing import prices
            from workers.models.endpoint import Endpoint

            if reach not in self._endpoints:
                self._endpoints[reach] = Endpoint(reach, self._settings.silence_seconds)
            if (name, reach) not in self._routes:
                endpoint = self._endpoints[reach]
                named = name.provider in self._settings.endpoints
                listing = prices.find_listing(name, reach.base_url if named else None)
                self._routes[name, reach] = _Route(
                    endpoint,
                    model=endpoint.model(name),
                    context=listing.model.context_window if listing else None,
                    cost=lambda price, usage: prices.cost(usage, price or listing),
                )
            return self._routes[name, reach]


def _as_served(facts: ModelFacts, server: "LocalServer") -> ModelFacts:
    served = {
        "context": min(facts.context or server.context, server.context),
        "whole_file": not server.calls_tools if facts.whole_file is None else facts.whole_file,
        "price": facts.price or FREE,
    }
    return facts.model_copy(update=served)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """An SDK's import makes thousands of classes that live for ever, so collecting only slows it."""
    enabled, modules = gc.isenabled(), len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > modules:
            gc.freeze()
        if enabled:
            gc.enable()
