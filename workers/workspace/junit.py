"""Single tests' results, from JUnit XML that a candidate's code may have written."""

import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

from council.records.project import Report

MAX_REPORT_BYTES = 32 * 1024 * 1024
_MAX_TEXT = 300
_NOT_SEARCHED = {".git", ".venv", "node_modules", ".tox", ".nox"}
_NOT_SKIPS = ("pytest.xfail", "todo")
_CRASH = re.compile(r"(?![\w.]*(?:Assert|Expectation))[\w.]*(?:Error|Exception)\b")
_PATH_OR_ADDRESS = re.compile(r"0x[0-9a-fA-F]{6,}|(?<![\w.])/(?:[\w.@+-]+/)+[\w.@+-]*")


def own_files(root: Path) -> Iterator[Path]:
    """The files of a tree, without those of git and of dependencies."""
    for parent, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name not in _NOT_SEARCHED]
        yield from (Path(parent, name) for name in names)


def xml_files(root: Path) -> set[tuple[Path, int]]:
    """The XML files in a tree, with their times of change, to tell which ones a command wrote."""
    found = (path for path in own_files(root) if path.suffix == ".xml" and os.path.lexists(path))
    return {(path, path.lstat().st_ctime_ns) for path in found}


def read_reports(paths: Iterable[Path], clean: Callable[[str], str] = str) -> Report | None:
    """Read JUnit files. None if they list no test or are too large, as a part would mislead."""
    files = [path for path in paths if is_plain_file(path)]
    if sum(path.stat().st_size for path in files) > MAX_REPORT_BYTES:
        return None
    passed, skipped, failed = set[str](), set[str](), dict[str, str | None]()
    reasons = {}
    for case in (case for path in files for case in _cases(path)):
        name = clean("::".join(filter(None, [case.get("classname"), case.get("name")])))[:_MAX_TEXT]
        if case.find("error") is not None:
            failed[name] = None
        elif (failure := case.find("failure")) is not None:
            failed[name] = _assertion(failure)
        elif (skip := case.find("skipped")) is not None:
            skipped.add(name)
            if skip.get("type") not in _NOT_SKIPS:
                reasons[name] = clean(_reason(skip))
        else:
            passed.add(name)
    if not (passed or skipped or failed):
        return None
    return Report(
        passed=tuple(sorted(passed - skipped - failed.keys())),
        skipped=tuple(sorted(skipped - failed.keys())),
        failed=dict(sorted(failed.items())),
        skip_reasons={name: reason for name, reason in reasons.items() if name not in failed},
    )


def is_plain_file(path: Path) -> bool:
    """Whether it is a readable file reached by no link. No command is running that could change that."""
    unlinked = os.path.realpath(path) == str(path)
    return unlinked and os.access(path, os.R_OK) and stat.S_ISREG(path.lstat().st_mode)


class _WithoutEntities(TreeBuilder):
    def doctype(self, *_: str | None) -> None:
        raise ParseError("A report has no DOCTYPE.")


def _cases(path: Path) -> Iterator[Element]:
    parser = XMLParser(target=_WithoutEntities())
    try:
        parser.feed(path.read_bytes())
        root = parser.close()
    except (ParseError, ValueError, LookupError):  # The last two are for an encoding that expat lacks.
        return
    if root.tag in ("testsuite", "testsuites"):
        yield from root.iter("testcase")


def _reason(skip: Element) -> str:
    text = skip.get("message") or skip.text or ""
    if text == "collection skipped":  # pytest, for a whole module.
        text = (skip.text or "").partition("Skipped: ")[2].removesuffix(")")[:-1]
    return text.strip().partition("\n")[0][:_MAX_TEXT]


def _assertion(failure: Element) -> str | None:
    line = (failure.get("message") or failure.text or "").strip().partition("\n")[0][:_MAX_TEXT]
    if not line or _CRASH.match(line) or _CRASH.match(failure.get("type", "")[:_MAX_TEXT]):
        return None
    return _PATH_OR_ADDRESS.sub("...", line)
