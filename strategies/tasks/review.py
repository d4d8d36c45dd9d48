"""A reviewer's verdict on a change that has passed its verify command. Whatever is not a pass is a fail."""

import json
import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from council.errors import ExitCode
from council.records.roster import READ_TOOLS
from council.records.tasks import Blocker, Review
from council.strategy import Context, Failure, Patch
from strategies.common.sharing import clipped
from strategies.evidence.changes import diff_since
from strategies.tasks.fault import Fault, leg_failed, no_children

_REVIEWER = {
    "agent": "reviewer",
    "name": "reviewer",
    "tools": READ_TOOLS,
    "prompt": "You review a change against its task, and edit nothing. Only real defects block it.",
}
_INSTRUCTION = """\
Do not do the task. Review the change that was made for it, which is in your files and passes its check.
Reply with this JSON object and nothing else. A pass has no blockers, and a fail has at least one.
{"verdict": "pass" or "fail", "blockers": [{"file": "path", "line": 1, "issue": "what is wrong", \
"consequence": "what it leads to"}], "notes": "anything else"}"""
_FENCED = re.compile(r"```(?:json)?[ \t]*\r?\n(.*)```", re.DOTALL | re.IGNORECASE)

_Words = Annotated[str, StringConstraints(pattern=r"\S")]


class _Blocker(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    file: _Words
    line: int | None
    issue: _Words
    consequence: _Words


class _Reply(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    verdict: Literal["pass", "fail"]
    blockers: list[_Blocker]
    notes: str = ""


async def review(job: Context, key: str, tree: Patch) -> tuple[Review | None, Fault | None]:
    if not await job.extend_plan(key, 1):
        return None, no_children()
    shown = {"the files that it changed, with any earlier task's edits": clipped(diff_since(job.tree, tree))}
    reviewer = job.judges[0].model_copy(update=_REVIEWER)
    leg = await job.run(key, reviewer, instruction=_INSTRUCTION, shown=shown, tree=tree)
    if leg.failure not in (None, Failure.AGENT):
        return None, leg_failed(leg, ExitCode.REVIEW_FAILED)
    verdict = read_review(leg.id, leg.text or "")
    if verdict.verdict == "pass":
        return verdict, None
    findings = "\n".join([*map(str, verdict.blockers), verdict.notes]).strip()
    said = clipped((leg.text or findings) if verdict.malformed else findings)
    return verdict, Fault(
        ExitCode.REVIEW_FAILED, f"The review failed: {findings}", {"the failed review": said}
    )


def read_review(leg: str, text: str) -> Review:
    fenced = _FENCED.fullmatch(text := text.strip())
    try:
        json.loads(body := fenced[1] if fenced else text, object_pairs_hook=_each_key_once)
        reply = _Reply.model_validate_json(body)
    except ValidationError as error:
        first = error.errors()[0]
        return _malformed(leg, f"{'.'.join(map(str, first['loc'])) or 'the reply'}: {first['msg']}", text)
    except (ValueError, RecursionError):
        return _malformed(leg, "it is not one JSON object, bare or in one fence", text)
    if (reply.verdict == "fail") != bool(reply.blockers):
        return _malformed(leg, "a pass has no blockers, and a fail has at least one", text)
    blockers = tuple(Blocker(**dict(each)) for each in reply.blockers)
    return Review(leg=leg, verdict=reply.verdict, blockers=blockers, notes=reply.notes)


def _each_key_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(value := dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return value


def _malformed(leg: str, why: str, text: str) -> Review:
    notes = f"The reply is no verdict ({why}). It began: {text[:200]!r}"
    return Review(leg=leg, verdict="fail", notes=notes, malformed=True)
