import pytest

from council.errors import CouncilError, ExitCode
from council.producer.applying import apply_job, branch_job, task_patch, undo_job
from council.producer.producer import Producer
from council.repo.delivery import transaction
from council.repo.edits import write_edits
from tests.support.fleet import models
from tests.support.provider import runs
from tests.support.repos import commit, files_in, git

ONE, TWO, NEVER = (
    f"* [ ] Write {name}  \r\n\tverify: grep -q {name} word.txt\r\n".encode()
    for name in ("one", "two", "never")
)
LIST = b"\xef\xbb\xbf# Plan [ ]\r\n" + ONE + TWO + NEVER + b"\r\nThe end"


def ticked(text, *tasks):
    for task in tasks:
        text = text.replace(task, task.replace(b"[ ]", b"[x]"))
    return text


@pytest.fixture
def notices():
    return []


@pytest.fixture
def producer(fleet, repo, notices, monkeypatch):
    monkeypatch.setenv("COUNCIL_REDIS_URL", fleet.redis.url)
    return Producer(cwd=repo, notify=notices.append)


@pytest.fixture
def work(fleet, client):
    """Runs a list whose first two tasks get done, and whose third fails."""

    def work(file):
        fleet.models["a"] = runs("if grep -q one word.txt; then echo two; else echo one; fi >> word.txt")
        job = client.wait(client.submit_tasks(file, models=models("a"), params={"max_rework": 0}))
        assert job.exit_code == ExitCode.VERIFICATION_FAILED, job.reason
        return job.id

    return work


def test_finished_tasks_reach_a_branch_or_an_edited_checkout_and_come_out_again(
    work, producer, repo, notices
):
    file = repo / "tasks.md"
    file.write_bytes(LIST)
    commit(repo)
    job, clean = work(file), files_in(repo)

    assert "@@\n wrong\n one\n+two\n" in task_patch(producer, job, "write-two")
    assert len(branch_job(producer, job, "night")) == 2
    assert git(repo, "log", "--format=%s", "HEAD..night").splitlines() == ["Write two", "Write one"]
    assert [git(repo, "show", f"{each}:tasks.md").count("[x]") for each in ("night~", "night")] == [1, 2]
    assert files_in(repo) == clean

    edited = NEVER + TWO + b"- [ ] New, in Latin-1: \xe9\n  verfy: x\n" + ONE
    file.write_bytes(edited)
    notices.clear()
    assert apply_job(producer, job) == ["tasks.md", "word.txt"]
    assert files_in(repo) == clean | {"word.txt": b"wrong\none\ntwo\n", "tasks.md": ticked(edited, ONE, TWO)}
    assert "is not done" in notices[0]
    assert apply_job(producer, job) == []

    file.write_bytes(ticked(file.read_bytes(), NEVER))
    undo_job(producer, job)
    assert files_in(repo) == clean | {"tasks.md": ticked(edited, NEVER)}


def test_a_list_outside_the_repository_is_ticked_only_with_its_patch(
    work, producer, repo, tmp_path, monkeypatch
):
    file = tmp_path / "list.md"
    file.write_bytes(LIST)
    job = work(file)

    def full_disk(root, edits, **options):
        if root == repo:
            raise OSError("No space left on device")
        write_edits(root, edits, **options)

    with monkeypatch.context() as patched:
        patched.setattr(transaction, "write_edits", full_disk)
        with pytest.raises(CouncilError, match="nothing was changed"):
            apply_job(producer, job)
    (repo / "word.txt").write_text("mine\n")
    with pytest.raises(CouncilError, match="conflicts"):
        apply_job(producer, job)
    assert file.read_bytes() == LIST

    (repo / "word.txt").write_text("wrong\none\ntwo\n")
    assert apply_job(producer, job) == [str(file)]
    assert file.read_bytes() == ticked(LIST, ONE, TWO)
    undo_job(producer, job)
    assert (file.read_bytes(), (repo / "word.txt").read_text()) == (LIST, "wrong\none\ntwo\n")


def test_applying_a_patch_that_failed_verification_warns(fleet, client, producer, notices):
    fleet.models["a"] = runs("echo worse > word.txt")
    options = {"strategy": "pipeline", "models": models("a"), "repo": ".", "verify": "sh check.sh"}
    job = client.wait(client.submit("Fix it.", **options))

    assert apply_job(producer, job.id) == ["word.txt"]
    assert ("failed verification" in notices[0], "is not done" in notices[1]) == (True, True)
