import os
import shutil

from council import Client
from tests.support.fleet import models, until
from tests.support.provider import says


def test_a_leg_waits_for_a_redis_that_goes_away_as_it_fetches_the_snapshot(own_fleet, repo, tmp_path):
    reached, go_on, shim = tmp_path / "reached", tmp_path / "go-on", tmp_path / "bin" / "git"
    shim.parent.mkdir()
    shim.write_text(
        f'#!/bin/sh\ncase " $* " in *" init "*) touch {reached}\n'
        f"  until [ -e {go_on} ]; do sleep 0.05; done;; esac\n"
        f'exec {shutil.which("git")} "$@"\n'
    )
    shim.chmod(0o755)
    own_fleet.models["advisor"] = says("Yes.")
    worker = own_fleet.start_worker(PATH=f"{shim.parent}{os.pathsep}{os.environ['PATH']}")
    with Client(own_fleet.redis.url, cwd=repo) as client:
        options = {"models": models("advisor", "advisor"), "judge": "openai/arbiter", "max_concurrency": 1}
        job_id = client.submit("Is it?", strategy="judge", repo=".", **options)
        until(reached.exists)
        own_fleet.redis.kill()
        go_on.touch()
        # The half-made worktree is removed once the fetch has failed.
        until(lambda: not list(worker.home.glob("cache/work/worktrees/*/*/")))
        own_fleet.redis.start()
        job = client.wait(job_id, timeout=60)

    assert [leg.error for leg in job.legs] == [None, None]
