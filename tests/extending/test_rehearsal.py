import asyncio
from itertools import count

import pytest

from council.strategy import CouncilError, Failure, Outcome, Params, Plan, strategy
from council.strategy.definition import find
from council.strategy.testing import Diverged, Verdict, rehearse


def rehearsed(body, script=lambda request: request.id, **options):
    ticks = count()

    @strategy(Params, lambda seats, params: Plan(members=1))
    async def mine(job, params):
        return Outcome.done(str(await body(job, next(ticks))))

    return rehearse(mine, script, **options)


async def other_inputs(job, tick):
    await job.run("a", job.members[0], shown={"time": str(tick)})


async def other_key(job, tick):
    await job.run(f"a{tick}", job.members[0])


async def skips(job, tick):
    if not tick:
        await job.run("a", job.members[0])


async def first_to_end(job, tick):
    ended = []

    async def run(member):
        ended.append((await job.run(member.name, member)).text)

    await asyncio.gather(*map(run, job.members))
    return ended[0]


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (other_inputs, "other inputs"),
        (other_key, "a1"),
        (skips, "did not ask again"),
        (first_to_end, "reason"),
    ],
)
def test_a_strategy_that_goes_another_way_is_caught(body, said):
    with pytest.raises(Diverged, match=said):
        rehearsed(body)


def test_what_is_remembered_repeats():
    async def body(job, tick):
        return await job.remember("first", await first_to_end(job, tick))

    assert rehearsed(body).outcome.reason == "member-1"


def test_a_key_names_one_leg():
    with pytest.raises(CouncilError, match="two legs"):
        rehearsed(lambda job, tick: asyncio.gather(*(job.run("a", member) for member in job.members)))


def test_legs_can_be_stopped_and_children_run_out():
    async def body(job, tick):
        endless = asyncio.create_task(job.run("endless", job.members[0]))
        await job.run("quick", job.members[1])
        await job.stop("endless")
        return [(await endless).status, await job.extend_plan("more", 5)]

    def script(request):
        return asyncio.Event().wait() if request.id == "endless" else "Done."

    assert rehearsed(body, script, max_children=3).outcome.reason == "['cancelled', 2]"


def test_a_shrunk_plan_frees_only_what_it_kept():
    async def body(job, tick):
        await job.shrink_plan("less", 9)
        return await job.extend_plan("more", 9)

    assert rehearsed(body, max_children=3).outcome.reason == "3"


def test_built_in_strategies_can_be_rehearsed():
    replies = iter([{"result": "Yes.", "vote": "yes"}, "No JSON.", Failure.PROVIDER])
    voted = rehearse(find("magi"), lambda request: next(replies), params={"reflect": False})
    assert [leg.failure for leg in voted.legs.values()] == [None, "contract", "provider"]

    def script(request):
        if request.kind == "arbiter":
            return Verdict(finalists=("member-2",), reason="Best.", judgments=())
        return f"From {request.id}."

    assert rehearse(find("judge"), script).outcome.answer == "From member-2."
