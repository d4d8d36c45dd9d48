"""What a second job on a large repository ships, and what it costs to submit incompressible files."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from random import Random

from benchmarks.support.report import Figure
from benchmarks.support.workloads import finish_wide, redis_totals, submit_wide, timed_fleet
from tests.support.repos import commit, git, make_repo, write

FILES = 5000
INCOMPRESSIBLE_MIB = 100


def source_files() -> dict[str, str]:
    """About 3 KB each, and about as compressible as code."""
    random = Random(0)
    names = [f"name_{random.getrandbits(24):x}" for _ in range(500)]
    return {
        f"package_{number % 50}/module_{number}.py": "".join(
            "{} = {}({})\n".format(*random.choices(names, k=3)) for _ in range(80)
        )
        for number in range(FILES)
    }


def measure(folder: Path) -> Iterator[Figure]:
    yield from second_job(folder)
    for count, committed in ((10, True), (10_000, False)):
        (own := folder / f"incompressible-{count}").mkdir()
        yield incompressible(own, count, committed=committed)


def cpu_seconds(work: Callable[[], object]) -> float:
    """Of this process, and the children that it waited for."""
    before = sum(os.times()[:4])
    work()
    return sum(os.times()[:4]) - before


def incompressible(folder: Path, count: int, *, committed: bool) -> Figure:
    random, size = Random(0), (INCOMPRESSIBLE_MIB << 20) // count
    files = {f"assets_{number % 50}/{number}.bin": random.randbytes(size) for number in range(count)}
    repo = make_repo(folder / "repo", {"README": "Assets\n"})
    write(repo, files)
    adding = cpu_seconds(partial(git, repo, "add", "-A"))
    git(repo, *(("commit", "-qm", "Add assets") if committed else ("reset", "-q")))
    with timed_fleet(folder) as (_, client):
        submit = partial(submit_wide, client, "instant", 2, at_once=2)
        submit()  # Imports what submitting needs.
        submitting = cpu_seconds(partial(submit, repo=repo))
    return Figure(
        f"submitting {INCOMPRESSIBLE_MIB} MiB in {count:,} incompressible files, "
        f"{'committed' if committed else 'untracked'}: CPU ÷ that of `git add`",
        f"{submitting / adding:.1f} ({submitting:.1f} s ÷ {adding:.1f} s)",
        "≤ 3",
        submitting / adding <= 3,
    )


def second_job(folder: Path) -> Iterator[Figure]:
    files = source_files()
    repo = make_repo(folder / "repo", files)
    with timed_fleet(folder) as (fleet, client):
        fleet.start_worker()

        def bytes_of_a_job() -> int:
            before = redis_totals(fleet)
            finish_wide(client, submit_wide(client, "instant", 2, at_once=2, repo=repo))
            return (redis_totals(fleet) - before)["bytes"]

        first = bytes_of_a_job()
        name, text = files.popitem()
        commit(repo, {name: text + "changed = True\n"})
        second = bytes_of_a_job()
    yield Figure(
        f"second job on a {FILES:,}-file repository: bytes shipped ÷ the first's",
        f"{second / first:.2%} ({second / 1e3:.0f} kB ÷ {first / 1e6:.1f} MB)",
        "≤ 2%",
        second / first <= 0.02,
    )
