import asyncio
import json
import re
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from council.records.ballot import Candidate, Consistency, Judgment
from strategies.judging import panel
from strategies.judging.arbiter import LEAST_REPLY_TOKENS, Arbiter, BallotTooLong


def decide(count, pick, *, seed=0, context=200_000, allowance=None, refuses_over=10**9):
    """`pick` takes the candidates' qualities as shown, and returns a position, or None to refuse them."""
    readings = []

    async def judge(reading):
        if len(reading.prompt) > refuses_over:
            raise BallotTooLong
        readings.append(reading)
        shown = re.findall(r'label="(\w+)">\nquality (\d+)', reading.prompt)
        place = pick([int(each) for _, each in shown])
        return json.dumps({"reason": "So.", "winner": None if place is None else shown[place][0]})

    candidates = [Candidate(leg=str(n), text=f"quality {n} " + "x" * 1000) for n in range(count)]
    arbiter = Arbiter(judge, "Task.", chars=6000, context=context, allowance=allowance)
    return asyncio.run(arbiter.decide(candidates, Random(seed))), readings


def fair(shown):
    return shown.index(max(shown))


@given(count=st.integers(2, 40), seed=st.integers(), context=st.sampled_from([3000, 8000, 200_000]))
def test_a_fair_judge_finds_the_best_in_linear_calls_that_fit_its_context(count, seed, context):
    verdict, readings = decide(count, fair, seed=seed, context=context)
    assert verdict.finalists == (str(count - 1),)
    assert len(readings) <= 2 * (count - 1)
    assert len({each.conversation for each in readings}) == len(readings)
    assert all(len(each.prompt) / 2 + min(8000, context // 4) <= context for each in readings)


@given(
    count=st.integers(2, 20),
    seed=st.integers(),
    place=st.integers(0, 20),
    context=st.sampled_from([4000, 200_000]),
)
def test_a_judge_that_names_a_place_rules_nobody_out(count, seed, place, context):
    verdict, _ = decide(count, lambda shown: min(place, len(shown) - 1), seed=seed, context=context)
    assert len(set(verdict.finalists)) == count
    assert verdict.consistency.same == 0


@given(seed=st.integers())
def test_a_judge_that_is_lost_among_many_gets_them_head_to_head(seed):
    verdict, _ = decide(5, lambda shown: fair(shown) if len(shown) == 2 else 0, seed=seed)
    assert verdict.finalists == ("4",)


@given(
    count=st.integers(1, 20),
    least=st.integers(0, 22),
    seed=st.integers(),
    context=st.sampled_from([3000, 200_000]),
)
def test_a_judge_with_a_standard_finds_the_best_that_meets_it_or_nobody(count, least, seed, context):
    verdict, _ = decide(
        count, lambda shown: fair(shown) if max(shown) >= least else None, seed=seed, context=context
    )
    assert verdict.finalists == ((str(count - 1),) if count > least else ())


@given(seed=st.integers())
def test_a_pick_that_the_other_order_refused_wins_only_if_accepted_alone(seed):
    for alone, finalists in (0, ("1",)), (None, ()):
        by_order = {(1, 0): 0, (0, 1): None, (1,): alone}
        verdict, _ = decide(2, lambda shown, by_order=by_order: by_order[tuple(shown)], seed=seed)
        assert verdict.finalists == finalists


def test_a_ballot_refused_for_its_length_becomes_a_bracket():
    assert decide(12, fair, refuses_over=5000)[0].finalists == ("11",)


def test_a_bracket_with_few_tokens_has_fewer_and_larger_heats():
    verdict, readings = decide(28, fair, context=2500, allowance=33_000)
    assert verdict.finalists == ("27",)
    assert sum(len(each.prompt) + LEAST_REPLY_TOKENS for each in readings) <= 33_000


def test_a_small_allowance_clips_the_ballot_and_withholds_the_tools():
    _, readings = decide(4, fair, allowance=15_000)
    assert sum(len(each.prompt) + LEAST_REPLY_TOKENS for each in readings) <= 10_000
    assert all("[clipped" in each.prompt and not each.inspectable for each in readings)


@pytest.mark.parametrize("records", [[(0, 0)] * 3, [(500, 500), (1, 1), (0, 0)], [(100, 80)] * 3])
def test_judges_with_nothing_against_them_count_equally(records):
    assert panel.weights([Consistency(ballots=n, same=same) for n, same in records]) == [1, 1, 1]


def test_plainly_less_consistent_judges_only_settle_what_the_best_leaves_open():
    best, *others = panel.weights([Consistency(ballots=2000, same=same) for same in (1900, 1000, 1000)])
    against = [(["b"], weight) for weight in others]
    assert panel.leaders([(["a"], best), *against]) == ["a"]
    assert panel.leaders([(["a", "b"], best), *against]) == ["b"]


def test_a_ranking_orders_those_that_did_not_win():
    judgment = Judgment(order=("a", "b", "c"), winner="b", reason="", ranking=("b", "c", "a"))
    assert panel.standings([judgment]) == {"a": 0, "b": 1, "c": 0.5}
