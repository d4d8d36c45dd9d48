import re
from unicodedata import normalize

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from council.errors import CouncilError
from council.tasklist import MAX_BYTES, MAX_TASKS, parse, tick

CLEAN = """\
- [x] Open the café, and sweep
  verify: make open
- [ ] Add the budget
  id: budget
  files: src/retry.py, tests/**/*.py
  verify: pytest -q 'tests/*.py'
  difficulty: easy
  Keep it small.
- [ ] Document it
  needs: Open the café, and sweep, Add the budget
  serialize: true
  strategy: ladder
  verify: mkdocs build --strict
"""
KEY = r"(?m)^  (\w+): (.*)"
NO_TASKS = """\
# Plan
Files: are listed with each task. See [x](y) and
- [x](https://example.com)
~~~md
```
- [ ] An example
~~~
<!--
- [ ] Not now
-->
<!-- - [ ] Nor this -->
"""
AS_TYPED = {
    "stars": CLEAN.replace("- [", "* ["),
    "pluses, capital X": CLEAN.replace("- [", "+ [").replace("[x]", "[X]"),
    "numbers": CLEAN.replace("- [", "1. [").replace("\n  ", "\n   "),
    "tight boxes": CLEAN.replace("- [ ] ", "-[]"),
    "headings": CLEAN.replace("- [", "## [").replace("\n  ", "\n\n"),
    "CRLF and BOM": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "colour codes": re.sub(r"(?m)^- .*", "\x1b[32m\\g<0>\x1b[0m", CLEAN),
    "CR": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace("  ", "\t"),
    "no-break spaces": CLEAN.replace(" ", "\xa0"),
    "no indent": CLEAN.replace("\n  ", "\n"),
    "all indented": "Do:\n\n" + re.sub(r"(?m)^", "    ", CLEAN),
    "blank lines": CLEAN.replace("\n", "\n\n"),
    "hard breaks": re.sub(KEY, r"\g<0> \\", CLEAN),
    "sub-bullets": re.sub(KEY, r"    - \1: \2  ", CLEAN),
    "bold keys": re.sub(KEY, lambda m: f"  * **{m[1].title()}:** {m[2]}", CLEAN),
    "bold before the colon": re.sub(KEY, r"  __\1__ : \2 <!-- why -->", CLEAN),
    "code values": re.sub(KEY, r"  `\1`: `\2`", CLEAN),
    "code lines": re.sub(KEY, r"  `\1: \2`", CLEAN),
    "values below": re.sub(KEY, r"  \1:\n    - \2", CLEAN),
    "fenced commands": re.sub(r"verify: (.*)", r"verify:\n  ```sh\n  $ \1\n  ```", CLEAN),
    "wrapped lists": CLEAN.replace("py, ", "py,\n  ").replace("sweep, ", "sweep,\n    "),
    "other spellings": CLEAN.replace("files", "File").replace("needs", "Depends on").replace("true", "Yes"),
    "accents apart": CLEAN.replace("needs: Open the café", normalize("NFD", "needs: open the café")),
    "prose around": CLEAN.replace("- [", f"\n{NO_TASKS}\n- [")
    + "\nThanks.\n## Notes\nverify: is run\n- [ ]\n",
}


def read(text):
    return [task.model_dump(exclude={"line"}, exclude_defaults=True) for task in parse(text, "tasks.md")]


def one(lines):
    return parse(f"- [ ] Do it\n  {lines}", "tasks.md")[0]


def test_every_key_is_read():
    assert read(CLEAN) == [
        {
            "id": "open-the-café-and-sweep",
            "title": "Open the café, and sweep",
            "verify": "make open",
            "done": True,
        },
        {
            "id": "budget",
            "title": "Add the budget",
            "text": "Keep it small.",
            "files": ["src/retry.py", "tests/**/*.py"],
            "verify": "pytest -q 'tests/*.py'",
            "difficulty": "easy",
        },
        {
            "id": "document-it",
            "title": "Document it",
            "needs": ["open-the-café-and-sweep", "budget"],
            "serialize": True,
            "strategy": "ladder",
            "verify": "mkdocs build --strict",
        },
    ]


@pytest.mark.parametrize("text", AS_TYPED.values(), ids=AS_TYPED)
def test_a_file_as_typed_reads_like_a_clean_one_and_only_its_boxes_are_ticked(text):
    assert read(text) == read(CLEAN)
    tasks = parse(text, "tasks.md")
    ticked = tick(text, tasks, tasks).text
    assert all(task.done for task in parse(ticked, "tasks.md"))
    assert re.sub(r"\[[x\s]?\]", "", ticked) == re.sub(r"\[[x\s]?\]", "", text)


@pytest.mark.parametrize(
    ("typed", "files"),
    [
        ("`a.py`, `my notes.md` and `b/`", ["a.py", "my notes.md", "b/"]),
        ("a.py b.py; ./c.py (new), and Makefile.", ["a.py", "b.py", "c.py", "Makefile"]),
        ("[a.py, 'b.py']", ["a.py", "b.py"]),
        ("[a.py](a.py), **b.py**, docs/my notes.md", ["a.py", "b.py", "docs/my notes.md"]),
        ("**/*.{js,ts}, app/[id]/(shop)/x.ts, .", ["**/*.{js,ts}", "app/[id]/(shop)/x.ts", "."]),
        (r"src\a.py, \_\_init\_\_.py", ["src/a.py", "__init__.py"]),
        ("\n  - `a.py`: the parser\n  - b.py - its tests\n  files: c.py", ["a.py", "b.py", "c.py"]),
        ("a.py\n    Keep it small, please.", ["a.py"]),
    ],
)
def test_files(typed, files):
    assert one(f"files: {typed}").files == files


