import pytest
from hypothesis import given
from hypothesis import strategies as st

from council.evaluation.figures import TrialResult, compare, wilson
from council.evaluation.recommendation import recommend
from council.records.usage import Usage


def trial(task, passes, *, arm="a", repeat=1, cost=0.5):
    """The first candidate is the one that was picked."""
    return TrialResult(
        task=str(task),
        arm=arm,
        repeat=repeat,
        job="j",
        solved=passes[0],
        decided_by="judge",
        candidates={str(seat): passed for seat, passed in enumerate(passes)},
        usage=Usage(input=10, cache_read=5, cost_usd=cost),
        seconds=1,
    )


def test_wilsons_interval_for_eight_of_ten():
    assert wilson([1] * 8 + [0] * 2).interval == pytest.approx((0.4902, 0.9433), abs=1e-4)


def test_the_gap_closed_is_a_ratio_of_sums():
    results = [trial(1, [True, False, False, False]), trial(2, [False, True]), trial(3, [False, False])]
    [arm] = compare(results, ["a"])
    assert arm.gap_closed.value == pytest.approx((1 - 0.75) / (2 - 0.75))
    assert arm.gap_closed.interval == (-1, 1)
    assert (arm.tokens.value, arm.cost_usd.value) == (15, 0.5)


def test_repeats_do_not_pass_for_more_tasks():
    [arm] = compare([trial(1, [True], repeat=repeat) for repeat in range(50)], ["a"])
    assert arm.solved == wilson([1])


def test_arms_are_compared_on_what_all_have_finished():
    first, second = compare([trial(1, [False]), trial(1, [False], arm="b"), trial(2, [True])], ["a", "b"])
    assert first.solved == second.solved


@given(st.lists(st.lists(st.booleans(), min_size=1, max_size=5), min_size=1, max_size=8))
def test_nothing_beats_the_oracle(tasks):
    [arm] = compare([trial(task, passes) for task, passes in enumerate(tasks)], ["a"])
    assert max(arm.solved.value, arm.floor.value) <= arm.ceiling.value
    assert arm.gap_closed is None or arm.gap_closed.value <= 1
    for share in (arm.solved, arm.floor, arm.ceiling):
        assert 0 <= share.interval[0] <= share.value <= share.interval[1] <= 1


def advice(solved, *, repeats=1, costs={}):  # noqa: B006
    """`solved` has a digit for each task, by arm."""
    results = [
        trial(task, [digit == "1"], arm=arm, repeat=repeat, cost=costs.get(arm, 0.5))
        for arm, digits in solved.items()
        for task, digit in enumerate(digits)
        for repeat in range(repeats)
    ]
    return recommend(results, compare(results, list(solved)), complete=True)


@pytest.mark.parametrize(
    ("solved", "best", "said"),
    [
        ({"a": "000000", "all": "111111"}, "all", "Use all"),
        ({"a": "000001", "all": "111111"}, None, "cannot tell"),
        ({"a": "000000", "b": "000000", "all": "111111"}, None, "cannot tell"),  # Three pairs were tried.
        ({"a": "00000000", "b": "11111110", "all": "11111111"}, None, "all did solve more than a."),
        ({"a": "00", "all": "00"}, None, "no arm solved a task"),
        ({"a": "11"}, None, "only one arm"),
    ],
)
def test_an_arm_is_recommended_only_if_it_beats_every_other(solved, best, said):
    recommendation = advice(solved, repeats=3)
    assert recommendation.arm == best
    assert said in recommendation.text


def test_no_claim_is_made_of_an_unknown_price():
    assert "a cost the least" in advice({"a": "1", "idle": "0", "all": "1"}, costs={"idle": 0, "all": 2}).text
    assert "cost the least" not in advice({"a": "1", "b": "1", "all": "1"}, costs={"b": None, "all": 2}).text
    assert "cost is unknown" in advice({"a": "000000", "all": "111111"}, costs={"all": None}).text


def test_a_solved_task_bears_the_cost_of_the_failures_and_the_doubt_of_a_small_sample():
    results = [trial(task, [task == 0 and arm == "a"], arm=arm) for task in range(2) for arm in "ab"]
    some, none = (arm.cost_per_solved_usd for arm in compare(results, ["a", "b"]))
    assert (some.value, none) == (1, None)
    assert some.interval == pytest.approx((0.55, 5.29), abs=0.01)
