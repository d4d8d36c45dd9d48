"""Two `Bench`es share nothing but the machine, as two worker processes do."""

import asyncio
import shlex
import socket
import sys

import pytest

from tests.support.listeners import service
from tests.support.shells import Bench, need_sandbox, until
from workers.shell.network import clashes
from workers.shell.network.clashes import ClashWatch

pytestmark = pytest.mark.anyio

SERVE = """import os, socket, sys, time
server = socket.create_server(("127.0.0.1", int(sys.argv[1])))
open("listening", "w").close()
while not os.path.exists("stop"):
    time.sleep(0.01)
"""


def serve(port):
    return f"{shlex.quote(sys.executable)} -S serve.py {port}"


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture
def benches(tmp_path, mode):
    first, second = Bench(tmp_path / "first", mode, cores=4), Bench(tmp_path / "second", mode, cores=4)
    second.checkout = first.checkout
    return first, second


@pytest.mark.parametrize(
    "how", ["fails", "fails in silence", "tests the other's server", "another repository"]
)
async def test_a_check_that_lost_its_port_runs_again_alone(benches, tmp_path, port, how):
    first, second = benches
    if how == "another repository":
        second.checkout = tmp_path / "other"
    ending = {"fails in silence": " 2> /dev/null", "tests the other's server": " 2> /dev/null || true"}
    command, watch = serve(port) + ending.get(how, ""), ClashWatch()
    async with (
        first.shell({"serve.py": SERVE}, allow_network=True) as holder,
        second.shell({"serve.py": SERVE, "stop": ""}, allow_network=True) as loser,
    ):
        holding = asyncio.create_task(holder.run(serve(port), 60))
        await until((holder.path / "listening").exists)
        await loser.run(command, 60, watch)
        assert watch.run_again
        again = asyncio.create_task(loser.run(command, 60, watch))
        await asyncio.wait([again], timeout=0.2)
        (holder.path / "stop").touch()
        assert (await again).passed
        assert (loser.path / "listening").exists()
        assert (await holding).passed
        assert not watch.run_again


async def test_checks_on_ports_of_their_own_run_together_and_once(benches, monkeypatch):
    heard, listening = [], clashes._listening

    def spy(roots):
        heard.append(ports := listening(roots))
        return ports

    monkeypatch.setattr(clashes, "_listening", spy)
    watches = ClashWatch(), ClashWatch()
    async with (
        benches[0].shell({"serve.py": SERVE}, allow_network=True) as first,
        benches[1].shell({"serve.py": SERVE}, allow_network=True) as second,
    ):
        runs = asyncio.gather(
            first.run(serve(0), 60, watches[0]), second.run(f"! {serve(0)}", 60, watches[1])
        )
        await until(
            lambda: len({next(iter(each)) for each in heard if len([*filter(None, each.values())]) == 2}) == 2
        )
        for shell in (first, second):
            (shell.path / "stop").touch()
        assert [result.passed for result in await runs] == [True, False]
    assert not any(watch.run_again for watch in watches)


async def test_a_failure_beside_another_user_of_a_service_runs_again(tmp_path):
    need_sandbox()
    bench, watch = Bench(tmp_path, "required", cores=4), ClashWatch()
    with service() as port:
        async with bench.shell(allow_local=(port,)) as other, bench.shell(allow_local=(port,)) as shell:
            using = asyncio.create_task(other.run("touch started; until [ -e stop ]; do sleep .01; done", 60))
            await until((other.path / "started").exists)
            await shell.run("false", 60, watch)
            assert watch.run_again
            (other.path / "stop").touch()
            await using
            await shell.run("false", 60, watch)
            assert not watch.run_again
