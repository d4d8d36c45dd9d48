from pathlib import Path

import pytest

from council.errors import CouncilError
from council.evaluation.suite import read_suite
from tests.evaluation.conftest import ARMS, TASK


def test_the_benchmarks_suite_is_read():
    suite = read_suite(Path(__file__).parents[2] / "benchmarks/eval_suite/suite.yaml")
    assert [(arm.strategy, len(arm.options["models"])) for arm in suite.arms] == [("solo", 1), ("compete", 5)]
    assert len({task.hidden.files["hidden.py"] for task in suite.tasks}) == 6


def test_a_file_saved_on_windows_is_the_same_suite(tmp_path):
    path = tmp_path / "suite.yaml"
    path.write_text(ARMS + TASK)
    clean = read_suite(path)
    path.write_text(ARMS + TASK, encoding="utf-8-sig", newline="\r\n")
    assert read_suite(path) == clean


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("verify:", "verfy:", ":10: unknown key 'verfy'. Did you mean 'verify'"),
        ("judge: openai/arbiter", "max_steps: many", ":5: max_steps: should be a valid integer"),
        ("{models: [openai/narrow]}", "{models: [openai/]}", ":2: models: "),
        ("{models: [openai/narrow]}", "", ":2: arm 'one' has no members"),
        ("files: {word.txt: wrong}", "folder: nowhere", ":9: there is no folder"),
        ("files: {word.txt: wrong}", "repo: .", ":9: .* is not in a git repository"),
        ("files: {word.txt: wrong}", "ref: main", ":7: task 'word' needs just one of"),
        ("checks/secret.sh:", "../secret.sh:", ":13: '../secret.sh' should be a file's path inside"),
        ("check: sh checks/secret.sh", "", ":11: `hidden` needs a `check`"),
        ("files: {checks/secret.sh: test -f notes.txt}", "ref: main", ":11: a hidden `ref` needs"),
        ("arms:", "repeats: 0\narms:", ":1: repeats should be a whole number"),
        ("arms:", "repeats: 6000\narms:", "over the limit of 10,000"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, old, new, said):
    path = tmp_path / "suite.yaml"
    path.write_text((ARMS + TASK).replace(old, new))
    with pytest.raises(CouncilError, match=said):
        read_suite(path)
