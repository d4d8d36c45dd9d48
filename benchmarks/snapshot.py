"""What a second job on a large repository ships after a one-line commit."""

from collections.abc import Iterator
from pathlib import Path
from random import Random

from benchmarks.support.report import Figure
from benchmarks.support.workloads import finish_wide, redis_totals, submit_wide, timed_fleet
from tests.support.repos import commit, make_repo

FILES = 5000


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