@pytest.mark.parametrize(
    ("typed", "verify"),
    [
        ("`make` (needs `gcc`)", "make"),
        ("Run `make` and `make test`.", "make && make test"),
        ("`make` || true", "make || true"),
        ('"make test"', "make test"),
        ('"$CC" -c "a.c"', '"$CC" -c "a.c"'),
        ("test -n `cat a` # why", "test -n `cat a` # why"),
        ("``test -n `cat a` ``", "test -n `cat a`"),
        ("make \\\n    test &&\n    lint", "make test && lint"),
        ("\n    - a || b\n    - c", "(a || b\n) && c"),
        ("\n  ```\n  a\n  b\n  ```", "set -e\na\nb"),
        ("TODO", None),
        ("", None),
    ],
)
def test_verify(typed, verify):
    assert one(f"verify: {typed}").verify == verify


KIRO = """\
- [x] 1. Set up
  - [x] 1.1 Add the model
  - [ ] 1.2 Test it
    - _Requirements: 1.1_
- [-] 2. Serve it
  - [x] 2.1 Add the route
  - [ ]* 2.2 Test it
- [x] 3. Ship it
- [-] 3.1 Tag it
- [ ] 4. Announce it
  verify: make news
- [ ] 4.1 Draft it
"""


def test_a_list_without_keys_runs_on_the_default_command():
    tasks = [task for task in parse(KIRO, "", verify="make") if not task.done]
    assert [(task.title, task.part_of, task.verify, task.text) for task in tasks] == [
        ("1.2 Test it", "1. Set up", "make", "- _Requirements: 1.1_"),
        ("2. Serve it", None, "make", "- [x] 2.1 Add the route\n- [ ] * 2.2 Test it"),
        ("3.1 Tag it", "3. Ship it", "make", ""),
        ("4. Announce it", None, "make news", "- [ ] 4.1 Draft it"),
    ]
    assert parse("- [x] A\n  verify: a\n  - [ ] B", "")[1].verify == "a"
    assert parse("- [ ] Look\n  verify: manual", "", verify="make")[0].verify is None
    assert [task.title[:3] for task in parse(KIRO, "", subtasks=False)] == [
        "1. ",
        "2. ",
        "3. ",
        "3.1",
        "4. ",
        "4.1",
    ]


@pytest.mark.parametrize(
    "text", [KIRO, "- [x] A\n  - [ ] Test\n- [x] B\n  - [ ] Test\n- [ ] Test\n  - [ ] Test\n"]
)
def test_a_task_is_ticked_with_its_steps_and_both_are_taken_back(text):
    tasks = parse(text, "")
    done = [task for task in tasks if not task.done]
    ticked = tick(text, done, tasks).text
    assert ticked == re.sub(r"\[[ -]\]", "[x]", text)
    assert tick(ticked, done, tasks, done=False) == (text, done, [])


def test_a_nested_box_is_a_task_only_if_it_has_a_key():
    tasks = parse("1. [ ] A\n   - [ ] detail\n   verify: a\n   - [ ] B\n     verify: b\n     needs: #1\n", "")
    assert [(task.title, task.text, task.verify, task.needs) for task in tasks] == [
        ("A", "- [ ] detail", "a", []),
        ("B", "", "b", ["a"]),
    ]


@pytest.mark.parametrize(
    ("lines", "error"),
    [
        ("verfy: make", "2: unknown key `verfy`. Did you mean `verify`"),
        ("- **Flies:** a.py", "2: unknown key `flies`. Did you mean `files`"),
        ("difficulty: brutal", "2: `difficulty` cannot be 'brutal'. Choose from easy, moderate, difficult"),
        ("verify: a\n  verify: b", "3: .* twice"),
        ("id: a\n- [ ] B\n  id: A", "4: the task on line 1 has the id"),
        ("\nProse.\n  files: a.py", "4: `files` belongs to no task"),
        ("```\n- [ ] B", "2: this code fence hides"),
        ("\n- [~] B", r"3: \[~\] is neither"),
        ("\n- [ ] B" * MAX_TASKS, f"{MAX_TASKS + 2}: a file holds"),
        ("x\n" * MAX_BYTES, " is over the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named_with_its_line(lines, error):
    with pytest.raises(CouncilError, match=f"^tasks.md:{error}"):
        one(lines)


def test_ticking_follows_a_task_through_edits_and_never_guesses():
    a, b, c = "- [ ] Test\n  verify: a\n", "- [ ] Test\n  verify: b\n", "- [ ] C\n  id: c\n"
    tasks = parse(a + b + c, "")
    edited = f"- [ ] New\n  verfy: x\n- [ ] Renamed\n  id: c\n{b}{a}"
    expected = edited.replace("[ ] Renamed", "[x] Renamed").replace(a, a.replace("[ ]", "[x]"))
    assert tick(edited, tasks[::2], tasks).text == expected
    assert tick(b, tasks[:1], tasks) == (b, [], tasks[:1])


PIECES = ["- [ ] ", "[x]", "\n", "\n  ", "verify:", "needs:", "files:", "id:", *"`*,\\ a{}\r"]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_text_gives_unique_ids_or_a_line_number(text):
    try:
        ids = [task.id for task in parse(f"- [ ] a\n  {text}", "tasks.md")]
    except CouncilError as error:
        ids = re.findall(r"^tasks.md:\d+: ", str(error))
    assert 0 < len(ids) == len(set(ids))
