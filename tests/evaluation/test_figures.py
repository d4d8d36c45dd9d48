import pytest
from hypothesis import given
from hypothesis import strategies as st

from council.evaluation.figures import TrialResult, compare, wilson
from council.records.usage import Usage


def trial(task, passes, *, arm="a", repeat=1):
    """The first candidate is the one that was picked."""
    return TrialResult(
        task=str(task),
        arm=arm,
        repeat=repeat,
        job="j",
        solved=passes[0],
        decided_by="judge",
        candidates={str(seat): passed for seat, passed in enumerate(passes)},
        usage=Usage(input=10, cache_read=5, cost_usd=0.5),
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
