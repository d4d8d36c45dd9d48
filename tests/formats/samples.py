"""Redis as a release left it after one job, frozen as JSON. A sample is never edited or made again.

When `FORMAT` rises, `python -m tests.formats.samples` adds the new format's sample.
"""

import base64
import json
import socket
import tempfile
from pathlib import Path

from redis import Redis

from council import Client
from council.records.base import FORMAT
from tests.support.fleet import Fleet, compete
from tests.support.provider import fails, prefers, runs
from tests.support.repos import make_repo

FOLDER = Path(__file__).parent


def load(redis, keys):
    for key, stored in keys.items():
        [(kind, value)] = stored.items()
        match kind:
            case "base64":
                redis.set(key, base64.b64decode(value))
            case "hash":
                redis.hset(key, mapping=value)
            case "list":
                redis.rpush(key, *value)
            case "zset":
                redis.zadd(key, value)
            case "set":
                redis.sadd(key, *value)
            case "stream":
                for entry, fields in value.items():
                    redis.xadd(key, fields, id=entry)


def _dump(redis, key):
    match kind := redis.type(key):
        case "string":
            return {"base64": base64.b64encode(redis.execute_command("GET", key, NEVER_DECODE=[])).decode()}
        case "hash":
            return {kind: dict(sorted(redis.hgetall(key).items()))}
        case "list":
            return {kind: redis.lrange(key, 0, -1)}
        case "zset":
            return {kind: dict(redis.zrange(key, 0, -1, withscores=True))}
        case "set":
            return {kind: sorted(redis.smembers(key))}
    return {kind: dict(redis.xrange(key))}


def connect(fleet):
    return Redis.from_url(fleet.redis.url, decode_responses=True, protocol=2)


def _freeze(folder):
    """Two members pass, a judge picks one, and the third fails, which leaves something to replay."""
    repo = make_repo(folder / "repo", {"word.txt": "wrong\n", "check.sh": "grep -qx right word.txt\n"})
    with Fleet(folder / "fleet") as fleet, Client(fleet.redis.url, cwd=repo) as client:
        fleet.models.update(
            brief=runs("echo right > word.txt"),
            wordy=runs("echo right > word.txt; echo 'It was wrong.' > why.txt"),
            broken=fails(401),
            arbiter=prefers("why.txt"),
        )
        worker = fleet.start_worker()
        job = client.wait(compete(client, "brief", "wordy", "broken", verify="sh check.sh", seed=1))
        shown = fleet.council("show", job.id, "--json", cwd=repo).json
        worker.terminate()
        worker.wait()
        with connect(fleet) as redis:
            lasting = [key for key in sorted(redis.keys("council:*")) if redis.ttl(key) == -1]
            text = json.dumps({"shown": shown, "keys": {key: _dump(redis, key) for key in lasting}}, indent=1)
    return text.replace(str(folder), "/elsewhere").replace(f"{socket.gethostname()}-", "host-") + "\n"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sample = _freeze(Path(scratch).resolve())
    with (FOLDER / f"format-{FORMAT}.json").open("x") as file:
        file.write(sample)
