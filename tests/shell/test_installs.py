import asyncio
import json
import os
import shutil

import pytest

from tests.support.shells import write
from workers.shell.setup.installers import find_inputs

STAMP = "cat /proc/sys/kernel/random/uuid"
BUILD = f"mkdir -p out ~/.tool; {STAMP} > out/stamp; cp source out/built; cp source ~/.tool; rm -f old"
NPM = {"package.json": "{}", "package-lock.json": '{"packages": {"": {}, "node_modules/a": {}}}'}
PROJECT = {"pyproject.toml": "[project]\nname = 'app'"}


async def after_setup(bench, setup, files, command, *, trusted=True, **project):
    async with bench.shell(files, setup=setup, **project) as shell:
        assert (await shell.setup(60, trusted=trusted)).passed
        result = await shell.run(command, 60)
        assert result.passed, result.output
        return result.output


@pytest.fixture(autouse=True)
def install_tool(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}/tools:{os.defpath}")
    return lambda name, script: write(tmp_path / "tools", {name: f"#!/bin/sh\n{script}"})


@pytest.mark.anyio
async def test_any_setup_runs_once_for_the_same_tree_and_again_for_another(sandboxed):
    check = "[ ! -e old -a ! source -nt out/built ] && cat out/built ~/.tool/source out/stamp"
    spoil = "echo spoilt | tee -a out/built ~/.tool/source >/dev/null"

    def built(source="base", **options):
        files = {"source": source, "old": ""}
        return after_setup(sandboxed, BUILD, files, f"{check} && {spoil}", **options)

    (first,) = set(await asyncio.gather(built(), built(), built()))
    assert (await built("patch", trusted=False)).startswith("patchpatch")
    assert (await built("later", commit="1" * 40)).startswith("laterlater")
    assert await built(allow_network=True) != first
    assert await built() == first

    for record in sandboxed.cache.glob("shell/installs/*/*/record.json"):
        os.utime(record, (0, 0))
    assert await built() != first
    for entry in sandboxed.cache.glob("shell/installs/*/*"):
        os.utime(entry, (0, 0))
    sandboxed.shells.tidy()
    assert not list(sandboxed.cache.glob("shell/installs/*"))


@pytest.mark.anyio
async def test_an_installer_runs_again_only_when_its_inputs_change(sandboxed, install_tool, monkeypatch):
    install_tool("npm", npm := f"rm -rf node_modules; mkdir node_modules; {STAMP} > node_modules/a")
    write(sandboxed.checkout, {"node_modules/stale": ""})

    def installed(files=NPM, **options):
        command = "cat node_modules/*; ls node_modules"
        return after_setup(sandboxed, "npm ci", files, command, dependencies=["node_modules"], **options)

    from_patch = await installed(trusted=False)
    first = await installed()
    assert first != from_patch
    assert await installed(NPM | {"index.js": ""}, trusted=False, commit="1" * 40) == first
    assert await installed(NPM | {".npmrc": "omit=dev"}, trusted=False) != first
    seen = {first}
    for change in (
        lambda: install_tool("npm", f"{npm} # A new version."),
        lambda: monkeypatch.setenv("TZ", "Asia/Tokyo"),
        lambda: write(sandboxed.checkout, {"node_modules/stale": "upgraded"}),
    ):
        change()
        seen.add(await installed())
    assert len(seen) == 4


@pytest.mark.anyio
async def test_pip_installs_the_project_again_over_the_kept_dependencies(sandboxed, install_tool):
    fetch = f"mkdir -p .venv; [ -e .venv/library ] || {STAMP} > .venv/library"
    install_tool("pip", f"{fetch}; cp source .venv; [ -e built ] || cp source built")
    setup, command = "pip install -e .", "cat .venv/source built .venv/library"
    first = await after_setup(sandboxed, setup, PROJECT | {"source": "base"}, command)
    patched = await after_setup(sandboxed, setup, PROJECT | {"source": "patch"}, command, trusted=False)
    assert patched == first.replace("base", "patch")
    assert await after_setup(sandboxed, setup, PROJECT, command) == first  # With no source, pip would fail.


@pytest.mark.anyio
async def test_a_setup_that_commits_or_cannot_be_kept_just_runs_again(sandboxed):
    async def runs_twice(setup):
        return len({await after_setup(sandboxed, setup, {}, "cat stamp") for _ in range(2)}) == 2

    assert await runs_twice(f"mkdir .git; touch .git/HEAD; {STAMP} > stamp")
    shutil.rmtree(sandboxed.cache / "shell/installs", ignore_errors=True)
    write(sandboxed.cache, {"shell/installs": "No folder can be made here."})
    assert await runs_twice(f"{STAMP} > stamp")


def locked(**packages):
    return {"package-lock.json": json.dumps({"packages": {"": {}} | packages})}


def uv_lock(source):
    return PROJECT | {"uv.lock": f"[[package]]\nsource = {{ {source} }}"}


PREPARE = {"package.json": '{"scripts": {"prepare": "tsc"}}'}


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("./setup.sh", {}),
        ("npm ci && npm run build", NPM),
        ("npm ci; make", NPM),
        ("npm ci", NPM | PREPARE),
        ("npm ci", NPM | {"binding.gyp": ""}),
        ("npm ci", NPM | {"package.json": '{"dependencies": {"a": "file:a.tgz"}}'}),
        ("npm ci", NPM | {"package.json": "[]"}),
        ("npm ci", NPM | {"node_modules/a/index.js": ""}),
        ("npm ci", NPM | locked(**{"node_modules/@prisma/client": {"hasInstallScript": True}})),
        ("npm ci", NPM | locked(lib={}) | {"lib/package.json": PREPARE["package.json"]}),
        ("pip install .", PROJECT),
        ("pip install app.whl", {}),
        ("pip install -e .", {"setup.py": ""}),
        ("pip install -e .", {"pyproject.toml": "[project]\ndynamic = ['dependencies']"}),
        ("pip install -r a.txt", {"a.txt": "-r b.txt", "b.txt": "./lib"}),
        ("pip install -r a.txt", {"a.txt": "-r a.txt"}),
        ("pip install -r a.txt", {"a.txt": "--find-links wheels\nlib"}),
        ("uv sync", uv_lock("editable = '.'")),
        ("uv sync --no-install-project", uv_lock("directory = 'lib'")),
    ],
)
def test_commands_that_may_read_the_source_are_not_recognised(tmp_path, command, files):
    write(tmp_path, files)
    assert find_inputs(command, tmp_path, ()) is None


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("npm ci --ignore-scripts", NPM | PREPARE),
        ("uv sync --frozen", uv_lock("virtual = '.'")),
        ("uv sync --no-install-project", uv_lock("editable = '.'")),
        (
            "python3 -m venv .venv && pip install -q 'pytest>=8' -r needs/dev.txt",
            {"needs/dev.txt": "-r ../a.txt # all", "a.txt": "a==1 \\\n --hash=sha256:0", "venv.py": ""},
        ),
    ],
)
def test_the_inputs_of_installers(tmp_path, command, files):
    write(tmp_path, files | {"app.py": ""})
    assert set(find_inputs(command, tmp_path, ()).files) == set(files)
