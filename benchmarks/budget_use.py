"""How much of the default budget three members that never finish can use before one is told to stop."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.support.report import Figure
from council import Client
from tests.support.fleet import Fleet, compete
from tests.support.provider import Reply, Request, prefers
from tests.support.repos import make_repo

MEMBERS = ("a", "b", "c")
BUDGET = 1_000_000
CONTEXT = 400_000


def measure(folder: Path) -> Iterator[Figure]:
    repo = make_repo(folder / "repo", {"word.txt": "wrong\n", "check.sh": "grep -qx right word.txt\n"})
    (home := folder / "worker").mkdir()
    facts = (f'[models."openai/{name}"]\ncontext = {CONTEXT}\n' for name in MEMBERS)
    (home / "council.toml").write_text("".join(facts))
    with Fleet(folder) as fleet, Client(fleet.redis.url, cwd=repo) as client:
        fleet.start_worker(home=home)
        for caches, target in (True, 0.7), (False, None):
            first, last, steps = _shares_spent(fleet, client, caches)
            what = f"{'with' if caches else 'without'} caching: share of the budget spent"
            yield Figure(
                f"{what} when a member was first told to stop",
                f"{first:.0%}, at step {steps}",
                f"≥ {target:.0%}" if target else "",
                first >= target if target else None,
            )
            yield Figure(f"{what} in the end", f"{last:.0%}", "≤ 100%", last <= 1)


def _shares_spent(fleet: Fleet, client: Client, caches: bool) -> tuple[float, float, int]:
    """By the provider's bill. The members ignore the warning, and go on until they are refused."""
    warned: list[tuple[int, int]] = []

    def works(request: Request) -> Reply:
        if "almost out of tokens" in request.turns[-1].text:
            warned.append((fleet.provider.billed, request.turn))
        change = f"echo right > word.txt; echo by-{request.model} > notes.txt"
        command = f"seq -f 'line %g of step {request.turn}' 440" if request.turn else change
        return Reply(calls=[("bash", {"command": command})], output_tokens=600)

    fleet.provider.requests.clear()
    fleet.provider.caches = caches
    fleet.models.update(dict.fromkeys(MEMBERS, works), arbiter=prefers("by-c"))
    job = client.wait(compete(client, *MEMBERS, verify="sh check.sh", budget_tokens=BUDGET, max_steps=1000))
    # One member may get no warning, if the others take several turns during one of its own.
    assert job.decided_by == "judge", job.reason
    return warned[0][0] / BUDGET, fleet.provider.billed / BUDGET, warned[0][1]
