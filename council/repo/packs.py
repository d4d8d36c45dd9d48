"""Moves snapshots through `Blobs` as git packs, each holding only what the ones before it lack."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from council.records.project import Blobs, History, Snapshot
from council.repo.private import PrivateRepo

CHUNK_BYTES = 1024 * 1024
MAX_PACKS = 64
"""A new worker fetches every pack of a snapshot, so after this many the next one starts afresh."""

_SMALL_BYTES = 1024
"""Below this, git's own header hides whether a file compresses."""


def put_chunks(data: bytes, blobs: Blobs) -> tuple[str, ...]:
    starts = range(0, len(data), CHUNK_BYTES)
    return tuple(blobs.put(data[start : start + CHUNK_BYTES]) for start in starts)


def get_chunks(chunks: tuple[str, ...], blobs: Blobs) -> bytes:
    return b"".join(blobs.get(digest) for digest in chunks)


def pack_name(chunks: tuple[str, ...]) -> str:
    return hashlib.sha256("".join(chunks).encode()).hexdigest()[:32]


def shipped_from(repo: PrivateRepo) -> list[Snapshot]:
    """Earlier snapshots, oldest first. Each has the packs of the one before it, and one more."""
    log = repo.path / "shipped"
    lines = log.read_text().splitlines() if log.exists() else []
    return [Snapshot.model_validate_json(line) for line in lines]


def ship(repo: PrivateRepo, commit: str, blobs: Blobs) -> Snapshot:
    """Store whatever `blobs` lacks of `commit`."""
    shipped = shipped_from(repo)
    if shipped and not blobs.keep([digest for chunks in shipped[-1].packs for digest in chunks]):
        shipped = _start_afresh(repo, commit)
    for earlier in shipped:
        if earlier.commit == commit:
            return earlier
    if shipped and _is_wasteful(repo, commit, shipped):
        shipped = _start_afresh(repo, commit)
    chunks = put_chunks(_pack(repo, commit, [earlier.commit for earlier in shipped]), blobs)
    snapshot = Snapshot(commit=commit, packs=(*(shipped[-1].packs if shipped else ()), chunks))
    (repo.path / "shipped").write_text("\n".join(each.model_dump_json() for each in [*shipped, snapshot]))
    return snapshot


def ship_after(snapshot: Snapshot, repo: PrivateRepo, commit: str, blobs: Blobs) -> Snapshot:
    """Store a commit of `repo`, which holds `snapshot` too, as one more pack after that one's."""
    chunks = put_chunks(_pack(repo, commit, [snapshot.commit]), blobs)
    return Snapshot(commit=commit, packs=(*snapshot.packs, chunks))


def objects_in(repo: PrivateRepo, snapshot: Snapshot) -> set[str]:
    """The ids of all that its packs hold, which includes the snapshots before it."""
    commits = [each.commit for each in shipped_from(repo)[: len(snapshot.packs)]]
    return set(repo.git.line("rev-list", "--objects", "--no-object-names", *commits).split())


def fetch(repo: PrivateRepo, shipped: Snapshot | History, blobs: Blobs) -> None:
    """Add its packs to `repo`, leaving out those that it has."""
    for chunks in shipped.packs:
        fetched = repo.path / f"fetched-{pack_name(chunks)}"
        if not fetched.exists():
            repo.git.run("index-pack", "--stdin", "--fix-thin", stdin=get_chunks(chunks, blobs))
            fetched.write_text("\n".join(chunks))


@contextmanager
def unpacked(snapshot: Snapshot, blobs: Blobs) -> Iterator[PrivateRepo]:
    """A temporary repository that holds the snapshot."""
    with tempfile.TemporaryDirectory(prefix="council-") as scratch:
        repo = PrivateRepo(Path(scratch))
        repo.create()
        fetch(repo, snapshot, blobs)
        yield repo


def _pack(repo: PrivateRepo, commit: str, earlier: list[str]) -> bytes:
    # The commits are unrelated, so git leaves out what they share only if their trees are named.
    objects = repo.git.run("rev-list", "--objects", commit, *(f"^{each}^{{tree}}" for each in earlier))
    # A line "-ID" lets changed files and folders travel as differences from that commit's.
    delta_base = f"-{earlier[-1]}\n".encode() if earlier else b""
    ordinary, incompressible = _by_compressibility(repo, objects)
    command = ("pack-objects", "-q", "--stdout", "--delta-base-offset")
    pack = repo.git.run(*command, stdin=delta_base + ordinary)
    if not incompressible:
        return pack
    # Git would compress these again and compare each with ten others, for nothing. A window of one
    # still finds a file's earlier version.
    hurried = ("--compression=0", f"--window={1 if earlier else 0}")
    return _joined(pack, repo.git.run(*command, *hurried, stdin=delta_base + incompressible))


def _by_compressibility(repo: PrivateRepo, objects: bytes) -> tuple[bytes, bytes]:
    """Split the lines of `rev-list --objects` into the ordinary, and those that git stored no smaller."""
    details = "--batch-check=%(objectsize) %(objectsize:disk) %(objectname) %(rest)"
    ordinary, incompressible = bytearray(), bytearray()
    for row in repo.git.run("cat-file", details, stdin=objects).split(b"\n")[:-1]:
        size, stored, line = row.split(b" ", 2)
        group = incompressible if int(size) >= _SMALL_BYTES and int(stored) > 0.97 * int(size) else ordinary
        group.extend(line + b"\n")
    return bytes(ordinary), bytes(incompressible)


def _joined(*packs: bytes) -> bytes:
    """One pack of them all. A pack is 8 fixed bytes, a count of objects, the objects, and a SHA-1."""
    count = sum(int.from_bytes(pack[8:12]) for pack in packs)
    parts: list[bytes | memoryview] = [packs[0][:8], count.to_bytes(4)]
    parts += (memoryview(pack)[12:-20] for pack in packs)
    checksum = hashlib.sha1(usedforsecurity=False)
    for part in parts:
        checksum.update(part)
    return b"".join([*parts, checksum.digest()])


def _is_wasteful(repo: PrivateRepo, commit: str, shipped: list[Snapshot]) -> bool:
    """Whether the earlier packs hold much that `commit` lacks, which its job would keep from deletion."""

    def size(*revisions: str) -> int:
        return int(repo.git.line("rev-list", "--objects", "--disk-usage", *revisions))

    waste = size(*(earlier.commit for earlier in shipped), f"^{commit}^{{tree}}")
    return waste > CHUNK_BYTES // 4 and waste > size(commit) // 10


def _start_afresh(repo: PrivateRepo, commit: str) -> list[Snapshot]:
    """Forget the earlier snapshots, and the objects that only they had."""
    (repo.path / "shipped").unlink()
    repo.git.run("prune", "--expire=now", commit)
    return []


def cached_chunks(cache: Path) -> list[str]:
    """The chunks whose content a producer's or a worker's cache holds."""
    sent = [chunks for each in shipped_from(PrivateRepo(cache / "git"))[-1:] for chunks in each.packs]
    fetched = [marker.read_text().split() for marker in cache.glob("*/fetched-*")]
    return [digest for chunks in (*sent, *fetched) for digest in chunks]
