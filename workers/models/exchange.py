"""One HTTP request to a model and its two possible ends, in terms that need no SDK."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from council.masking import mask_logins, mask_secrets
from council.records.attachment import Attachment
from council.records.failure import Failure
from council.records.transcript import Step
from council.records.usage import Usage
from council.text import one_line
from workers.models.interface import ToolSpec

if TYPE_CHECKING:
    from pydantic_ai.messages import ModelResponse

Converted = dict[int, tuple[Step, "ModelResponse"]]
"""An attempt's replies in the library's form, by their steps' `id`. Holding a step keeps its `id` taken."""

MAX_ERROR_LENGTH = 600
PREFIX_CHANGED = "prefix_changed"
"""Set in a reply's `native` when the steps before it are no longer those that the model was sent."""


@dataclass
class RequestProgress:
    """What is known so far of a request in flight, for the ledger if no final usage comes."""

    sent: bool = False
    """It may have reached the provider. Until then it costs nothing."""
    so_far: Usage | None = None
    """The latest counts in its stream, with the whole of its input."""


@dataclass(frozen=True)
class Request:
    """What is sent to a model."""

    steps: Sequence[Step]
    tools: Sequence[ToolSpec]
    output_cap: int
    schema: dict[str, Any] | None = None
    seed: int | None = None
    temperature: float | None = None
    converted: Converted = field(default_factory=dict, compare=False)
    progress: RequestProgress = field(default_factory=RequestProgress, compare=False)
    media: Mapping[Attachment, bytes] = field(default_factory=dict, repr=False)
    """The images and PDFs that the steps refer to."""


@dataclass(frozen=True)
class Response:
    """A model's whole reply."""

    step: Step
    usage: Usage | None
    """None if the provider reported none."""
    answered_as: str | None = None


@dataclass(eq=False)
class RequestFailed(Exception):
    """A request that brought no whole reply: why, what it cost, and whether to try again."""

    failure: Failure
    message: str
    usage: Usage | None = None
    """`Usage()` if the request cost nothing, None if nobody can tell."""
    status: int | None = None
    """The HTTP status that the provider gave, if it gave one."""
    transient: bool = False
    rate_limited: bool = False
    overflowed: bool = False
    """The request was too long for the model's context."""
    retry_after: float | None = None


Send = Callable[[Request], Awaitable[Response]]


def presentable(error: str, keys: Iterable[str]) -> str:
    """One short line with no key, password or terminal escape. Providers echo what they are sent."""
    masked = mask_logins(mask_secrets(error, keys))
    return "".join(filter(str.isprintable, one_line(masked, MAX_ERROR_LENGTH)))


class NoUserAfterTools:
    """Marks a model whose server may refuse a user turn straight after a tool result."""
