import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from council.records.ballot import Candidate
from council.records.project import FileChange, Patch
from council.strategy.context import seeded
from strategies.judging import ballot
from strategies.judging.masking import name_masker

TAG_LIKE = st.lists(
    st.sampled_from(["<", "/", " ", "candidate", "CANDIDATE", ' label="B">', "\n", ">", "x"]), max_size=30
).map("".join)


@pytest.mark.parametrize("count", [2, 3, 5])
def test_each_member_lands_in_each_position_equally_often(count):
    seeds = 6000
    places = Counter(
        place
        for seed in range(seeds)
        for place in enumerate(ballot.shuffled(range(count), seeded(seed, "arbiter")))
    )
    assert len(places) == count * count
    assert all(times == pytest.approx(seeds / count, rel=0.1) for times in places.values())


@given(st.integers(2, 60))
def test_the_second_order_moves_every_candidate(count):
    other = ballot.opposite(range(count))
    assert sorted(other) == list(range(count))
    assert all(candidate != place for place, candidate in enumerate(other))


@given(task=TAG_LIKE, texts=st.lists(TAG_LIKE, min_size=2, max_size=4), chars=st.integers(1, 100))
def test_no_text_opens_or_closes_a_fence(task, texts, chars):
    shown = ballot.render(task, [Candidate(leg="secret", text=text) for text in texts], chars)
    assert re.findall(r"<\s*(/?)\s*candidate", shown, re.IGNORECASE) == ["", "/"] * len(texts)
    assert "secret" not in shown


def test_labels_go_on_past_z():
    labels = ballot.labels(703)
    assert (labels[25], labels[26], labels[701], labels[702]) == ("Z", "AA", "ZZ", "AAA")


def test_a_clipped_diff_says_so_and_lists_every_file():
    files = (
        FileChange(path="a.py", status="modified", added=900),
        FileChange(path="last.py", status="deleted"),
    )
    shown = ballot.render("Task.", [Candidate(leg="x", patch=Patch(text="+x\n" * 900, files=files))], 300)
    assert "[clipped: 2,400 more characters" in shown
    assert "deleted last.py" in shown


def test_model_names_are_masked_as_models_spell_them():
    mask = name_masker(
        ["anthropic/claude-sonnet-4-5:high", "openrouter/qwen/qwen3-coder:free", "openai/a"], []
    )
    said = "As Claude Sonnet 4.5, unlike qwen3-coder, I take a view."
    assert mask(said) == "As [masked], unlike [masked], I take a view."
