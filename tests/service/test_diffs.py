"""Patches are read as git wrote them, and two of them give the difference between their trees."""

import random

import pytest

from council.service.diffs.difference import difference
from council.service.diffs.parsing import parse_patch
from council.service.diffs.syntax import highlighted
from tests.support.repos import git, make_repo, write


def patch_of(repo, files):
    write(repo, files)
    git(repo, "add", "-A")
    patch = git(repo, "diff", "--cached", "--find-renames")
    git(repo, "reset", "-q", "--hard")
    return parse_patch(patch)


@pytest.mark.parametrize("name", ["plain", "a b/c d", "b/b/x", 'naïve "q"', "tab\there", "日本 b/語"])
def test_any_path_is_decoded(tmp_path, name):
    repo = make_repo(tmp_path, {name: "-- a\n++ b\n@@ c\n"})
    [changed] = patch_of(repo, {name: "++ b\n@@ c\ndiff --git a b\n"})
    assert (changed.path, changed.status) == (name, "modified")
    assert [line[:4] for line in changed.lines if line.sign in "+-"] == [
        ("-", 1, None, "-- a"),
        ("+", None, 3, "diff --git a b"),
    ]
    [moved] = patch_of(repo, {name: None, f"{name} é": "-- a\n++ b\n@@ c\n"})
    assert (moved.old_path, moved.path, moved.status) == (name, f"{name} é", "renamed")


def test_a_difference_turns_one_candidates_files_into_the_others(tmp_path):
    chance, base = random.Random(1), [f"line {number}" for number in range(40)]
    names = [f"file{number}" for number in range(150)]

    def edited():
        lines = list(base)
        for _ in range(chance.randrange(4)):
            start = chance.randrange(len(lines) + 1)
            lines[start : start + chance.randrange(3)] = chance.choices("xyz", k=chance.randrange(3))
        return lines

    def texts(tree):
        return {name: "".join(f"{line}\n" for line in lines) for name, lines in tree.items()}

    repo = make_repo(tmp_path, texts(dict.fromkeys(names, base)))
    theirs, ours = ({name: edited() for name in names} for _ in range(2))
    found = {
        file.path: file.lines for file in difference(*(patch_of(repo, texts(t)) for t in (theirs, ours)))
    }

    assert found.keys() == {name for name in names if theirs[name] != ours[name]}
    for name, lines in found.items():
        removed = {line.old for line in lines if line.sign == "-"}
        result = [text for number, text in enumerate(theirs[name], 1) if number not in removed]
        for line in (line for line in lines if line.sign == "+"):
            result.insert(line.new - 1, line.text)
        assert result == ours[name]


def test_syntax_is_marked_by_character_and_across_lines(tmp_path):
    repo = make_repo(tmp_path, {})
    [file] = highlighted(patch_of(repo, {"a.py": 'x = "🙂" or 1\n"""if\nif"""\n'}))
    marked = [[(line.text[start:end], kind) for start, end, kind in line.colours] for line in file.lines[1:]]
    assert marked == [
        [('"🙂"', "string"), ("or", "keyword"), ("1", "number")],
        [('"""if', "string")],
        [('if"""', "string")],
    ]
