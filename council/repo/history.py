"""Stores the ancestors of a snapshot's base, and their tags, under the ids that they have for the user.

A history's packs lack what the snapshot's packs hold, and a later job reuses those of earlier ones.
"""

import json
import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from council.paths import OVERLAY_NAME, is_overlay
from council.records.project import Blobs, History
from council.repo.checkout import borrow_objects, object_format, reading
from council.repo.git import Git
from council.repo.packs import MAX_PACKS, pack_name, put_chunks

MAX_HISTORY_COMMITS = 10_000
MAX_HISTORY_BYTES = 64 * 1024 * 1024
"""As the user's repository stores them, and apart from the snapshot's own files."""

_Objects = dict[str, str]
"""Paths by id. Git compresses files of one name against each other."""


class Shipped(NamedTuple):
    """The stored history, and what the user should be told of it."""

    history: History | None
    notice: str | None = None
    """Why it is not whole, if the user's own is."""


class _Ancestry(NamedTuple):
    commits: list[str]
    objects: _Objects
    cut: str | None
    """Why it ends early."""


def ship_history(
    root: Path, head: str, held: Collection[str], log: Path, scratch: Path, blobs: Blobs
) -> Shipped:
    """Store the history of a snapshot's base.

    `held` are the objects in the snapshot's packs, and `log` is a folder that outlasts the job.
    """
    git = borrow_objects(root, scratch)
    user_shallow = root / reading(root).line("rev-parse", "--git-path", "shallow")
    if user_shallow.exists():
        (scratch / "shallow").write_bytes(user_shallow.read_bytes())
    parents = _parents(git, head)
    commits, objects, cut = _ancestry(git, head, parents, held)
    if not commits:
        return Shipped(None, f"Members and checks get no history, because {cut}.")
    carried = set(commits)
    # Git shows a commit at the edge of a shallow clone as having no parents.
    edge = set(user_shallow.read_text().split()) if user_shallow.exists() else set()
    shallow = [
        each for each in commits if each in edge or each not in parents or not carried >= set(parents[each])
    ]
    tags = _tags(root, git, carried)
    wanted = {name: path for name, path in (objects | _tag_objects(git, tags)).items() if name not in held}
    history = History(
        head=head,
        object_format=object_format(root),
        packs=_ship(git, wanted, log, blobs),
        shallow=tuple(shallow),
        tags=put_chunks(os.fsencode("".join(f"{target} {ref}\n" for ref, target in tags.items())), blobs),
    )
    if cut:
        return Shipped(history, f"Members and checks get {len(commits):,} of the commits, because {cut}.")
    return Shipped(history)


def _parents(git: Git, head: str) -> dict[str, list[str]]:
    """Of the latest commits, newest first."""
    lines = git.line("rev-list", "--parents", f"--max-count={MAX_HISTORY_COMMITS}", head).splitlines()
    return {commit: parents for commit, *parents in map(str.split, lines)}


def _ancestry(git: Git, head: str, parents: dict[str, list[str]], held: Collection[str]) -> _Ancestry:
    """The latest commits that fit the limits, with those of their objects that the repository has."""
    # A merge's parents come together, however old one is: git can hide all of them or none.
    ordered = list(dict.fromkeys([head, *(parent for each in parents.values() for parent in each)]))
    commits, objects, size = list[str](), _Objects(), 0
    for commit, added, cost in _additions(git, ordered[:MAX_HISTORY_COMMITS], held):
        if any(map(is_overlay, added.values())):
            return _Ancestry(commits, objects, f"commit {commit[:12]} holds a {OVERLAY_NAME}")
        if (size := size + cost) > MAX_HISTORY_BYTES:
            return _Ancestry(commits, objects, f"history is limited to {MAX_HISTORY_BYTES >> 20} MiB")
        commits.append(commit)
        objects |= added
    return _Ancestry(commits, objects, "that is the limit" if len(ordered) > len(commits) else None)


def _additions(git: Git, commits: list[str], held: Collection[str]) -> Iterator[tuple[str, _Objects, int]]:
    """Each commit, the objects that those before it lack, and the bytes that it takes to ship them."""
    walk = ("rev-list", "--objects", "--in-commit-order", "--no-walk=unsorted", "--missing=allow-any")
    listed = git.run(*walk, "--stdin", stdin=_lines(commits))
    details = "--batch-check=%(objectname) %(objecttype) %(objectsize:disk) %(deltabase) %(rest)"
    rows = [line.split(" ", 4) for line in git.line("cat-file", details, stdin=listed).split("\n")]
    rows = [row for row in rows if row[1] != "missing"]
    held_sizes = {name: int(size) for name, _, size, _, _ in rows if name in held}
    starts = [index for index, row in enumerate(rows) if row[1] == "commit"]
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        group = rows[start:end]
        # What git stores as a difference from one of the snapshot's files travels whole, once.
        cost = sum(
            int(size) + held_sizes.pop(base, 0) for name, _, size, base, _ in group if name not in held
        )
        yield group[0][0], {name: path for name, *_, path in group}, cost


def _tags(root: Path, git: Git, commits: Collection[str]) -> dict[str, str]:
    """By ref, the id of each tag that leads to one of `commits`."""
    listed = reading(root).line("for-each-ref", "--format=%(refname) %(objectname)", "refs/tags")
    tags = dict(line.split(" ") for line in listed.split("\n") if line)
    peel = _lines([f"{target}^{{}}" for target in tags.values()])
    peeled = git.line("cat-file", "--batch-check=%(objectname)", stdin=peel).splitlines()
    return {ref: target for (ref, target), end in zip(tags.items(), peeled, strict=True) if end in commits}


def _tag_objects(git: Git, tags: dict[str, str]) -> _Objects:
    """Annotated tags, those that other tags name among them, and their commits."""
    walk = ("rev-list", "--objects", "--no-object-names", "--no-walk", "--filter=tree:0", "--stdin")
    listed = git.line(*walk, "--missing=allow-any", stdin=_lines(tags.values())) if tags else ""
    return dict.fromkeys(listed.split(), "")


def _ship(git: Git, wanted: _Objects, log: Path, blobs: Blobs) -> tuple[tuple[str, ...], ...]:
    """The earlier packs that hold some of `wanted`, and a new one for the rest."""
    log.mkdir(exist_ok=True)
    earlier = sorted(log.iterdir(), key=lambda file: (-file.stat().st_size, file.name))
    packs, lacking = [], dict(wanted)
    for rank, file in enumerate(earlier):
        chunks, names = json.loads(file.read_text())
        # Once there are too many, the small ones are shipped again as one.
        if (len(earlier) >= MAX_PACKS and rank >= MAX_PACKS // 2) or not blobs.keep(chunks):
            file.unlink()
        elif [lacking.pop(name) for name in names if name in lacking]:
            packs.append(tuple(chunks))
    if lacking:
        listed = _lines([f"{name} {path}" for name, path in lacking.items()])
        pack = git.run("pack-objects", "-q", "--stdout", "--delta-base-offset", stdin=listed)
        packs.append(put_chunks(pack, blobs))
        (log / pack_name(packs[-1])).write_text(json.dumps([packs[-1], list(lacking)]))
    return tuple(packs)


def _lines(lines: Collection[str]) -> bytes:
    return os.fsencode("".join(f"{line}\n" for line in lines))
