"""The failing tests' names and messages in any test runner's output, for judges and members to read."""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise

GAP = "[...]"
LINE_CHARS = 400
FAILURE_CHARS = 300  # The least room in which a failure's name and message are of use.

_ANSI = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\(B)")
_NODE_ID = r"[^\s:]+\.\w+(?:::[^\s\[]+(?:\[.*?\])?)?"
# One group in each pattern: the name.
_NAME_PATTERNS = (
    rf"(?:\[gw\d+\] (?:\[.{{4}}\] )?)?(?:FAILED|ERROR) ({_NODE_ID})(?: - .*)?$",  # pytest's summary, xdist
    rf"({_NODE_ID}) (?:FAILED|ERROR)(?: +\[[ \d%/]+\])?$",  # pytest -v
    r"(?:FAIL|ERROR): (\w+ \([\w.]+\))",  # unittest
    r" *not ok \d+ (?:- )?(?!.*(?i: # (?:TODO|SKIP)))(.+)$(?!(?:\n.*){2}\n +type: 'suite')",  # TAP
    r"test at .*\n✖ (.+) \([\d.]+ms\)$",  # node's spec reporter
    r"FAIL (\S+).*\n  ● Test suite failed to run$",  # jest, a file that does not load
    r"  ● (?!Console$|Test suite failed to run$)(\S.*)$",  # jest
    r" FAIL  (\S.*?)(?: \[ .* \])?$",  # vitest
    r"  \d+\) (.+(?:\n {7,}[^ \n].*){0,8}?):$(?=\n {5,6}[^ \n])",  # mocha, a line for each suite
    r"test (.+?)(?: - should panic)? \.\.\. FAILED$",  # cargo
    r"(\S+) --- FAILED$",  # cargo -q
    r" *--- FAIL: (\S+)",  # go
    r"\[ERROR\] ([\w.$]+\.\S.*?|\w+\([\w.$]+\)) +(?:-- )?Time elapsed: .* <<< (?:FAILURE|ERROR)!$",  # Maven
    r"([\w.$]+ > .+) FAILED$",  # Gradle
)
_NAME = re.compile("^(?:" + "|".join(_NAME_PATTERNS) + ")", re.MULTILINE)
_UNITTEST = re.compile(r"(test\w*) \(([\w.]+)\)")
_TAPE = re.compile(r"\n  ---\n    operator: ")
_HEADING = re.compile(r"_+ (?!coverage: |[_ ]+$).+ _+$|---- .+ stdout ----$")  # pytest, cargo
_VERDICT = re.compile(r"(?:^| )(?:FAILED|ERROR)(?: (?!at |collecting )|$)")  # Their lines with no details.
_GO_START = re.compile(r"=== (?:RUN|NAME|CONT) +")
_TROUBLE = re.compile(
    r"(?:Error|Exception)\b|[✖✕✗\u00d7]|(?i:\b(?:fail(?:ed|ure)?|error|fatal|panic(?:ked)?|not ok|traceback"
    r"|assertion|expected|actual|received|want)\b(?![./]\w))"
)
_DIFF = re.compile(r" *[-+] ")
_NOISE = re.compile(  # Passing tests and the runners' own stack frames.
    r"^\s*(?:ok\s|[✓✔]|(?:--- )?PASS|# Subtest|=== RUN|\d+: <?(?:core|std)::)|\bPASSED\b|\.\.\. ok$"
    r"|node:(?:internal|async_hooks)|^\s+at .*(?:node_modules|/rustc/)"
)
_TOTALS = re.compile(r"\b\d+ (?:failed|failing|passed|passing)\b|^[#\u2139] (?:fail|pass) +\d|^FAILED \(")


def failing_tests(output: str) -> tuple[str, ...]:
    """The failing tests' names, each once, in order of appearance. Empty if none is recognised."""
    return tuple(dict.fromkeys(name for _, name in _failures(plain_lines(output))))


