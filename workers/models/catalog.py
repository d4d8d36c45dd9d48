"""A worker's way to every model that it can reach. Importing this imports no SDK."""

import asyncio
import gc
import logging
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from pydantic import SecretStr

from council.config.clouds import CLOUDS
from council.config.connections import ProviderAccess
from council.config.providers import available_providers, connection, key_variables
from council.config.schema import Settings
from council.errors import CouncilError
from council.records.attachment import Attachment
from council.records.failure import Failure
from council.records.models import ModelName
from council.records.roster import ModelFacts, Price
from council.records.usage import Usage
from council.routing.apis import Protocol, check_model, protocol_of
from council.routing.contexts import DEFAULT_CONTEXT
from council.routing.media import why_unfit
from workers.errors import AttemptFailed
from workers.models.exchange import Request, RequestFailed, Send, presentable
from workers.models.interface import Meter, Model
from workers.models.metered import MeteredModel
from workers.models.output_caps import OutputCaps
from workers.models.providers.logins import sign_in

if TYPE_CHECKING:
    from pydantic_ai.models import Model as SdkModel

    from workers.models.endpoint import ModelEndpoint
    from workers.models.local.servers import LocalServer, LocalServers

log = logging.getLogger(__name__)

FREE = Price(input=0, output=0)


@dataclass(frozen=True)
class _Route:
    """All that the attempts on one model share."""

    endpoint: "ModelEndpoint"
    model: "SdkModel"
    context: int | None
    """From the price table."""
    cost: Callable[[ModelFacts, Usage], float | None]


@dataclass(frozen=True)
class _Found:
    """A model that is ready to be asked."""

    name: ModelName
    reach: ProviderAccess
    route: _Route
    facts: ModelFacts
    """The user's, completed by what its server and the price table say."""
    server: "LocalServer | None" = None
    is_ollama: bool = False

    def sender(self, thinking: str | None) -> Send:
        from workers.models.endpoint import Options

        options = Options(thinking, self.facts.cache, self.facts.context if self.is_ollama else None)
        return partial(self.route.endpoint.send, self.route.model, options)


_RouteKey = tuple[ModelName, ProviderAccess, Protocol]


