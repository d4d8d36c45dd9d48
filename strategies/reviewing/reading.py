"""Having members read a change: all of it each, or else shared out by file."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pathspec import PathSpec

from council.records.leg import Commentary
from council.records.review import SEVERITIES, Change, Unread
from council.strategy import Context, Leg, Member
from council.text import clip_end
from strategies.evidence.changes import Change as FileChange
from strategies.evidence.kinds import kinds
from strategies.reviewing.pieces import Piece, pieces

SKIPPED_CHARS = 20_000
"""A lock file, or one that `skip` names, is still shown if its diff is no longer than this."""
_LOCK_FILE = re.compile(r"(\.lock|-lock\.(json|yaml)|npm-shrinkwrap\.json|\bgo\.sum)\Z")
_PROMPT_BYTES = 10_000
"""About what a first request holds besides the diff."""

FINDINGS: dict[str, Any] = {
    "type": "object",
    "required": ["findings"],
    "properties": {
        "findings": {
            "type": "array",
            "items": {
                "type": "object",
                "required": ["file", "line", "severity", "issue"],
                "properties": {
                    "file": {"type": "string"},
                    "line": {"type": "integer"},
                    "severity": {"enum": list(SEVERITIES)},
                    "issue": {"type": "string", "pattern": r"\S"},
                    "reproduce": {"type": ["string", "null"]},
                },
            },
        }
    },
}
_INSTRUCTION = (
    "Your files hold the change. Report the defects that it brings in, one to a finding, and no matters of "
    "taste. A blocker must not be merged, a major defect should be mended first, and a minor one can wait. "
    "`file` is a path from the root, and `line` counts from 1 in the file as it is now, or as it was if that "
    "line is deleted. Wherever you can, give `reproduce`: a shell command that fails because of the defect, "
    "and passes without it. council runs it on fresh copies of the change and of the base, so it must itself "
    "write any file that it needs. Try it first. With no defects, give an empty list."
)
_SHARED = " The diff is your part of a larger one. Other members read the rest."

Part = list[Piece]


class _Turn(NamedTuple):
    """One member's reading of one part."""

    key: str
    member: Member
    part: int


@dataclass(frozen=True)
class Coverage:
    """The members' legs, and what of the change none of them has read."""

    legs: Sequence[Leg]
    files: int
    """How many the change has."""
    left_out: Sequence[Unread]
    """Files that were not meant to be read."""
    missed: Sequence[Unread]


async def read_change(job: Context, change: Change, chars: int, skip: Sequence[str]) -> Coverage:
    parts, left_out = await asyncio.to_thread(_parts, change, chars, skip)
    if not parts:
        await job.shrink_plan("nothing-to-read", len(job.members))
        return Coverage([], len(change.files), left_out, [])
    turns, legs = _turns(job.members, len(parts)), list[Leg]()
    while count := await _next_wave(job, legs, len(turns), chars):
        wave = turns[len(legs) :][:count]
        legs += await asyncio.gather(*(_read(job, change, chars, parts, turn) for turn in wave))
        if all(leg.failure for leg in legs[-count:]):
            break
    return Coverage(legs, len(change.files), left_out, _missed(parts, turns, legs))


def _parts(change: Change, chars: int, skip: Sequence[str]) -> tuple[list[Part], list[Unread]]:
    """Neighbours stay together. Source comes first and deleted files last, in case the budget is short."""
    is_skipped = PathSpec.from_lines("gitignore", skip).match_file
    parts: list[Part] = []
    left_out, room = [], 0
    kind = kinds([FileChange(file.path, False, False, (), ()) for file in change.files])
    for file in sorted(change.files, key=lambda file: (file.status == "deleted", kind[file.path])):
        is_long = file.unreadable or len(file.diff) > min(chars, SKIPPED_CHARS)
        if is_long and (is_skipped(file.path) or _LOCK_FILE.search(file.path)):
            left_out.append(Unread(file=file.path, reason="skipped"))
        elif file.unreadable:
            left_out.append(Unread(file=file.path, reason=file.unreadable))
        else:
            for piece in pieces(file, chars):
                if len(piece.text) > room:
                    parts.append([])
                    room = chars
                parts[-1].append(piece)
                room -= len(piece.text)
    return parts, left_out


def _turns(members: Sequence[Member], parts: int) -> list[_Turn]:
    """Every member gets a part, and every part a member."""
    if parts == 1:
        return [_Turn(member.name, member, 0) for member in members]
    dealt = [(members[turn % len(members)], turn % parts) for turn in range(max(len(members), parts))]
    # A part may have only this reader, who must then look for every kind of defect.
    return [
        _Turn(f"{member.name}/part-{part + 1}", member.model_copy(update={"role": None}), part)
        for member, part in dealt
    ]


async def _next_wave(job: Context, legs: Sequence[Leg], turns: int, chars: int) -> int:
    """How many more legs to start. Each needs a child, and a token for each character of its part."""
    wanted = turns - len(legs)
    planned = 0 if legs else len(job.members)
    if budget := job.limits.budget_tokens:  # A quarter stays for the arbiter.
        spent = sum(leg.usage.spent for leg in legs if not leg.reused_from)
        wanted = min(wanted, (budget * 3 // 4 - spent) // (chars + _PROMPT_BYTES))
    further = await job.extend_plan(f"parts-after-{len(legs)}", wanted - planned) if wanted > planned else 0
    return planned + further


def _missed(parts: Sequence[Part], turns: Sequence[_Turn], legs: Sequence[Leg]) -> list[Unread]:
    taken = list(zip(turns, legs, strict=False))
    read = {turn.part for turn, leg in taken if not leg.failure}
    failed = {turn.part: f"{leg.id} failed" for turn, leg in taken}
    begun = {piece.path for number in read for piece in parts[number]}
    reasons = {
        piece.path: failed.get(number, "the review stopped first")
        for number, part in enumerate(parts)
        if number not in read
        for piece in part
    }
    return [
        Unread(file=path, reason=f"in part: {why}" if path in begun else why) for path, why in reasons.items()
    ]


async def _read(job: Context, change: Change, chars: int, parts: Sequence[Part], turn: _Turn) -> Leg:
    key, member, number = turn
    own = {piece.path for piece in parts[number]}
    others = "\n".join(f"{file.status} {file.path}" for file in change.files if file.path not in own)
    shown = {
        "the commit messages": clip_end(change.messages, chars // 4),
        "the other changed files": Commentary(clip_end(others, chars // 10)),
        "the diff": "".join(piece.text for piece in parts[number]),
    }
    history = f" The base is commit {change.base_commit[:12]}." if change.base_commit else ""
    return await job.run(
        key,
        member.model_copy(update={"competes": False}),
        instruction=_INSTRUCTION + history + (_SHARED if parts[1:] else ""),
        shown={title: text for title, text in shown.items() if text},
        # An outside agent obeys its instruction files by itself, so it must find the base's.
        tree=change.restored if member.harness else None,
        contract=FINDINGS,
    )