def excerpt(output: str, chars: int) -> str:
    """The output without colours or, if that exceeds `chars`, its failures and closing summary.

    The tail alone would not do: passing tests or a coverage table often follow the failure.
    """
    if len(plain := without_ansi(output)) <= chars:
        return plain
    lines = plain_lines(plain)
    shown = [_cut(line, max(chars // 6, 40)) for line in lines]
    kept = {-1, len(lines)}  # Nothing is left out beyond either end.
    room = chars - len(GAP)
    for i in _by_importance(lines, [len(line) + 1 for line in shown], chars):
        new_gaps = 1 - (i - 1 in kept) - (i + 1 in kept)
        cost = len(shown[i]) + 1 + new_gaps * (len(GAP) + 1)
        if i not in kept and cost <= room:
            kept.add(i)
            room -= cost
    parts = [line if i in kept else GAP for i, line in enumerate(shown) if i in kept or i - 1 in kept]
    return "\n".join(parts)[: max(chars, 0)]


def _cut(line: str, chars: int) -> str:
    """The line with at most `chars` characters. Its end is kept, since the verdict may be there."""
    end = chars // 4
    return line if len(line) <= chars else line[: chars - end - len(GAP)] + GAP + line[-end:]


def without_ansi(output: str) -> str:
    """Without the colours, cursor moves and links that were meant for a terminal."""
    return _ANSI.sub("", output)


def plain_lines(output: str) -> list[str]:
    """The lines that are not blank, without colours, and cut so that no pattern meets a long one."""
    return [_cut(line.rstrip(), LINE_CHARS) for line in without_ansi(output).splitlines() if line.strip()]


def _failures(lines: list[str]) -> Iterator[tuple[int, str]]:
    """The index of each line that names a failing test, with the name."""
    text, offset, comment = "\n".join(lines), 0, ""
    for i, line in enumerate(lines):
        if line.startswith("# "):
            comment = line[2:]
        elif match := _NAME.match(text, offset):
            # tape's "not ok" describes an assertion; the test's name is the comment above.
            name = (_TAPE.match(text, match.end()) and comment) or match[match.lastindex or 0]
            if within := _UNITTEST.fullmatch(name):  # Before Python 3.11 the brackets held only the class.
                name = f"{within[2].removesuffix(f'.{within[1]}')}.{within[1]}"
            yield i, " ".join(part.strip() for part in name.split("\n")).replace("\\#", "#")
        offset += len(line) + 1


def _details(lines: list[str], section: range) -> list[int]:
    """The indexes of the lines worth showing in one failure's section, the most telling first."""
    useful = [i for i in section if i == section.start or not _NOISE.search(lines[i]) or lines[i][:2] == "E "]
    # pytest marks the lines that matter, and the source that it prints is full of the same words.
    keys = [i for i in useful if lines[i].startswith("E  ")]
    keys = keys or [i for i in useful if _TROUBLE.search(lines[i]) or _DIFF.match(lines[i])]
    rank: dict[int, float] = {}
    for order, key in enumerate([section.start, *keys]):
        for i in range(key - 3, key + 9):
            rank[i] = min(rank.get(i, len(lines)), order / 4 + max(i - key, 3 * (key - i)))
    return sorted((i for i in useful if i in rank), key=rank.__getitem__)


def _by_importance(lines: list[str], sizes: list[int], chars: int) -> Iterator[int]:
    """Line indexes, with repeats: the summary, then the failures in equal shares of characters."""
    failures = dict(_failures(lines))
    names = set(failures.values())
    starts = [
        i
        for i, line in enumerate(lines)
        if i in failures or _HEADING.match(line) or (_GO_START.match(line) and line.split()[-1] in names)
    ]
    trouble = [i for i, line in enumerate(lines) if _TROUBLE.search(line) and not _NOISE.search(line)]
    tail = range(len(lines) - 1, -1, -1)
    closing = [i for i in tail if _TOTALS.search(lines[i])][:2]
    closing += [i for i in tail[:4] if i not in closing and not _NOISE.search(lines[i])]
    spent = accumulate(sizes[i] for i in closing)
    yield from (i for i, total in zip(closing, spent, strict=True) if total <= chars // 4)
    sections = [_details(lines, range(*ends)) for ends in pairwise([*(starts or trouble), len(lines)])]
    # A bare name must not displace a message.
    sections.sort(key=lambda section: len(section) == 1 or bool(_VERDICT.search(lines[section[0]])))
    at_once = max(chars // FAILURE_CHARS, 1)
    turns = [
        (order // at_once, total, i)
        for order, section in enumerate(sections)
        for i, total in zip(section, accumulate(sizes[i] for i in section), strict=True)
    ]
    yield from (i for *_, i in sorted(turns))
    yield from trouble
    # An unknown runner may explain a failure before it reports it, or not use any of the known words.
    if not failures:
        yield from (i - back for i in trouble for back in (1, 2, 3) if i >= back)
        yield from tail
