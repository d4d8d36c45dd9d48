"""Sentinel's URL, and a real one. The chaos test takes a fleet through a failover."""

import pytest

from council.errors import CouncilError
from council.masking import mask_url
from council.store import Store
from council.store.connection import StoreUnavailable
from council.store.sentinel import parse_sentinels
from tests.support.fleet import until
from tests.support.sentinel import NAME, ReplicatedRedis


def test_the_url_names_sentinels_a_master_and_two_logins():
    url = "rediss+sentinel://me:p%40ss@a,[::1]:7/main/2?sentinel_password=s%26&ssl_ca_certs=/ca.pem"
    found = parse_sentinels(url)
    assert (found.addresses, found.master, found.db) == ([("a", 26379), ("::1", 7)], "main", 2)
    assert (found.login, found.sentinel_login) == ({"username": "me", "password": "p@ss"}, {"password": "s&"})
    assert found.tls == {"ssl_ca_certs": "/ca.pem"}
    assert mask_url(url) == url.replace("p%40ss", "***").replace("s%26", "***")


@pytest.mark.parametrize(
    ("rest", "fault"),
    [
        (":secret@a:1", "does not name the master"),
        (":secret@a:1,/main", "not HOST or HOST:PORT"),
        (":secret@a:1;b:2/main", "not HOST or HOST:PORT"),
        (":secret@a:port/main", "not HOST or HOST:PORT"),
        (":secret@a/main/first", "not a number"),
        (":1/secret@a/main", "out of place"),
        ("a/main?sentinel_password=x#secret", "out of place"),
        ("a/main?sentinel_password=x&secret", "has an option other than"),
        (":secret@a/main?ssl_ca_certs=/ca.pem", "has an option other than"),
    ],
)
def test_a_malformed_url_is_refused_with_its_fault_and_no_password(rest, fault):
    with pytest.raises(CouncilError, match=fault) as refused:
        Store(f"redis+sentinel://{rest}")
    assert "secret" not in str(refused.value)


def test_wrong_logins_are_named_and_a_client_leaves_a_master_that_is_deposed_alive(tmp_path):
    with ReplicatedRedis(tmp_path) as redis:
        for right, wrong, kind, complaint in (
            ("masters", "other", CouncilError, "refused the password. Check COUNCIL_REDIS_URL"),
            ("=sentinels", "=other", CouncilError, "Check sentinel_password"),
            (f"/{NAME}/", "/other/", StoreUnavailable, "the master's name"),
        ):
            with pytest.raises(CouncilError, match=complaint) as refused:
                (mistaken := Store(redis.url.replace(right, wrong))).fleet.main_chain()
            mistaken.close()
            assert refused.type is kind
            assert "secret" not in str(refused.value)

        store = Store(redis.url)
        store.fleet.set_main("openai/main")
        assert store.connection.make_durable()
        redis.cut_replica_off()
        redis.promote_replica()
        until(lambda: store.fleet.server_info()["tcp_port"] == redis.master.port)
        assert redis.replica.call("INFO")["role"] == "master"
        assert store.fleet.main_chain() == ("openai/main",)
        store.close()
