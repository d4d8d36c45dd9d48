"""How alike patches are, once their comments, tests, docs and scratch files are left out.

Right patches resemble each other, while wrong ones are wrong in many ways. So where nothing else
separates candidates, the one most like the others is the best guess.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from council.records.result import Leg
from strategies.evidence.changes import Change
from strategies.evidence.kinds import Kind, kinds

_COMMENTS = {
    r"#.*": ".py .pyi .sh .bash .rb .pl .r .jl .ex .exs .yml .yaml .toml .cfg .tf .mk .nix",
    r"//.*|/\*.*?(?:\*/|$)|^\*(?:[\s/].*|$)": ".c .h .cc .cpp .hpp .cs .java .kt .scala .swift .go .rs .dart "
    ".js .jsx .mjs .cjs .ts .tsx .mts .cts .vue .svelte .php .scss .zig",
    r"--.*": ".sql .lua .hs",
}
_STRING = r""""[^"]*"|'[^']*'|`[^`]*`"""
_COMMENT_IN = {
    suffix: re.compile(f"({_STRING})|{comment}")
    for comment, suffixes in _COMMENTS.items()
    for suffix in suffixes.split()
}
_LONGEST_LINE = 2000


@dataclass(frozen=True)
class Essence:
    """The lines of source that a patch adds (+) and removes (-), each as its path, sign and tokens."""

    lines: frozenset[tuple[str, str, tuple[str, ...]]]

    @classmethod
    def of(cls, changed: Sequence[Change]) -> "Essence":
        lines = set()
        for each in _source(changed):
            added, removed = _code(each.path, each.added), _code(each.path, each.removed)
            lines |= {(each.path, "+", line) for line in added - removed}
            lines |= {(each.path, "-", line) for line in removed - added}
        return cls(frozenset(lines))

    def __bool__(self) -> bool:
        return bool(self.lines)

    @property
    def tokens(self) -> set[tuple[str, str]]:
        return {(sign, token) for _, sign, line in self.lines for token in line}


def likeness(essences: Sequence[Essence]) -> list[float]:
    """How like the others each patch is.

    For each, from 0 to 1: the mean Jaccard index of its tokens with each other's. Twins count too.
    """
    tokens = [each.tokens for each in essences]
    return [
        sum(sorted(len(own & other) / len(own | other) for other in tokens if own and other is not own))
        / max(1, len(tokens) - 1)
        for own in tokens
    ]


def agree(patches: Sequence[Sequence[Change]]) -> bool:
    """Whether they are the same, or add and remove the same lines of source."""
    essences = {Essence.of(each) for each in patches}
    return len(essences) == 1 and (all(essences) or len(set(map(tuple, patches))) == 1)


def changes_code(changed: Sequence[Change]) -> bool:
    """Whether more than comments, tests, docs and scratch files differ. Moving a line counts."""
    for each in _source(changed):
        hunks = each.diff.partition("\n@@")[2]
        touched = (line[1:].strip() for line in hunks.split("\n") if line.startswith(("+", "-")))
        if not hunks or _code(each.path, touched):
            return True
    return False


def alike(candidates: Sequence[Leg]) -> list[list[Leg]]:
    """Grouped by what they offer. The first of a group stands for it, and is a finished leg if any is."""
    groups: dict[str, list[Leg]] = {}
    for leg in candidates:
        offered = leg.answer if leg.patch and leg.answer else (leg.text or "").strip()
        groups.setdefault(offered, []).append(leg)
    return [sorted(group, key=lambda leg: leg.failure is not None) for group in groups.values()]


def _source(changed: Sequence[Change]) -> list[Change]:
    kind = kinds(changed)
    return [each for each in changed if kind[each.path] is Kind.SOURCE]


def _code(path: str, lines: Iterable[str]) -> Counter[tuple[str, ...]]:
    """Each line as its tokens, less any comment."""
    if comment := _COMMENT_IN.get(PurePosixPath(path).suffix.lower()):
        lines = (comment.sub(r"\1", line) if len(line) < _LONGEST_LINE else line for line in lines)
    return Counter(tokens for line in lines if (tokens := tuple(re.findall(r"\w+|\S", line))))
