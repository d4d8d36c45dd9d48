import asyncio
import shutil
import sys
import uuid
from pathlib import Path

import psutil
import pytest

from tests.support.shells import Bench, until
from workers.errors import AttemptFailed
from workers.shell.process import OUTPUT_LIMIT
from workers.shell.shells import COMMAND_LIMIT

pytestmark = pytest.mark.anyio


class Sleepers:
    """A background child and a daemon, told from all others by how long they sleep."""

    def __init__(self):
        self.seconds = f"300.{uuid.uuid4().int % 10**12}"
        detach = "setsid" if sys.platform == "linux" else ""
        self.start = f"sleep {self.seconds} & ({detach} sleep {self.seconds} &)"

    def count(self):
        return sum(p.info["cmdline"] == ["sleep", self.seconds] for p in psutil.process_iter(["cmdline"]))


async def test_a_failure_early_in_a_pipe_fails_the_command(bench):
    result = await bench.run("(echo out; echo err >&2; exit 3) | cat")
    assert (result.exit_code, sorted(result.output.split())) == (3, ["err", "out"])
    assert not result.could_not_run


async def test_there_is_no_stdin(bench):
    assert (await bench.run("cat; echo done")).output == "done\n"


async def test_files_last_from_one_command_to_the_next(bench):
    async with bench.shell() as shell:
        await shell.run('echo a > here; echo b > ~/there; echo c > "$TMPDIR/scratch"', 60)
        result = await shell.run('cat here ~/there "$TMPDIR/scratch"; pwd -P', 60)
        assert result.output == f"a\nb\nc\n{shell.shell_path}\n"
        assert (shell.path / "here").exists()


async def test_a_flood_keeps_its_head_and_tail(bench):
    result = await bench.run(r"printf 'first\377'; head -c 30000000 /dev/zero | tr '\0' x; echo last")
    assert result.output.startswith("first\ufffdxx")
    assert result.output.endswith("xxlast\n")
    assert f"{30_000_011 - OUTPUT_LIMIT:,} bytes cut" in result.output
    assert len(result.output) < OUTPUT_LIMIT + 100


async def test_a_timeout_ends_endless_output_and_every_process(bench):
    sleepers = Sleepers()
    result = await bench.run(f"trap '' TERM; {sleepers.start}; yes", timeout=0.5)
    assert (result.timed_out, result.passed, sleepers.count()) == (True, False, 0)


async def test_background_children_end_with_the_command(bench):
    sleepers = Sleepers()
    async with bench.shell() as shell:
        running = asyncio.create_task(shell.run(f"{sleepers.start}; until [ -e go ]; do sleep .01; done", 60))
        await until(lambda: sleepers.count() == 2)
        (shell.path / "go").touch()
        assert (await running).passed
    assert sleepers.count() == 0


async def test_cancelling_ends_every_process_before_it_returns(bench):
    sleepers = Sleepers()
    running = asyncio.create_task(bench.run(f"{sleepers.start}; wait"))
    await until(lambda: sleepers.count() == 2)
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert sleepers.count() == 0


async def test_no_process_survives_a_killed_worker(tmp_path, mode):
    sleepers = Sleepers()
    script = (
        "import asyncio, pathlib, sys, threading; from tests.support.shells import Bench\n"
        "run = Bench(pathlib.Path(sys.argv[1]), sys.argv[2]).run(sys.argv[3], timeout=300)\n"
        "loop = threading.Thread(target=asyncio.run, args=[run]); loop.start(); loop.join()"
    )
    worker = await asyncio.create_subprocess_exec(
        sys.executable, "-c", script, tmp_path, mode, f"{sleepers.start}; wait", cwd=Path(__file__).parents[2]
    )
    try:
        await until(lambda: sleepers.count() == 2)
        tree = psutil.Process(worker.pid).children(recursive=True)
    finally:
        worker.kill()
        await worker.wait()
    await until(lambda: sleepers.count() == 0)
    await until(lambda: not any(map(is_alive, tree)))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("command", "could_not_run"),
    [
        ("no-such-program", True),
        ("./package.json", True),
        ("PYTHON -m no_such_module -q", True),
        ("PYTHON -m no_such.module", True),
        ("PYTHON tests/missing.py", True),
        ("sh missing.sh", True),
        ("cd missing && true", True),
        ("echo 'open", True),
        ("npm test", True),
        ("node missing.js", True),
        ("make check", True),
        ("node requires.js", False),
        ("PYTHON imports.py", False),
        ("sh nested.sh", False),
        ("false", False),
    ],
)
async def test_a_command_that_cannot_run_is_told_from_one_that_fails(tmp_path, command, could_not_run):
    program = command.split()[0]
    if program in ("npm", "node", "make") and not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    files = {
        "package.json": "{}",
        "requires.js": "require('./unwritten')",
        "imports.py": "import unwritten",
        "nested.sh": f"{sys.executable} -m unwritten",
    }
    result = await Bench(tmp_path, "auto").run(command.replace("PYTHON", sys.executable), files)
    assert (result.passed, result.could_not_run) == (False, could_not_run), result.output


async def test_a_command_that_no_shell_could_take_is_a_result_not_a_crash(bench):
    async with bench.shell() as shell:
        assert (await shell.run("echo \0", 60)).could_not_run
        assert (await shell.run(":" + " " * COMMAND_LIMIT, 60)).could_not_run
        assert (await shell.run(":" + " " * (COMMAND_LIMIT - 1), 60)).passed
        assert (await shell.run("echo é\ud83d", 60)).output == "é?\n"


async def test_only_named_variables_get_in(bench, monkeypatch):
    for name in ("MY_MODEL_KEY", "COUNCIL_REDIS_URL", "UNLISTED"):
        monkeypatch.setenv(name, "kept-out")
    monkeypatch.setenv("WANTED", "let in")
    output = (await bench.run("env", env=("WANTED",))).output
    assert "WANTED=let in" in output
    assert "kept-out" not in output


@pytest.mark.parametrize("name", ["MY_MODEL_KEY", "COUNCIL_REDIS_URL", "NEVER_SET"])
async def test_a_secret_or_missing_variable_is_refused_by_name(tmp_path, monkeypatch, name):
    monkeypatch.setenv("MY_MODEL_KEY", "kept-out")
    monkeypatch.setenv("COUNCIL_REDIS_URL", "kept-out")
    with pytest.raises(AttemptFailed, match=f"--env {name}"):
        await Bench(tmp_path, "off").run("true", env=(name,))


async def test_waiting_commands_give_their_core_back(tmp_path, mode):
    bench = Bench(tmp_path, mode, cores=1)
    running = [asyncio.create_task(bench.run("touch started; sleep 300", timeout=300)) for _ in range(3)]
    await until(lambda: len(list(bench.cache.glob("*/tree/started"))) == 3)
    assert (await bench.run("true")).passed
    assert not any(task.done() for task in running)
    for task in running:
        task.cancel()
    await asyncio.wait(running)


async def test_a_busy_command_keeps_its_core_and_the_wait_is_not_timed(tmp_path):
    bench = Bench(tmp_path, "off", cores=1)
    async with bench.shell() as first:
        spin = "echo $$ > pid; while :; do :; done"
        busy = asyncio.create_task(first.run(spin, 2.5))
        await until((first.path / "pid").exists)
        result = await bench.run(f"! kill -0 $(cat '{first.path}/pid')", timeout=2)
        assert result.passed
        assert (await busy).timed_out
