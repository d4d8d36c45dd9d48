from tests.chaos.storm import Storm
from tests.support.fleet import Fleet
from tests.support.sentinel import ReplicatedRedis


def test_kills_freezes_a_redis_restart_and_a_failover_lose_nothing_and_pass_no_budget(tmp_path):
    with Fleet(tmp_path, redis=ReplicatedRedis(tmp_path / "redis"), forks=True) as fleet:
        audit = Storm(fleet, seed=1, hurried=True).run(jobs=12, rounds=1, patience=90)

    assert audit.lost == []
    assert audit.doubled == []
    assert audit.over_budget == []
    assert audit.misbilled == []
    assert audit.takeovers > 0
    assert audit.writes_lost > 0
    assert audit.stopped_by_budget > 0