class Models:
    """Opens a model by its name, ready for metered requests."""

    def __init__(self, settings: Settings, environ: Mapping[str, str]) -> None:
        self._settings = settings
        self._environ = environ
        self._keys = frozenset(environ.get(name, "").strip() for name in key_variables(settings))
        self._endpoints: dict[tuple[ProviderAccess, Protocol], ModelEndpoint] = {}
        self._routes: dict[_RouteKey, _Route] = {}
        self._routing: defaultdict[_RouteKey, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._local: LocalServers | None = None
        self._loading = threading.Lock()

    async def open(
        self,
        model: str,
        facts: ModelFacts,
        meter: Meter,
        *,
        by_harness: bool = False,
        media: Mapping[Attachment, bytes] = {},
    ) -> Model:
        """The model as one attempt uses it, or `AttemptFailed` if this worker cannot reach it.

        `media` holds the images and PDFs that the attempt's steps refer to.
        """
        with self._failing_the_attempt(model):
            found = await self._find(model, facts, by_harness=by_harness)
        name, reach, route, facts, server = found.name, found.reach, found.route, found.facts, found.server
        if why := why_unfit(model, facts, media):
            raise AttemptFailed(Failure.PROVIDER, f"Nothing was sent to {name.plain}: {why}.")
        effort = name.thinking and route.endpoint.effort(route.model, name.thinking, facts.efforts)
        # A model that never thinks may refuse even to be told not to.
        thinking = None if facts.efforts == ("off",) else effort
        return MeteredModel(
            name=name.plain,
            context=facts.context or DEFAULT_CONTEXT,
            whole_file=bool(facts.whole_file),
            caps=OutputCaps.of(effort, facts.max_output, route.endpoint.most_output(route.model)),
            patience_seconds=self._settings.patience_seconds,
            send=found.sender(thinking),
            effort=effort,
            cost=partial(route.cost, facts),
            meter=meter,
            keys=self._keys | {reach.key.get_secret_value()} if reach.key else self._keys,
            slot=server.slots if server else nullcontext(),
            small=bool(server and server.small),
            media=media,
        )

    def warm_up(self, models: Iterable[str] = ()) -> None:
        """Import the SDKs for these models, or else for every provider that is set up. It blocks.

        It asks no server, and never raises: `open` reports the same fault, where a user will see it.
        """
        # OpenRouter's names hold a slash.
        for model in list(models) or [f"{provider}/any/model" for provider in self._providers_set_up()]:
            try:
                name = ModelName.parse(model)
                reach = self._connection(name)
                # A local server has no address yet, and needs the same SDK as Ollama.
                reach = ProviderAccess("ollama") if reach.kind == "local" else reach
                if reach.kind not in CLOUDS:  # They would have to sign in first.
                    self._load(name, reach, protocol_of(name, reach, None), login=None)
            except CouncilError as error:
                said = presentable(str(error), self._keys)
                log.warning(
                    "Cannot use %s: %s", model.partition("/")[0], said, extra={"action": "bad_provider"}
                )

    async def check(self, model: str) -> str | None:
        """What is wrong with this model, if anything. Spends no tokens, and starts no local model."""
        try:
            name = ModelName.parse(model)
            check_model(name, self._settings)
            reach = self._connection(name)
            if reach.kind == "local":
                return None
            route = await self._route(name, reach, self._own_facts(model))
            problem = await route.endpoint.listings.check(name.name)
        except CouncilError as error:
            problem = str(error)
        return problem and presentable(problem, self._keys)

    async def facts_of(self, model: str) -> ModelFacts:
        """What an attempt would work with, or `AttemptFailed`. It is as free as `check`."""
        if ModelName.parse(model).provider == "local":
            from workers.models.local.servers import CONTEXT_PER_SLOT

            facts = self._own_facts(model)
            if self._environ.keys() & {"LLAMA_ARG_CTX_SIZE", "LLAMA_ARG_N_PARALLEL"}:
                return facts  # Only the running server could say.
            return facts.model_copy(
                update={"context": min(facts.context or CONTEXT_PER_SLOT, CONTEXT_PER_SLOT)}
            )
        with self._failing_the_attempt(model):
            return (await self._find(model, self._own_facts(model))).facts

    async def who_answers(self, model: str, request: Request) -> str | None:
        """Sends one request that no budget covers, and returns the model's name as its reply gives it."""
        with self._failing_the_attempt(model):
            found = await self._find(model, self._own_facts(model))
        try:
            response = await found.sender(None)(request)
        except RequestFailed as failed:
            raise AttemptFailed(failed.failure, presentable(failed.message, self._keys)) from None
        return response.answered_as and presentable(response.answered_as, self._keys)

    async def close(self) -> None:
        for endpoint in list(self._endpoints.values()):
            await endpoint.close()
        if self._local:
            await self._local.close()

    @contextmanager
    def _failing_the_attempt(self, model: str) -> Iterator[None]:
        try:
            yield
        except CouncilError as error:
            raise AttemptFailed(Failure.PROVIDER, presentable(f"{model}: {error}", self._keys)) from None

    async def _find(self, model: str, facts: ModelFacts, *, by_harness: bool = False) -> _Found:
        name = ModelName.parse(model)
        reach, server, served = self._connection(name), None, None
        if facts.tools is False or (facts.tools and facts.whole_file is None):
            facts = facts.model_copy(update={"whole_file": not facts.tools})
        if reach.kind == "local":
            server = await self._serve(name)
            reach, facts = (
                ProviderAccess("local", server.url, SecretStr(server.key)),
                _as_served(facts, server),
            )
        route = await self._route(name, reach, facts)
        listings = route.endpoint.listings
        if reach.kind == "ollama":
            from workers.models.providers.ollama import as_ollama_serves

            seconds = self._settings.silence_seconds
            served = await as_ollama_serves(listings, name.name, facts, seconds, by_harness=by_harness)
            facts = served or facts
        # Someone's own server may give a model less than the table says that it can hold.
        if not facts.context and (reach.kind == "chat" or not route.context):
            facts = facts.model_copy(update={"context": (await listings.limits(name.name)).context})
        facts = facts.model_copy(update={"context": facts.context or route.context})
        return _Found(name, reach, route, facts, server, is_ollama=served is not None)

    def _own_facts(self, model: str) -> ModelFacts:
        return self._settings.models.get(ModelName.parse(model).plain, ModelFacts())

    def _connection(self, name: ModelName) -> ProviderAccess:
        return connection(name.provider, self._settings, self._environ)

    def _providers_set_up(self) -> list[str]:
        available = available_providers(self._settings, self._environ)
        # These seem set up for many who never use them.
        unsure = {"ollama", "local", *CLOUDS}.difference(self._settings.endpoints)
        return [provider for provider in available if provider not in unsure] or ["local"]

    async def _serve(self, name: ModelName) -> "LocalServer":
        from workers.models.local.servers import LocalServers

        self._local = self._local or LocalServers()
        return await self._local.serve(name.name)

    async def _route(self, name: ModelName, reach: ProviderAccess, facts: ModelFacts) -> _Route:
        key = (name, reach, protocol_of(name, reach, facts.api))
        async with self._routing[key]:
            if key not in self._routes:
                login = await asyncio.to_thread(sign_in, reach)
                self._routes[key] = await asyncio.to_thread(self._load, *key, login)
        return self._routes[key]

    def _load(self, name: ModelName, reach: ProviderAccess, protocol: Protocol, login: object) -> _Route:
        """Build a model's route. Blocks, for seconds if an SDK has yet to be imported."""
        with self._loading, _collector_paused():
            from council.routing import prices
            from workers.models.endpoint import ModelEndpoint

            try:
                if (reach, protocol) not in self._endpoints:
                    self._endpoints[reach, protocol] = ModelEndpoint(
                        reach, protocol, self._settings.silence_seconds
                    )
                endpoint = self._endpoints[reach, protocol]
                model = endpoint.model(name, login)
            except Exception as error:  # An SDK may refuse a name, an address, a proxy or a certificate file.
                raise CouncilError(
                    f"its client could not be set up ({type(error).__name__}: {error}). Check the model's "
                    "name, and the variables for its provider, proxies and certificates."
                ) from None
            address = reach.base_url if name.provider in self._settings.endpoints else None
            listing = prices.find_listing(name, address)

            def cost(facts: ModelFacts, usage: Usage) -> float | None:
                return prices.cost(usage, facts.price or (listing and replace(listing, cache=facts.cache)))

            return _Route(endpoint, model, prices.listed_context(name, address), cost)


def _as_served(facts: ModelFacts, server: "LocalServer") -> ModelFacts:
    served = {
        "context": min(facts.context or server.context, server.context),
        "whole_file": not server.calls_tools if facts.whole_file is None else facts.whole_file,
        "price": facts.price or FREE,
    }
    return facts.model_copy(update=served)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Pause garbage collection, which only slows an SDK's import: its classes live for ever."""
    enabled, modules = gc.isenabled(), len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > modules:
            gc.freeze()
        if enabled:
            gc.enable()
