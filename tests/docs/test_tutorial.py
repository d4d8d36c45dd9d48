"""docs/tutorial.md shows what its commands print. Running this module writes that output into the page."""

import json
import os
import pty
import re
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.fleet import COUNCIL, Fleet
from tests.support.provider import Reply, runs
from workers.shell.sandbox import why_no_sandbox

pytestmark = pytest.mark.slow

PAGE = Path(__file__).parents[2] / "docs/tutorial.md"
REGENERATE = "uv run python -m tests.docs.test_tutorial"
FIRST_STEP_TO_RUN = "## 2. "
"""Step 1 installs council and pytest, which the test's environment has already."""
EXAMPLE = re.compile(r"```sh\n(?P<commands>.*?)```\n(?:\n```text\n(?P<output>.*?)```\n)?", re.DOTALL)
SEPARATOR = "-- end of the example --\n"
VARYING = {
    r"(?i)(?<=job )[0-9a-f]{12}|(?<=council apply )[0-9a-f]{12}": "ID",
    r"(?<=seed )\d+": "SEED",
    r"(?<= in )[\d.]+s\b": "TIME",
    r"(?<=Spent )[\d,]+|[\d,]+ +(?=\$\d+\.\d{4})": "TOKENS",
    r"\$\d+\.\d{4}": "PRICE OF THE TOKENS",
}


def member(comparison, free, charged):
    """It changes the threshold, and tests one total that ships free and one that does not."""
    edits = f"s/>= 50/{comparison}/; s/(50)/({free})/; s/(20)/({charged})/"
    return runs(f"sed -i.old '{edits}' *.py && rm *.old", then="I raised the threshold.")


def judge(request):
    [label] = [label for label, text in request.ballot if "total >= 75" in text]
    reason = "It makes an order of exactly 75 free, as the task asks. The other patch charges for it."
    return Reply(json.dumps({"reason": reason, "winner": label}))


MODELS = {
    "claude-sonnet-5-5": member(">= 75", free=75, charged=74),
    "claude-haiku-5-5": member("> 75", free=80, charged=60),
    "claude-opus-5-5": judge,
}


def left_on_screen(written):
    """What a terminal shows in the end: no colours, and none of the live rows that were erased."""
    lines = [""]
    for piece in re.split(r"(\n|\x1b\[[\d;?]*[A-Za-z])", written.replace("\r", "")):
        if piece == "\n":
            lines.append("")
        elif piece == "\x1b[1A":  # Cursor up.
            lines.pop()
        elif piece == "\x1b[2K":  # Erase the line.
            lines[-1] = ""
        elif not piece.startswith("\x1b"):
            lines[-1] += piece
    return "\n".join(line.rstrip() for line in lines)


def run_in_terminal(script, folder, env):
    screen, terminal = pty.openpty()
    streams = {"stdin": subprocess.DEVNULL, "stdout": terminal, "stderr": terminal}
    written = b""
    with subprocess.Popen(["bash", "-ec", script], cwd=folder, env=env, **streams) as shell:
        os.close(terminal)
        with suppress(OSError):  # Linux ends the stream with EIO.
            while chunk := os.read(screen, 65536):
                written += chunk
    os.close(screen)
    shown = left_on_screen(written.decode())
    assert shell.returncode == 0, shown
    return shown


def outputs_of(examples, folder):
    """Run the examples in one shell, as a reader would, and return what each printed."""
    home = folder / "you"
    home.mkdir()
    with Fleet(folder / "fleet", forks=True) as fleet:
        fleet.models.update(MODELS)
        shared = {
            "PATH": f"{Path(COUNCIL).parent}{os.pathsep}{os.environ['PATH']}",
            "ANTHROPIC_BASE_URL": fleet.provider.origin,
            "OPENAI_BASE_URL": None,
            "OPENAI_API_KEY": None,
            # On "auto", a machine with no sandbox would add a warning to the output.
            "COUNCIL_SANDBOX": "off" if why_no_sandbox() else None,
        }
        fleet.start_worker(ANTHROPIC_API_KEY="sk-scripted", **shared)
        (home / ".gitconfig").write_text("[user]\nname = You\nemail = you@example.invalid\n")
        terminal = {"TERM": "xterm", "COLUMNS": 80, "LANG": "C.UTF-8"}
        env = fleet.environment(HOME=home, COUNCIL_HOME=folder / "council", **terminal, **shared)
        script = "".join(f"{commands}echo '{SEPARATOR.strip()}'\n" for commands in examples)
        shown = run_in_terminal(script, home, env)
    return shown.replace(str(home.resolve()), "/home/you").split(SEPARATOR)[:-1]


def page(folder):
    """The tutorial, with each example followed by what it prints now."""
    opening, heading, steps = PAGE.read_text().partition(FIRST_STEP_TO_RUN)
    assert heading, f"docs/tutorial.md has no heading that starts with {FIRST_STEP_TO_RUN!r}"
    outputs = iter(outputs_of([example["commands"] for example in EXAMPLE.finditer(steps)], folder))

    def with_output(example):
        output = next(outputs)
        return f"```sh\n{example['commands']}```\n" + (f"\n```text\n{output}```\n" if output else "")

    return opening + heading + EXAMPLE.sub(with_output, steps)


def steady(text):
    for pattern, name in VARYING.items():
        text = re.sub(pattern, name, text)
    return text


def test_the_tutorial_shows_what_its_commands_print(tmp_path):
    assert steady(PAGE.read_text()) == steady(page(tmp_path)), f"The tutorial is stale. Run: {REGENERATE}"
    assert "total >= 75" in (tmp_path / "you/shop/shipping.py").read_text()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        PAGE.write_text(page(Path(scratch)))
