import shutil
import sys

import pytest

from council.repo.snapshot import take_snapshot
from tests.support.blobs import MemoryBlobs
from tests.support.repos import make_repo
from tests.support.shells import fingerprint, make_virtualenv, write

pytestmark = pytest.mark.anyio


async def test_editable_siblings_are_lent_without_their_dot_files(sandboxed, user_home, tmp_path):
    files = {"lib/app.py": "", "flat/pkg/__init__.py": "", "flat/lone.py": ""}
    secrets = dict.fromkeys(("diary", "lib/.env", "lib/.git/config", "flat/notes"), "private")
    write(user_home, files | secrets)
    packages = make_virtualenv(sandboxed.checkout / ".venv", sys.executable, user_home / "lib")
    mapping = {"pkg": f"{user_home}/flat/pkg", "lone": f"{user_home}/flat/lone"}
    write(
        packages,
        {"__editable___flat_finder.py": f"MAPPING = {mapping}", "wide.pth": f"{user_home}\n{tmp_path}"},
    )
    before = fingerprint(user_home)
    command = f"python -c 'import app' && cd {user_home} && ls {' '.join(files)} && echo found"
    result = await sandboxed.run(
        f"{command}; cat {' '.join(secrets)}; touch lib/new", dependencies=(".venv",)
    )
    assert "found" in result.output
    assert "private" not in result.output
    assert fingerprint(user_home) == before


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
@pytest.mark.parametrize("setup", [None, "true"], ids=["overlay", "copy"])
async def test_a_linked_node_modules_and_its_linked_packages_are_lent(bench, tmp_path, setup):
    write(
        tmp_path,
        {
            "main/packages/own/package.json": "{}",
            "main/packages/own/index.js": "module.exports = 'main'",
            "checkout/packages/own/index.js": "",
            "mono/ui/package.json": "{}",
            "mono/ui/index.js": "module.exports = require('hoisted')",
            "mono/node_modules/hoisted/index.js": "module.exports = 'hoisted'",
        },
    )
    (modules := tmp_path / "main/node_modules").joinpath("@shop").mkdir(parents=True)
    (modules / "@shop/ui").symlink_to("../../../mono/ui")
    (modules / "own").symlink_to("../packages/own")
    (bench.checkout / "node_modules").symlink_to("../main/node_modules")
    before = fingerprint(modules)
    command = """touch node_modules/new && node -p "require('@shop/ui') + ' ' + require('own')" """
    files = {"packages/own/index.js": "module.exports = 'worktree'"}
    result = await bench.run(command, files, dependencies=("node_modules",), setup=setup)
    assert result.output == "hoisted worktree\n"
    assert fingerprint(modules) == before


async def test_a_link_to_a_whole_home_is_not_lent(bench, user_home):
    write(user_home, {"diary": "private"})
    (bench.checkout / "node_modules").symlink_to(user_home)
    assert (await bench.run("ls -A", dependencies=("node_modules",))).output == ""


def test_links_that_a_folders_ignore_rule_misses_are_dependencies_not_files(tmp_path):
    root = make_repo(tmp_path / "repo", {".gitignore": "node_modules/\n.venv/\n"})
    without = take_snapshot(root, MemoryBlobs()).project.snapshot.commit
    write(tmp_path, {"modules/a.js": "", "env/pyvenv.cfg": ""})
    (root / "node_modules").symlink_to("../modules")
    (root / ".venv").symlink_to("../env")
    project = take_snapshot(root, MemoryBlobs()).project
    assert (project.dependencies, project.snapshot.commit) == ((".venv", "node_modules"), without)
