"""A patch as a judge reads it: what matters first, and what matters least only listed when room is short."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby

from council.records.project import Patch
from strategies.evidence.changes import changes
from strategies.evidence.kinds import Kind, kinds

_INHERITED = Kind.DOCS + 0.5
_MINOR_CHARS = 20_000
"""The most of a patch's scratch and generated files that is worth a judge's tokens, whatever the room."""
_LEAST_PART = 300
_LEAST_LISTING = 600


@dataclass(frozen=True)
class _File:
    place: float
    summary: str
    diff: str


class Diff:
    """One patch's files in the order of their kinds: source, tests, docs, scratch, generated."""

    def __init__(self, patch: Patch, inherited: Collection[str] = ()) -> None:
        """`inherited` files were changed before this patch's author began, and so follow its own."""
        changed = {each.path: each for each in changes(Patch(), patch)} if patch.files else {}
        kind = kinds([each for each in changed.values() if each.path not in inherited])
        files = [
            _File(
                kind.get(file.path, _INHERITED),
                f"{file.status} {file.path} (+{file.added} -{file.removed})",
                changed[file.path].diff,
            )
            for file in sorted(patch.files, key=lambda file: file.status == "added")
        ]
        # A strategy may offer a patch that lists no files.
        self._files = sorted(files, key=lambda file: file.place) or [_File(0, "the patch", patch.readable)]
        self.whole = "".join(file.diff for file in self._files)

    def within(self, chars: int) -> str:
        """About `chars` of it at most, and a list of the files that this does not show whole."""
        shown, cut = [], []
        for file, share in zip(self._files, self._shares(chars), strict=True):
            if share >= len(file.diff):
                shown.append(file.diff)
                continue
            cut.append(file.summary)
            if share:
                part = file.diff[:share].rpartition("\n")[0] or file.diff[:share]
                shown.append(
                    f"{part}\n[clipped: {len(file.diff) - len(part):,} more characters of this file]\n"
                )
        return "".join(shown) + (_listing(cut, max(_LEAST_LISTING, chars // 10)) if cut else "")

    def _shares(self, chars: int) -> list[int]:
        """Each kind takes what it needs in turn, but leaves a fifth for the tests and docs after it."""
        shares: list[int] = []
        minor = _MINOR_CHARS
        for place, same in groupby(self._files, key=lambda file: file.place):
            sizes = [len(file.diff) for file in same]
            if place >= Kind.SCRATCH:
                own = _whole_only(sizes, min(chars, minor))
                minor -= sum(own)
            else:
                later = sum(len(file.diff) for file in self._files if place < file.place <= Kind.DOCS)
                fits = sum(sizes) <= chars
                own = _evenly(sizes, chars if fits else chars - min(later, chars // 5))
            shares += own
            chars -= sum(own)
        return shares


def _evenly(sizes: Sequence[int], chars: int) -> list[int]:
    """Small files whole, and equal parts of the large ones. With too many for that, the first ones."""
    shares = [0] * len(sizes)
    needed, count = 0, 0
    while count < len(sizes) and (needed := needed + min(sizes[count], _LEAST_PART)) <= chars:
        count += 1
    by_size = sorted(range(count or int(chars >= _LEAST_PART // 2)), key=sizes.__getitem__)
    for served, index in enumerate(by_size):
        shares[index] = min(sizes[index], chars // (len(by_size) - served))
        chars -= shares[index]
    return shares


def _whole_only(sizes: Sequence[int], chars: int) -> list[int]:
    shares = []
    for size in sizes:
        shares.append(size if size <= chars else 0)
        chars -= shares[-1]
    return shares


def _listing(summaries: Sequence[str], chars: int) -> str:
    """The list of clipped files. It is bounded, or one huge patch could cost the others their verdict."""
    lines = ["[clipped: these files are not shown whole]"]
    for listed, summary in enumerate(summaries):
        if (chars := chars - len(summary) - 1) < 0:
            lines.append(f"[and {len(summaries) - listed:,} more files]")
            break
        lines.append(summary)
    return "\n".join(lines)
