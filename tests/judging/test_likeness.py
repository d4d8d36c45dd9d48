"""What patches have in common, once all but their code is left out."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from council.records.project import Patch
from strategies.evidence.changes import changes
from strategies.evidence.likeness import Essence, changes_code, likeness
from tests.support.patches import patch_of

OLD = "def cents(x):\n    return int(x * 100)\n"
NEW = OLD.replace("int(", "round(")


def changed(files):
    return changes(Patch(), patch_of(files))


@pytest.mark.parametrize(
    "more",
    [
        {"money.py": (OLD, NEW.replace("100)", "100)  # Nearest."))},
        {"money.py": (OLD, f"# Money.\n\n{NEW}")},
        {"tests/test_money.py": "assert cents(1.239) == 124\n"},
        {"CHANGES.md": ("# Changes\n", "# Changes\nRounds.\n")},
        {"try_it.py": "print(1)\n"},
    ],
)
def test_comments_tests_docs_and_scratch_files_make_no_difference(more):
    fix = {"money.py": (OLD, NEW)}
    assert Essence.of(changed(fix | more)) == Essence.of(changed(fix))


@pytest.mark.parametrize(
    ("files", "is_code"),
    [
        ({"money.py": (OLD, f"{OLD}# Later.\n")}, False),
        ({"app.js": ("let a;\n", "let a;\n/* One\n * day. */\n")}, False),
        ({"scratch.py": "print(1)\n"}, False),
        ({"money.py": ("sign = '#1'\n", "sign = '#2'\n")}, True),
        ({"money.py": ("a()\nb()\n", "b()\na()\n")}, True),
        ({"rounding.py": "def nearest(x): ...\n"}, True),
    ],
)
def test_a_patch_that_changes_no_code_is_known(files, is_code):
    assert changes_code(changed(files)) is is_code


@given(st.lists(st.text("abc ", max_size=8), min_size=2, max_size=6), st.randoms())
def test_likeness_does_not_depend_on_the_order_of_the_candidates(texts, random):
    def scores(order):
        return dict(
            zip(order, likeness([Essence.of(changed({"a/b.c": f"{each}\n"})) for each in order]), strict=True)
        )

    assert scores(texts) == scores(random.sample(texts, len(texts)))
    assert all(0 <= score <= 1 for score in scores(texts).values())
