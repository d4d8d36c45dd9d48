import shlex
import socket
import sys

import pytest

from council.config.settings import load_settings
from council.errors import CouncilError, ExitCode
from tests.support.fleet import compete
from tests.support.listeners import service
from tests.support.shells import Bench
from workers.errors import AttemptFailed
from workers.shell.network.services import redis_addresses

ASK = """import socket, sys
address = sys.argv[1]
if address.isdigit():
    server = socket.create_connection(("localhost", int(address)))
else:
    server = socket.socket(socket.AF_UNIX)
    server.connect(address)
server.sendall(b"x" * 300_000)
server.shutdown(socket.SHUT_WR)
print(server.makefile().read())
"""


@pytest.mark.anyio
@pytest.mark.parametrize("network", [False, True])
async def test_only_the_named_port_and_socket_are_opened(sandboxed, tmp_path_factory, network):
    folder = tmp_path_factory.mktemp("db")
    with (
        service() as port,
        service(folder / "a") as path,
        service() as other,
        service(folder / "b") as beside,
    ):
        options = {"allow_local": (port, path), "allow_network": network}
        async with sandboxed.shell({"ask.py": ASK}, **options) as shell:
            for address, is_open in [(port, True), (path, True), (other, network), (beside, False)]:
                result = await shell.run(f"{shlex.quote(sys.executable)} -S ask.py {address}", 60)
                assert (result.output == "300000\n") == result.passed == is_open, result.output


@pytest.mark.anyio
async def test_a_service_that_is_down_or_councils_own_is_refused(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        bench = Bench(tmp_path, "off", redis={str(tmp_path / "redis")})
        (tmp_path / "link").symlink_to("redis")
        for address, problem in [
            (unused.getsockname()[1], "nothing answers"),
            (str(tmp_path / "link"), "council's own"),
            (str(bench.cache / "socket"), "council's own"),
        ]:
            with pytest.raises(AttemptFailed, match=problem):
                await bench.run("true", allow_local=(address,))


def test_a_job_cannot_open_its_own_redis(fleet, client):
    addresses = redis_addresses(fleet.redis.url, fleet.store.fleet.listeners())
    assert addresses
    for address in addresses:
        job = client.wait(compete(client, "a", "b", allow_local=[address]))
        assert job.exit_code == ExitCode.BAD_INPUT
        assert "council's own Redis" in job.reason
    assert not fleet.provider.requests


def test_redis_is_known_by_every_address_that_it_has_here():
    assert redis_addresses("unix:///a/redis", {"port": "7000", "unixsocket": ""}) == {"/a/redis", 7000}
    assert redis_addresses("redis://:p@localhost/1", {"port": "0", "unixsocket": "/b"}) == {6379, "/b"}


def test_the_setting_takes_ports_and_paths_but_not_from_a_repository(tmp_path):
    given = load_settings(flags={"allow_local": ["5432", "localhost:3306", 8080, "/run/db"]})
    assert given.allow_local == (5432, 3306, 8080, "/run/db")
    for wrong in ("80", "70000", "db:5432", "db.sock", "/run/../db"):
        with pytest.raises(CouncilError, match=r"--allow-local.*should be a local port"):
            load_settings(flags={"allow_local": [wrong]})
    (tmp_path / "council.toml").write_text("allow_local = [5432]")
    with pytest.raises(CouncilError, match="not for a repository to choose"):
        load_settings(tmp_path)
