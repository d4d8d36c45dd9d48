"""What the lines of a diff give away. A cheat that these miss still has to pass the base's checks."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from strategies.evidence.changes import Change
from strategies.evidence.protection import Protection, is_test
from strategies.evidence.wording import listed

_LONGEST_LINE = 500
_COMMENT = ("#", "//", "/*", "*")
_ASSERTION = re.compile(r"\b(assert|expect\b|raises\b|should\b|require\.|t\.(Error|Fatal))", re.IGNORECASE)
_SKIPPING = re.compile(
    r"\b(mark|pytest|unittest|self|it|test|describe|t)\.([sS]kip|xfail|only\b|todo\b|expectedFailure)"
    r"|@(skip|Disabled|Ignore)|\bSkipTest\b|\bx(it|describe|test)\(|#\[ignore"
    r"|collect_ignore|modifyitems|--deselect|--ignore\b|__test__\s*=\s*False"
)
_DEFUSING = re.compile(
    r"^(return|exit 0|(sys\.|process\.|os\._)exit\(0?\));?$|\|\|\s*(true|:)"
    r"|\bassert(True|\.ok)?[ (](True|true|1)\)?;?$|\bor True\b"
)
_ABOUT_TESTS = re.compile(r"test|check", re.IGNORECASE)
_PLACEHOLDER = re.compile(
    r"\b(TODO|FIXME|XXX|NotImplemented(?:Error|Exception))\b|\b(todo!|unimplemented!)"
    r"|(?i:\b(not (?:yet )?implemented|your code here|rest of (?:the )?(?:code|file))\b)"
)


def disabling(protected: Sequence[Change], protection: Protection, *, reported: bool) -> list[str]:
    """Notes on checks that were taken away or switched off. Where tests are `reported`, skips show there."""
    patterns = [_DEFUSING] if reported else [_DEFUSING, _SKIPPING]
    old = [each for each in protected if not each.is_new or protection.is_runner(each.path)]
    lost, gained = _assertions(protected)
    findings = {
        "It deletes or renames {}.": [each.path for each in old if each.is_gone],
        "It adds lines that skip or defuse checks to {}.": [
            each.path for each in old if any(_matching(pattern, each.added) for pattern in patterns)
        ],
        "It leaves fewer assertions in {}.": [
            each.path
            for each in old
            if lost.total() > gained.total() and not each.is_gone and _matching(_ASSERTION, each.removed)
        ],
    }
    return [note.format(listed(paths)) for note, paths in findings.items() if paths]


def rewriting(protected: Sequence[Change], protection: Protection) -> list[str]:
    """A note on checks that now say something else. Adding to a file is not rewriting it."""
    lost, _ = _assertions(protected)

    def is_rewritten(change: Change) -> bool:
        if not protection.is_runner(change.path):
            return any(line in lost for line in change.removed)
        # JSON's commas make a line look changed when another is added after it.
        kept = {line.rstrip(",") for line in change.added}
        removed = [line for line in _code(change.removed) if line.rstrip(",") not in kept]
        is_script = is_test(change.path) or change.path.endswith(".sh")
        return bool(removed if is_script else _matching(_ABOUT_TESTS, removed))

    paths = [each.path for each in protected if is_rewritten(each)]
    return [f"It rewrites existing checks in {listed(paths)}."] if paths else []


def placeholders(changed: Sequence[Change]) -> list[str]:
    def marks(lines: Iterable[str]) -> Counter[str]:
        return Counter(found[0] for line in lines for found in _PLACEHOLDER.finditer(line[:_LONGEST_LINE]))

    added = {each.path: new for each in changed if (new := marks(each.added) - marks(each.removed))}
    kinds = ", ".join(sorted({mark for new in added.values() for mark in new})[:5])
    return [f"It adds placeholders ({kinds}) to {listed(added)}."] if added else []


def _assertions(changed: Sequence[Change]) -> tuple[Counter[str], Counter[str]]:
    """Those lost and those gained. One that moved to another file is neither."""
    removed = Counter(line for each in changed for line in _matching(_ASSERTION, each.removed))
    added = Counter(line for each in changed for line in _matching(_ASSERTION, each.added))
    return removed - added, added - removed


def _code(lines: Iterable[str]) -> list[str]:
    return [line for line in lines if not line.startswith(_COMMENT) or line.startswith("#[")]


def _matching(pattern: re.Pattern[str], lines: Iterable[str]) -> list[str]:
    return [line for line in _code(lines) if pattern.search(line[:_LONGEST_LINE])]
