import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from council.records.ballot import Candidate
from council.strategy.context import seeded
from strategies.common.anonymity import labels, name_masker, shuffled
from strategies.judging import ballot
from tests.support.patches import patch_of

TAG_LIKE = st.lists(
    st.sampled_from(["<", "/", " ", "candidate", "CANDIDATE", ' label="B">', "\n", ">", "x"]), max_size=30
).map("".join)


@pytest.mark.parametrize("count", [2, 3, 5])
def test_each_member_lands_in_each_position_equally_often(count):
    seeds = 6000
    places = Counter(
        place for seed in range(seeds) for place in enumerate(shuffled(range(count), seeded(seed, "arbiter")))
    )
    assert len(places) == count * count
    assert all(times == pytest.approx(seeds / count, rel=0.1) for times in places.values())


@given(st.integers(2, 60))
def test_the_second_order_moves_every_candidate(count):
    other = ballot.opposite(range(count))
    assert sorted(other) == list(range(count))
    assert all(candidate != place for place, candidate in enumerate(other))


@given(task=TAG_LIKE, texts=st.lists(TAG_LIKE, min_size=2, max_size=4), chars=st.integers(1, 2000))
def test_no_text_opens_or_closes_a_fence(task, texts, chars):
    offered = [Candidate(leg="secret", text=text, facts=(text,), outputs={text: text}) for text in texts]
    shown = ballot.render(task, list(map(ballot.Entry, offered)), chars, briefing=task)
    assert re.findall(r"<\s*(/?)\s*candidate", shown, re.IGNORECASE) == ["", "/"] * len(texts)
    assert "secret" not in shown


def test_labels_go_on_past_z():
    names = labels(703)
    assert (names[25], names[26], names[701], names[702]) == ("Z", "AA", "ZZ", "AAA")


def lines(word, count):
    return "".join(f"{word} {number}\n" for number in range(count))


SPRAWLING = {
    "CHANGES.md": ("# Changes\n", lines("note", 200)),
    "debug_output.py": lines("noise", 500),
    "package-lock.json": ("{}\n", lines("pin", 500)),
    "tests/test_zone.py": lines("assert", 20),
    "zone/offset.py": ("OFFSET = 0\n", "OFFSET = 1\n"),
}


def shown(files, chars):
    return ballot.Entry(Candidate(leg="x", patch=patch_of(files))).render("A", chars)


def test_source_comes_first_then_tests_docs_scratch_and_generated_files():
    order = ["zone/offset.py", "tests/test_zone.py", "CHANGES.md", "debug_output.py", "package-lock.json"]
    assert re.findall(r"\+\+\+ b/(.*)", shown(SPRAWLING, 100_000)) == order


def test_when_room_is_short_scratch_files_are_only_listed():
    text = shown(SPRAWLING, 1500)
    assert all(
        part in text for part in ("+OFFSET = 1", "+assert 19", "+note 0", "more characters of this file")
    )
    assert ("added debug_output.py (+500 -0)" in text, "+noise" in text, "+pin" in text) == (
        True,
        False,
        False,
    )


def test_one_long_source_file_hides_neither_the_others_nor_the_tests():
    text = shown(SPRAWLING | {"zone/big.py": ("old\n", lines("big", 5000))}, 3000)
    assert all(part in text for part in ("+big 0", "+OFFSET = 1", "+assert 0"))


@given(
    sizes=st.dictionaries(st.sampled_from([*SPRAWLING, "a/b.go", "c/d.go"]), st.integers(1, 400), min_size=1),
    chars=st.integers(200, 20_000),
)
def test_a_diff_keeps_to_its_room_and_every_file_is_shown_or_listed(sizes, chars):
    text = shown({path: lines("x", size) for path, size in sizes.items()}, chars)
    assert len(text) < chars + 1000
    assert all(path in text for path in sizes)


def test_model_names_are_masked_as_models_spell_them():
    mask = name_masker(
        ["anthropic/claude-sonnet-4-5:high", "openrouter/qwen/qwen3-coder:free", "openai/a"], []
    )
    said = "As Claude Sonnet 4.5, unlike qwen3-coder, I take a view."
    assert mask(said) == "As [masked], unlike [masked], I take a view."
