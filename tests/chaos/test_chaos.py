from tests.chaos.storm import Storm


def test_kills_freezes_and_a_redis_restart_lose_nothing_and_pass_no_budget(own_fleet):
    audit = Storm(own_fleet, seed=1).run(jobs=12, rounds=1, patience=90)

    assert audit.lost == []
    assert audit.doubled == []
    assert audit.over_budget == []
    assert audit.misbilled == []
    assert audit.takeovers > 0
    assert audit.stopped_by_budget > 0
