"""What a colleague would know before starting: the conventions, how the base fails, and the limits."""

import json
import re
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from council.records.transcript import Step, ToolCall
from council.runner_output import excerpt
from council.text import escape_tags
from workers import clock
from workers.workspace.conventions import Conventions

_LEAST_CHARS = 200
_WORD = re.compile(r"""[^\s'"=;:&|()<>]+""")


@dataclass(frozen=True)
class Briefing:
    """What members and judges are told before they start, each as far as its room allows."""

    conventions: Conventions = field(default_factory=Conventions)
    base_failure: str = ""
    offline: bool = False
    late_failure: Callable[[], Awaitable[str]] | None = None
    """Asks for `base_failure` anew, if the leg was queued while the base still ran."""

    async def with_news(self, steps: Sequence[Step]) -> "Briefing | None":
        """The briefing with the base's failure, if that is now known and these steps do not tell of it."""
        failure = await self.late_failure() if self.late_failure else ""
        is_new = failure and not any(step.role == "user" and "<base-failure>" in step.text for step in steps)
        return replace(self, base_failure=failure) if is_new else None

    def render(self, files: Sequence[str], chars: int) -> str:
        """These files of conventions and the base's failure, in about `chars`."""
        if chars < _LEAST_CHARS:
            return ""
        failure = escape_tags(excerpt(self.base_failure, chars // 2 if files else chars), "base-failure")
        parts = [
            self.of_conventions(files, chars - len(failure)),
            failure and f"Before any change, the check fails:\n<base-failure>\n{failure}\n</base-failure>",
        ]
        return "\n\n".join(filter(None, parts))

    def of_conventions(self, files: Sequence[str], chars: int) -> str:
        if not files:
            return ""
        heading = "The repository's conventions, which hold for their folder unless the task says otherwise:"
        return f"{heading}\n{self.conventions.render(files, chars)}"

    def limits(self, steps: int | None, deadline: float, tokens: int | None) -> str:
        caps = [] if steps is None else [f"{steps} steps"]
        caps += [f"{max(1, round((deadline - clock.now()) / 60))} minutes"]
        caps += [] if tokens is None else [f"{tokens:,} tokens"]
        network = " The network is off, so nothing can be installed or fetched." if self.offline else ""
        return f"Your limits: {', '.join(caps)}.{network}"


def room_for(context: int, tokens_left: int | None) -> int:
    """Characters of briefing for a member. It is sent with every request, so it takes a small part."""
    return context // 4 if tokens_left is None else min(context // 4, tokens_left // 8)


def paths_named(calls: Iterable[ToolCall]) -> Iterator[str]:
    """The `path` of each tool call, and each word of a `command`, which may be a path."""
    for call in calls:
        try:
            arguments = json.loads(call.arguments, strict=False)
            yield str(arguments.get("path") or "")
            yield from _WORD.findall(str(arguments.get("command") or ""))
        except (ValueError, AttributeError, RecursionError):
            continue  # The toolbox has told the member.
