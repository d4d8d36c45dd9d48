"""Having members read a change: all of it each, or else shared out by file."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pathspec import PathSpec

from council.records.leg import Commentary
from council.records.review import SEVERITIES, Change, Unread
from council.strategy import Context, Leg, Member
from council.strategy.context import is_reusable
from council.text import clip_end
from strategies.reviewing.pieces import Piece, pieces

SKIPPED_CHARS = 20_000
"""A file that `skip` names is still shown if its diff is no longer than this."""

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
    "Your files hold the change, and `git diff {base}` shows it. Report the defects that it brings in, one "
    "to a finding, and no matters of taste. A blocker must not be merged, a major defect should be mended "
    "first, and a minor one can wait. `file` is a path from the root, and `line` counts from 1 in the file "
    "as it is now, or as it was if it is deleted. Wherever you can, give `reproduce`: a shell command that "
    "fails because of the defect, and passes without it. council runs it on fresh copies of the change and "
    "of the base, so it must itself write any file that it needs. Try it first. With no defects, give an "
    "empty list."
)
_SHARED = " The diff is your part of a larger one. Other members read the rest."

Part = list[Piece]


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
    turns = _turns(job.members, len(parts))
    turns = await _affordable(job, turns, chars)
    legs = await asyncio.gather(*(_read(job, change, chars, parts, *turn) for turn in turns))

    missed = dict.fromkeys(range(len(parts)), "the budget or the children ran out")
    missed |= {number: f"{leg.id} failed" for (_, _, number), leg in zip(turns, legs, strict=True)}
    read = {number for (_, _, number), leg in zip(turns, legs, strict=True) if not leg.failure}
    begun = {piece.path for number in read for piece in parts[number]}
    unread = {
        piece.path: why for number, why in missed.items() if number not in read for piece in parts[number]
    }
    named = [
        Unread(file=path, reason=f"in part: {why}" if path in begun else why) for path, why in unread.items()
    ]
    return Coverage(legs, len(change.files), left_out, named)


def _parts(change: Change, chars: int, skip: Sequence[str]) -> tuple[list[Part], list[Unread]]:
    """Neighbours stay together. Deleted files come last, so that a short budget misses those."""
    is_skipped = PathSpec.from_lines("gitignore", skip).match_file
    parts: list[Part] = []
    left_out, room = [], 0
    for file in sorted(change.files, key=lambda file: file.status == "deleted"):
        if is_skipped(file.path) and (file.unreadable or len(file.diff) > min(chars, SKIPPED_CHARS)):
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


def _turns(members: Sequence[Member], parts: int) -> list[tuple[str, Member, int]]:
    """Each leg's key, member and part. Every member gets a part, and every part a member."""
    if parts == 1:
        return [(member.name, member, 0) for member in members]
    dealt = [(members[turn % len(members)], turn % parts) for turn in range(max(len(members), parts))]
    # A part may have only this reader, who must then look for every kind of defect.
    return [
        (f"{member.name}/part-{part + 1}", member.model_copy(update={"role": None}), part)
        for member, part in dealt
    ]


async def _affordable(
    job: Context, turns: list[tuple[str, Member, int]], chars: int
) -> list[tuple[str, Member, int]]:
    """The first turns, as far as each leg that is paid for gets a child, and a token for each character."""
    if len(turns) == len(job.members):
        return turns
    unpaid = [place for place, (key, _, _) in enumerate(turns) if not is_reusable(job, key)]
    budget = job.limits.budget_tokens
    most = max(len(job.members), budget * 3 // 4 // chars if budget else len(turns))
    wanted = min(most, len(unpaid)) - len(job.members)
    count = len(job.members) + (await job.extend_plan("parts", wanted) if wanted > 0 else 0)
    return [turn for place, turn in enumerate(turns) if place not in unpaid[count:]]


async def _read(
    job: Context, change: Change, chars: int, parts: Sequence[Part], key: str, member: Member, number: int
) -> Leg:
    own = {piece.path for piece in parts[number]}
    others = "\n".join(f"{file.status} {file.path}" for file in change.files if file.path not in own)
    shown = {
        "the commit messages": clip_end(change.messages, chars // 4),
        "the other changed files": Commentary(clip_end(others, chars // 10)),
        "the diff": "".join(piece.text for piece in parts[number]),
    }
    return await job.run(
        key,
        member.model_copy(update={"competes": False}),
        instruction=_INSTRUCTION.format(base=change.base_commit[:12]) + (_SHARED if parts[1:] else ""),
        shown={title: text for title, text in shown.items() if text},
        # An outside agent obeys its instruction files by itself, so it must find the base's.
        tree=change.restored if member.harness else None,
        contract=FINDINGS,
    )
