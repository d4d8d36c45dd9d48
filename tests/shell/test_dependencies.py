import base64
import hashlib
import json
import os
import sys

import pytest

from tests.support.shells import fingerprint, make_virtualenv, write

pytestmark = pytest.mark.anyio

IN_CHECKOUT = {"src/app.py": "NAME = 'checkout'"}
IN_WORKTREE = {"src/app.py": "NAME = 'worktree'"}
INSTALL = """python -c "import site; open(site.getsitepackages()[0] + '/library.py', 'w')" """


@pytest.mark.parametrize(
    "command", ["check", ".venv/bin/check", ". .venv/bin/activate; python .venv/bin/check"]
)
async def test_an_editable_install_imports_the_worktree(bench, command):
    write(bench.checkout, IN_CHECKOUT)
    make_virtualenv(bench.checkout / ".venv", sys.executable, bench.checkout / "src")
    before = fingerprint(bench.checkout)
    async with bench.shell(IN_WORKTREE, dependencies=(".venv",)) as shell:
        result = await shell.run(command, 60)
        assert result.output == "worktree library\n"
        assert (await shell.run(f"{INSTALL} && rm -r .venv", 60)).passed
    assert fingerprint(bench.checkout) == before


@pytest.mark.parametrize("setup", [None, "true"])
async def test_so_does_an_activated_virtualenv_outside_the_checkout(bench, user_home, monkeypatch, setup):
    write(bench.checkout, IN_CHECKOUT)
    make_virtualenv(user_home / "envs/app", sys.executable, bench.checkout / "src")
    monkeypatch.setenv("PATH", f"{user_home}/envs/app/bin:{os.environ['PATH']}")
    before = fingerprint(user_home)
    result = await bench.run(f"check; {INSTALL}", IN_WORKTREE, setup=setup)
    assert result.output.startswith("worktree library\n")
    assert fingerprint(user_home) == before


async def test_an_installed_copy_of_the_project_does_not_hide_the_worktree(bench):
    write(bench.checkout, IN_CHECKOUT)
    packages = make_virtualenv(bench.checkout / ".venv", sys.executable, "")
    origin = json.dumps({"url": bench.checkout.as_uri(), "dir_info": {}})
    write(packages, {"app.py": "NAME = 'copy'", "app-1.dist-info/direct_url.json": origin})
    assert (await bench.run("check", IN_WORKTREE, dependencies=(".venv",))).output == "worktree library\n"


@pytest.mark.parametrize("overlays", [True, False])
async def test_node_modules_are_writable_and_link_to_the_worktree(bench, monkeypatch, overlays):
    if not overlays:
        monkeypatch.setattr("workers.shell.shells.can_overlay", lambda folder: False)
    modules = bench.checkout / "node_modules"
    write(bench.checkout, {"packages/a/index.js": "checkout ", "packages/a/built.so": "built "})
    write(modules, {"left/index.js": "left", ".bin/runner": '#!/bin/sh\ncat "$@"'})
    (modules / "relative").symlink_to("../packages/a")
    (modules / "absolute").symlink_to(bench.checkout / "packages/a")
    before = fingerprint(bench.checkout)
    dependencies = ("node_modules/", "packages/a/built.so", "gone")
    async with bench.shell({"packages/a/index.js": "worktree "}, dependencies=dependencies) as shell:
        assert (await shell.run("cd node_modules; mkdir .cache && echo ! >> left/index.js", 60)).passed
        result = await shell.run("runner node_modules/{absolute/built.so,{relative,absolute,left}/*.js}", 60)
    assert result.output == "built worktree worktree left!\n"
    assert fingerprint(bench.checkout) == before


async def test_nothing_is_lent_through_a_link_in_the_worktree(bench, tmp_path):
    write(bench.checkout, {"web/node_modules/left.js": ""})
    (tmp_path / "outside").mkdir()
    async with bench.shell(dependencies=("web/node_modules",)) as shell:
        (shell.path / "web").symlink_to(tmp_path / "outside")
        assert (await shell.run("true", 60)).passed
    assert not list((tmp_path / "outside").iterdir())


async def test_a_project_developed_in_the_machines_python_imports_the_worktree(bench, tmp_path, monkeypatch):
    write(bench.checkout, IN_CHECKOUT)
    write(tmp_path, {"site/easy-install.pth": f"import os\n/elsewhere\n{bench.checkout}/src\n"})
    monkeypatch.setattr(
        "workers.shell.dependencies.virtualenvs._global_sites", lambda path: [tmp_path / "site"]
    )
    monkeypatch.setenv("PATH", os.defpath)
    result = await bench.run(f"{sys.executable} -c 'import app; print(app.NAME)'", IN_WORKTREE)
    assert result.output == "worktree\n"


@pytest.mark.parametrize("env", [(), ("PYTHONPATH",)])
async def test_a_variable_that_names_the_checkout_names_the_worktree(bench, monkeypatch, env):
    write(bench.checkout, IN_CHECKOUT)
    monkeypatch.setenv("PYTHONPATH", f"{bench.checkout}/src")
    result = await bench.run(f"{sys.executable} -c 'import app; print(app.NAME)'", IN_WORKTREE, env=env)
    assert result.output == "worktree\n"


async def test_a_command_that_names_the_checkout_never_reaches_it(bench, mode):
    write(bench.checkout, IN_CHECKOUT)
    before = fingerprint(bench.checkout)
    async with bench.shell(IN_WORKTREE) as shell:
        result = await shell.run(f"cd {bench.checkout} && touch litter && cat src/app.py", 60)
        assert (await shell.run(f"echo {bench.checkout}-notes && cd '{shell.shell_path}'", 60)).passed
    assert fingerprint(bench.checkout) == before
    if mode == "off":
        assert result.could_not_run
        assert "relative to the repository's root" in result.output
    else:
        assert result.output == IN_WORKTREE["src/app.py"]


async def test_poetrys_virtualenv_is_found_without_being_activated(bench, user_home, monkeypatch):
    write(bench.checkout, IN_CHECKOUT)
    digest = base64.urlsafe_b64encode(hashlib.sha256(bytes(bench.checkout)).digest()).decode()[:8]
    make_virtualenv(user_home / f"virtualenvs/app-{digest}-py3.11", sys.executable, bench.checkout / "src")
    monkeypatch.setenv("POETRY_CACHE_DIR", str(user_home))
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    assert (await bench.run("check", IN_WORKTREE)).output == "worktree library\n"
