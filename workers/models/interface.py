"""What the rest of a worker knows of models. No SDK is imported here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from council.records.transcript import Step
from council.records.usage import Usage

OVERFLOWED = "the conversation overflowed the model's context"
"""How the failure of a request that was too long begins."""
OUTPUT_FLOOR = 256
"""A request that cannot be given this many output tokens is not sent."""


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Reservation:
    id: str
    input: int
    output: int
    """The output cap to send: what was asked for, or as much of it as fits."""


class Meter(Protocol):
    """One attempt's access to the job's budget and the fleet's limits on its model."""

    async def reserve(self, input_bound: int, output_cap: int) -> Reservation:
        """Waits for the model to be free. Raises `AttemptFailed` if the request does not fit."""

    async def settle(self, reservation: Reservation, usage: Usage) -> None:
        """Replace the reservation by what was used: `Usage()` for a request that cost nothing."""

    async def slow_down(self, seconds: float) -> None:
        """Hold back every worker's requests to this model."""


class Model(Protocol):
    @property
    def context(self) -> int:
        """Tokens that input and output together may take."""

    @property
    def whole_file(self) -> bool:
        """It cannot call tools."""

    @property
    def small(self) -> bool:
        """A local whole-file model that loses the thread easily."""

    @property
    def effort(self) -> str | None:
        """The thinking level that it runs at, if one was asked for."""

    def input_bound(self, steps: Sequence[Step], tools: Sequence[ToolSpec] = ()) -> int:
        """No fewer than the input tokens that `reply` would be charged for these."""

    async def reply(
        self,
        steps: Sequence[Step],
        tools: Sequence[ToolSpec] = (),
        *,
        output_cap: int | None = None,
        schema: dict[str, Any] | None = None,
        seed: int | None = None,
    ) -> Step:
        """The next assistant step, metered and retried, or `AttemptFailed`.

        `schema` constrains the reply of a whole-file model, and `seed` its sampling if it is local.
        Thinking is never part of the step's text.
        """
