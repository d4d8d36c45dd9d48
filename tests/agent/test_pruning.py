from hypothesis import given
from hypothesis import strategies as st

from council.records.transcript import Step
from tests.support.members import call, calls
from workers.agent.pruning import PRUNED, Pruner

CONTEXT = 40_000


def tokens(steps):
    return sum(len(step.text) for step in steps) // 4 + 1


def requests(output_sizes):
    """The view sent at each turn of a leg whose provider counts four characters a token."""
    steps = [Step(role="user", text="Fix it.")]
    views, pruner = [], Pruner(CONTEXT)
    for size in output_sizes:
        pruner.view(steps[:-1])
        views.append(pruner.view(steps))
        assert views[-1] == Pruner(CONTEXT).view(steps), "a worker that took over would send something else"
        steps.append(calls(call("ls"), input_tokens=tokens(views[-1]), output_tokens=5))
        steps.append(Step(role="tool", text="x" * size, calls=(call("ls"),)))
    return views


@given(st.lists(st.integers(0, 16_000), min_size=30, max_size=50))
def test_a_view_fits_shows_fresh_output_and_keeps_only_true_counts(sizes):
    views = requests(sizes)
    for view in views:
        assert tokens(view) < 0.75 * CONTEXT
        assert view[-1].text != PRUNED
        assert all(step.input_tokens in (None, tokens(view[:at])) for at, step in enumerate(view))


def test_the_cached_prefix_is_rarely_broken():
    views = requests([4_000] * 100)
    jumps = sum(views[at + 1][: len(view)] != view for at, view in enumerate(views[:-1]))
    assert 2 <= jumps <= 6


def test_unread_output_goes_only_as_far_as_it_must():
    results = [Step(role="tool", text="x" * 15_000, calls=(call("ls"),))] * 10
    view = Pruner(CONTEXT).view([Step(role="user", text="Fix it."), calls(*[call("ls")] * 10), *results])
    assert [step.text == PRUNED for step in view[2:]] == [True] * 3 + [False] * 7
