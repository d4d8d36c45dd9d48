"""What is refused or deleted gives its space back."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from random import Random

import pytest

from council import Client
from council.cleanup import delete_jobs
from council.config.settings import load_settings
from council.errors import CouncilError
from council.paths import cache_dir
from council.records.job import Outcome, Replay
from council.repo.snapshot import take_snapshot
from council.store import Store
from tests.support.fleet import compete, until
from tests.support.redis_server import RedisServer
from tests.support.specs import job_spec
from workers.workspace.cache import link_snapshot

MEGABYTE = 1 << 20


@pytest.fixture
def redis(tmp_path):
    with RedisServer(tmp_path / "redis") as server:
        yield server


def size_of(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def submit(store, *, ended, **spec):
    store.jobs.submit(spec := job_spec(**spec))
    if ended:
        store.jobs.end(spec.id, Outcome.done("Done."))
    return spec.id


def test_a_snapshot_that_does_not_fit_leaves_no_chunk(redis, repo):
    redis.call("CONFIG", "SET", "maxmemory", redis.call("INFO")["used_memory"] + 4 * MEGABYTE)
    (repo / "dump.bin").write_bytes(Random(0).randbytes(5 * MEGABYTE))
    with Client(redis.url, cwd=repo) as client:
        with pytest.raises(CouncilError, match="is full"):
            compete(client, "a", "b")
        assert redis.call("INFO", "commandstats")["cmdstat_sadd"]["calls"], "some chunks did fit"
        assert redis.call("KEYS", "council:blob:*") == []


def test_a_chunk_stays_while_another_submission_counts_on_it(redis):
    blobs = Store(redis.url).blobs
    with ThreadPoolExecutor(1) as other:
        own, shared = blobs.put(b"own"), blobs.put(b"shared")
        other.submit(blobs.put, b"shared").result()
        blobs.abandon()
        assert (blobs.has([own]), blobs.has([shared])) == (False, True)
        other.submit(blobs.abandon).result()
    assert redis.call("KEYS", "*") == []


def test_a_file_that_only_a_deleted_job_had_is_gone_from_redis_its_file_and_the_caches(redis, repo, tmp_path):
    store, dump = Store(redis.url), repo / "dump.bin"

    def job_on_repo(name, *, ended):
        project = take_snapshot(repo, store.blobs).project
        link_snapshot(cache_dir() / "work" / "caches", project.snapshot, store.blobs, tmp_path / name)
        return submit(store, ended=ended, project=project), project

    dump.write_bytes(Random(0).randbytes(MEGABYTE))
    old, _ = job_on_repo("old", ended=True)
    dump.unlink()
    live, project = job_on_repo("live", ended=False)

    assert delete_jobs(store, timedelta(0), embedded=True) == [old]
    assert store.blobs.has(project.blobs)
    assert 0 < size_of(cache_dir()) < MEGABYTE // 2
    # Redis 7 unlinks the earlier file in the background.
    until(lambda: size_of(redis.folder) < MEGABYTE // 2)
    store.jobs.end(live, Outcome.done("Done."))
    delete_jobs(store, timedelta(0), embedded=False)
    assert size_of(cache_dir()) == 0


def test_a_live_replay_keeps_every_job_that_it_reads(redis):
    store = Store(redis.url)
    first, unrelated = submit(store, ended=True), submit(store, ended=True)
    second = submit(store, ended=True, replay=Replay(job=first, legs={}))
    submit(store, ended=False, replay=Replay(job=second, legs={}, sources={"leg": first}))
    assert store.jobs.collect(timedelta(hours=1), skip_young=True) == []
    assert store.jobs.collect(timedelta(0), skip_young=True) == [unrelated]


@pytest.mark.parametrize(
    ("where", "text", "complaint"),
    [
        ("home", "keep = 30", "keep.*such as 30d"),
        ("home", 'keep = "0s"', "keep.*longer than 0"),
        ("home", '[projects."REPO"]\nkeep = "30d"', "keep holds for the jobs of every repository"),
        ("repo", 'keep = "1s"', "keep deletes the jobs of every repository"),
    ],
)
def test_a_keep_that_could_delete_more_than_was_meant_is_refused(where, text, complaint, council_home, repo):
    folder = council_home if where == "home" else repo
    (folder / "council.toml").write_text(text.replace("REPO", str(repo)))
    with pytest.raises(CouncilError, match=complaint):
        load_settings(repo)
