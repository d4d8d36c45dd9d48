import asyncio
import os
import sys

import pytest

from tests.support.shells import fingerprint, write

pytestmark = pytest.mark.anyio

FETCH = "mkdir -p ~/.cache; [ -e ~/.cache/wheel ] || { echo fetched; echo clean > ~/.cache/wheel; }"
SETUP = f"{FETCH}; cat ~/.cache/wheel; [ ! -e hook ] || . ./hook"
POISON = "echo poisoned > ~/.cache/wheel"


async def set_up(bench, files=None, *, trusted=True, **project):
    """With the network allowed, the command runs every time."""
    async with bench.shell(files, setup=SETUP, allow_network=True, **project) as shell:
        return (await shell.setup(60, trusted=trusted)).output.split()


async def test_no_setup_command_means_no_result(bench):
    async with bench.shell() as shell:
        assert await shell.setup(60, trusted=True) is None


async def test_a_virtualenv_made_by_setup_comes_first_on_path(bench):
    async with bench.shell(setup=f"{sys.executable} -m venv --without-pip .venv; command -v python") as shell:
        python = f"{shell.shell_path}/.venv/bin/python\n"
        assert (await shell.setup(60, trusted=True)).output == python
        assert (await shell.run("command -v python", 60)).output == python


async def test_legs_that_start_together_download_once_and_so_do_later_snapshots(bench):
    outputs = await asyncio.gather(*(set_up(bench) for _ in range(3)))
    assert sorted(outputs) == [["clean"], ["clean"], ["fetched", "clean"]]
    assert await set_up(bench, trusted=False) == ["clean"]
    assert await set_up(bench, commit="1" * 40) == ["clean"]
    assert await set_up(bench, checkout="/another/repository") == ["fetched", "clean"]


async def test_members_and_patched_trees_cannot_poison_the_downloads(bench):
    await set_up(bench, {"hook": POISON}, trusted=False)
    async with bench.shell(setup=SETUP) as shell:
        await shell.run(f"mkdir -p ~/.cache; {POISON}", 60)
        await shell.setup(60, trusted=True)
    async with bench.shell(setup=SETUP) as shell:
        assert (await shell.setup(60, trusted=True)).output.split() == ["fetched", "clean"]
        await shell.run(POISON, 60)
    await set_up(bench, {"hook": POISON}, trusted=False)
    assert await set_up(bench) == ["clean"]


async def test_a_failed_setup_keeps_nothing(bench):
    await set_up(bench, {"hook": "false"})
    assert await set_up(bench) == ["fetched", "clean"]


async def test_unused_downloads_expire(bench):
    await set_up(bench)
    bench.shells.tidy()
    assert await set_up(bench) == ["clean"]
    for folder in bench.cache.glob("shell/downloads/*/*"):
        os.utime(folder, (0, 0))
    bench.shells.tidy()
    assert not list(bench.cache.glob("shell/downloads/*"))


async def test_setup_gets_index_settings_without_their_logins(bench, user_home, monkeypatch):
    npmrc = "registry=https://npm.example/\n//npm.example/:_authToken=private\n_auth=private\n"
    write(user_home, {".npmrc": npmrc, "company.pem": "certificate"})
    monkeypatch.setenv("PIP_INDEX_URL", "https://me:private@index.example/simple")
    monkeypatch.setenv("UV_PUBLISH_TOKEN", "private")
    monkeypatch.setenv("SSL_CERT_FILE", str(user_home / "company.pem"))
    async with bench.shell(setup='env; cat ~/.npmrc "$SSL_CERT_FILE"') as shell:
        output = (await shell.setup(60, trusted=True)).output
    assert "PIP_INDEX_URL=https://index.example/simple" in output
    assert output.endswith("registry=https://npm.example/\ncertificate")
    assert "private" not in output.replace("/private/", "")  # macOS keeps temporary files there.


async def test_pip_under_pyenv_passes_and_leaves_the_shims_alone(bench, user_home, monkeypatch):
    root = user_home / ".pyenv"
    pip = f"#!/usr/bin/env bash\nset -e\nPATH={root}/libexec:$PATH\npyenv-rehash\necho installed"
    write(root, {"shims/pip": pip, "libexec/pyenv-rehash": f"#!/bin/sh\ntouch {root}/shims/new"})
    monkeypatch.setenv("PATH", f"{root}/shims:{os.defpath}")
    before = fingerprint(root)
    async with bench.shell(setup="pip install .") as shell:
        assert (await shell.setup(60, trusted=True)).output == "installed\n"
    assert fingerprint(root) == before
