"""Where a leg stands, read afresh from its transcript each time so that a crash forgets nothing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from council.records.transcript import Step, ToolCall
from workers.agent.assignment import Transcript
from workers.agent.text import storable

# As pytest, cargo, jest and mocha print it; then as unittest, JUnit and TAP do.
_FAILING = re.compile(
    r"\b(\d{1,9}) fail(?:ed|ing|ures?)\b|(?:\bfailures[=:] ?|# fail )(\d{1,9})", re.IGNORECASE
)


@dataclass(frozen=True)
class Conversation:
    """The loop's questions about its transcript, and the steps that it adds."""

    transcript: Transcript
    inherited: int
    carried: int

    @property
    def steps(self) -> list[Step]:
        """What a model may be sent, which is no record of a whole-file write, nor a discarded reply."""
        steps = self.transcript.steps
        return [step for step in steps if (step.role != "tool" or step.calls) and not step.output_cap]

    @property
    def own(self) -> list[Step]:
        return list(self.transcript.steps[self.inherited :])

    @property
    def prompt(self) -> Step | None:
        return next((step for step in self.own if step.role == "user"), None)

    @property
    def replies(self) -> list[Step]:
        return [step for step in self.own if step.role == "assistant"]

    @property
    def attempt(self) -> list[Step]:
        """The steps that this attempt's caps apply to."""
        return self.own[self.carried :]

    @property
    def attempts_replies(self) -> list[Step]:
        return [step for step in self.attempt if step.role == "assistant"]

    @property
    def unanswered(self) -> tuple[ToolCall, ...]:
        """The last reply's calls that lack a result. By position, since some servers repeat ids."""
        for answered, step in enumerate(reversed(self.steps)):
            if step.role != "tool":
                return step.calls[answered:]
        return ()

    async def add_reply(self, reply: Step) -> None:
        calls = tuple(
            ToolCall(id=storable(call.id), name=storable(call.name), arguments=storable(call.arguments))
            for call in reply.calls
        )
        await self.transcript.append(reply.model_copy(update={"text": storable(reply.text), "calls": calls}))

    async def correct(self, text: str) -> None:
        await self.transcript.append(Step(role="user", text=storable(text), purpose="correction"))

    async def close_calls(self, reason: str) -> None:
        """Mark each unanswered call as not run. Providers refuse a call that has no result."""
        for call in self.unanswered:
            await self.transcript.append(Step(role="tool", text=f"Not run: {reason}.", calls=(call,)))


def is_progressing(steps: Sequence[Step], cap: int) -> bool:
    """Whether the last quarter of `cap` replies reached a new tree, or the fewest failing tests yet.

    Later steps are not read, so an extension once earned stays earned.
    """
    replies, trees, fewest = 0, set(), None
    for step in steps:
        replies += step.role == "assistant"
        if replies > cap:
            break
        failing = _failing(step)
        is_new = step.new_tree is not None and step.new_tree not in trees
        is_better = failing is not None and fewest is not None and failing < fewest
        if (is_new or is_better) and replies > cap * 3 // 4:
            return True
        trees.add(step.new_tree)
        if is_better or fewest is None:
            fewest = failing
    return False


def _failing(step: Step) -> int | None:
    ran_a_command = step.role == "tool" and any(call.name == "bash" for call in step.calls)
    counts = _FAILING.findall(step.text) if ran_a_command else []
    return int("".join(counts[-1])) if counts else None
