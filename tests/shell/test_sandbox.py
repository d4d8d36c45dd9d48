import os
import socket
import sys

import pytest

from council.records.failure import Failure
from tests.support.shells import Bench, write
from workers.errors import AttemptFailed
from workers.shell.sandbox import why_no_sandbox

pytestmark = pytest.mark.anyio


async def test_home_checkout_and_siblings_are_hidden(sandboxed, user_home):
    write(user_home, {"diary": "private"})
    write(sandboxed.checkout, {".env": "private"})
    write(sandboxed.cache, {"objects/pack": "borrowed"})
    objects = sandboxed.cache / "objects"
    async with sandboxed.shell({"work": "private"}) as sibling:
        paths = [user_home / "diary", sandboxed.checkout / ".env", sibling.path / "work", objects / "pack"]
        command = "cat " + " ".join(f"'{path}'" for path in paths) + f"; echo more >> '{objects}/pack'"
        result = await sandboxed.run(command, readable=[objects])
    assert "private" not in result.output
    assert "borrowed" in result.output
    assert (objects / "pack").read_text() == "borrowed"


async def test_a_worker_without_the_checkout_goes_without_its_dependencies(sandboxed):
    checkout = "/elsewhere/project"
    result = await sandboxed.run("ls -A", {"code": ""}, checkout=checkout, dependencies=(".venv",))
    assert result.output == "code\n"


@pytest.mark.parametrize("allowed", [False, True])
async def test_the_network_is_there_only_if_allowed(sandboxed, allowed):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f": < /dev/tcp/127.0.0.1/{server.getsockname()[1]}"
        async with sandboxed.shell(allow_network=allowed, setup=connect) as shell:
            assert (await shell.setup(60, trusted=True)).passed
            assert (await shell.run(connect, 60)).passed == allowed


async def test_toolchains_under_home_run_without_their_credentials(sandboxed, user_home, monkeypatch):
    write(
        user_home,
        {
            ".cargo/bin/builder": '#!/bin/sh\ncat "$HOME/.rustup/name"',
            ".rustup/name": "rust\n",
            ".cargo/credentials.toml": "private",
            ".local/share/keyrings/login": "private",
            "tools/bin/linked": f"#!/bin/sh\ncat {user_home}/tools/lib/name",
            "tools/lib/name": "linked\n",
            "tools/token": "private",
            "diary": "private",
        },
    )
    (user_home / ".local/bin").mkdir()
    (user_home / ".local/bin/linked").symlink_to("../../tools/bin/linked")
    folders = [user_home / ".cargo/bin", user_home / ".local/bin", user_home, os.environ["PATH"]]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)))
    result = await sandboxed.run(f"builder; linked; {sys.executable} -V; grep -R private ~ {user_home}")
    assert result.output.startswith("rust\nlinked\nPython 3")
    assert "private" not in result.output


@pytest.fixture
def no_bubblewrap(tmp_path, monkeypatch):
    write(tmp_path, {"bin/bwrap": "#!/bin/sh\necho 'bwrap: no permissions' >&2; exit 1"})
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    why_no_sandbox.cache_clear()
    yield
    why_no_sandbox.cache_clear()


@pytest.mark.usefixtures("no_bubblewrap")
async def test_without_a_sandbox_commands_run_unless_one_is_required(tmp_path):
    bench = Bench(tmp_path, "auto")
    assert bench.shells.unavailable
    assert (await bench.run("true")).passed
    for setting, by_project in [("required", False), ("auto", True), ("off", True)]:
        with pytest.raises(AttemptFailed, match="A sandbox is required") as caught:
            await Bench(tmp_path / f"{setting}-worker", setting).run("true", sandbox_required=by_project)
        assert caught.value.failure is Failure.INFRASTRUCTURE


async def test_gos_sources_and_gradles_downloads_are_lent(sandboxed, user_home, monkeypatch):
    wrapper = "wrapper/dists/gradle-9/abc"
    lent = ["goroot/bin/go", "goroot/pkg/tool/a", "goroot/src/a", f"g/{wrapper}/a.ok", "g/caches/modules-2/a"]
    write(user_home, dict.fromkeys([*lent, f"g/{wrapper}/a.lck", "g/gradle.properties"], "."))
    monkeypatch.setenv("PATH", f"{user_home}/goroot/bin:{os.environ['PATH']}")
    monkeypatch.setenv("GRADLE_USER_HOME", str(user_home / "g"))
    result = await sandboxed.run(
        f"cd $GRADLE_USER_HOME/{wrapper} && touch a.lck && test ! -e {user_home}/g/gradle.properties && "
        f"cat a.ok $GRADLE_RO_DEP_CACHE/modules-2/a {user_home}/goroot/src/a"
    )
    assert result.output == "..."
