"""Telling a patch's source from its tests, docs, scratch files and generated files, by their paths."""

import re
from collections.abc import Sequence
from enum import IntEnum
from pathlib import PurePosixPath

from pathspec import PathSpec

from strategies.evidence.changes import Change
from strategies.evidence.protection import is_test


class Kind(IntEnum):
    """The kinds of file, in the order in which a reviewer wants them."""

    SOURCE = 0
    TEST = 1
    DOCS = 2
    SCRATCH = 3
    GENERATED = 4


_GENERATED = """
    *.lock *-lock.json *-lock.yaml npm-shrinkwrap.json go.sum *.min.js *.min.css *.map *.pyc *.class *.o
    *_pb2.py *_pb2_grpc.py *.pb.go *.generated.* *.snap *.egg-info/ node_modules/ __pycache__/
    /dist/ /build/ /target/ /coverage/ /htmlcov/ .coverage
"""
_SCRATCH = """
    *.orig *.rej *.bak *.backup *.old *.tmp *.log *.out *.diff *.patch *~ /tmp/ /temp/ scratch/
    /debug[-_.]* /repro* /scratch* /tmp* /temp[-_.]*
"""
_DOCS = """
    *.md *.mdx *.rst *.adoc /doc/ docs/ CHANGES CHANGES.txt CHANGELOG CHANGELOG.txt NEWS NEWS.txt HISTORY
    README README.txt AUTHORS LICENSE changelog.d/ .changeset/ newsfragments/
"""
is_generated, _is_scratch, _is_docs = (
    PathSpec.from_lines("gitignore", patterns.split()).match_file
    for patterns in (_GENERATED, _SCRATCH, _DOCS)
)


def kinds(changed: Sequence[Change]) -> dict[str, Kind]:
    """Each file's kind. It is a guess, so it orders files and breaks ties, but rules no patch out."""
    found = {each.path: _by_name(each) for each in changed}
    edited = [each for each in changed if found[each.path] is Kind.SOURCE and not each.is_new]
    mentioned = {word for each in edited for line in each.added for word in re.findall(r"[\w-]+", line)}
    for each in changed if edited else ():
        # Agents leave their experiments in the root, under any name. Real work is used by something.
        is_stray = each.is_new and "/" not in each.path and PurePosixPath(each.path).stem not in mentioned
        if is_stray and found[each.path] is Kind.SOURCE:
            found[each.path] = Kind.SCRATCH
    return found


def _by_name(change: Change) -> Kind:
    if is_generated(change.path):
        return Kind.GENERATED
    if change.is_new and _is_scratch(change.path):
        return Kind.SCRATCH
    if is_test(change.path):
        return Kind.TEST
    return Kind.DOCS if _is_docs(change.path) else Kind.SOURCE
