from tests.support.fleet import leg_on, models
from tests.support.provider import prefers, runs
from tests.support.repos import commit, files_in, git, write

FIX = "echo right > word.txt"


def test_the_judged_patch_is_one_that_passed(fleet, client, repo):
    fleet.models.update(
        boastful=runs("echo still-wrong > word.txt", then="All tests pass."),
        plain=runs(FIX),
        liked=runs(f"{FIX}; echo liked > notes.txt"),
        arbiter=prefers("notes.txt"),
    )
    options = {"models": models("boastful", "plain", "liked"), "judge": "openai/arbiter"}
    job = client.wait(client.submit("Fix the word.", verify="sh check.sh", **options))

    assert (job.winner, job.decided_by, job.verified) == (leg_on(job, "liked").id, "judge", True)
    assert leg_on(job, "boastful").verified is False
    assert job.usage.spent == fleet.provider.billed
    assert files_in(repo)["word.txt"] == b"wrong\n"
    assert sorted(client.apply(job.id)) == ["notes.txt", "word.txt"]


def test_a_borrowed_compiled_module_is_pointed_out(fleet, client, repo):
    write(repo, {".gitignore": "*.so\n", "speedups.so": b"\x7fELF"})
    options = {"models": models("a", "b"), "judge": "openai/arbiter", "dry_run": True}
    job = client.wait(client.submit("Fix the word.", verify="sh check.sh", **options))
    assert any("speedups.so is borrowed" in warning for warning in job.warnings)


def test_verify_sees_a_commit_on_the_history_and_ignored_work_is_named(fleet, client, repo):
    commit(repo, {".gitignore": "lib/\n"})
    git(repo, "tag", "v1")
    fleet.models["a"] = runs(f"{FIX}; mkdir lib; touch lib/kept.js lib/lost.js; git add -f lib/kept.js")
    check = 'sh check.sh && git describe --tags | grep ^v1-1- && test -z "$(git status --porcelain)"'
    job = client.wait(
        client.submit("Fix the word.", strategy="solo", repo=".", models=models("a"), verify=check)
    )

    assert (job.verified, sorted(client.apply(job.id))) == (True, ["lib/kept.js", "word.txt"])
    assert any("ignored files: 'lib/lost.js'." in warning for warning in job.warnings)
    assert "not in your patch: 'lib/lost.js'." in fleet.provider.to("a")[-1].text
