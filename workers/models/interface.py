"""What the rest of a worker knows of models. No SDK is imported here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from council.records.transcript import Step
from council.records.usage import Usage

OUTPUT_FLOOR = 256
"""A request that cannot be given this many output tokens is not sent."""


@dataclass(frozen=True)
class ToolSpec:
    """A tool as a model is shown it."""

    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Reservation:
    """The tokens that are set aside for one request."""

    id: str
    input: int
    output: int
    """The output cap to send: what was asked for, or as much of it as fits."""


@dataclass(frozen=True)
class Input:
    """The size of a request's input, in tokens."""

    bound: int
    """It cannot be more."""
    likely: int
    """What will probably be charged, given what the provider has cached."""


class Meter(Protocol):
    """One attempt's access to the job's budget and the fleet's limits on its model."""

    @property
    def has_paid_work(self) -> bool:
        """The attempt has had a reply, or goes on from one."""

    async def reserve(self, size: Input, output_cap: int, floor: int = OUTPUT_FLOOR) -> Reservation:
        """Waits for the model and for headroom. Raises `AttemptFailed` if not even `floor` fits."""

    async def settle(self, reservation: Reservation, usage: Usage) -> None:
        """Replace the reservation by what was used: `Usage()` for a request that cost nothing."""

    async def affords(self, size: Input, output: int, turn: int) -> bool:
        """Whether such a request would be granted after each of the job's legs had spent `turn` more."""

    async def slow_down(self, seconds: float) -> None:
        """Hold back every worker's requests to this model."""

    async def show_delay(self, why: str) -> None: ...

    async def can_hand_over(self) -> bool:
        """Whether the leg would go on with the main model if this one failed now."""


class Model(Protocol):
    """A model as the agent loop uses it."""

    @property
    def context(self) -> int:
        """Tokens that input and output together may take."""

    @property
    def whole_file(self) -> bool:
        """Whether it cannot call tools, and so sends back whole files."""

    @property
    def small(self) -> bool:
        """A local whole-file model that loses the thread easily."""

    @property
    def effort(self) -> str | None:
        """The thinking level that it runs at, if one was asked for."""

    async def is_nearly_spent(self, steps: Sequence[Step], tools: Sequence[ToolSpec]) -> bool:
        """Whether the budget may not last for a reply to these steps and one more after it."""

    async def reply(
        self,
        steps: Sequence[Step],
        tools: Sequence[ToolSpec] = (),
        *,
        schema: dict[str, Any] | None = None,
        seed: int | None = None,
        more_than: int | None = None,
    ) -> Step:
        """The next assistant step, metered and retried, or `AttemptFailed`.

        `schema` constrains the reply of a whole-file model, and `seed` its sampling if it is local.
        `more_than` is a cap that has just proved too low.
        Thinking is never part of the step's text.
        """
