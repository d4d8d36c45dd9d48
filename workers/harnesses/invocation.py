"""One run of a harness: its arguments, variables and files. Everything here blocks."""

import inspect
import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from council.config.harnesses import TASK, Harness, HarnessPreset
from council.records.failure import Failure
from council.routing.harnesses import ARGUMENT_BYTES, program_of
from workers.errors import AttemptFailed
from workers.harnesses import sandbox_entry
from workers.harnesses.logins import read_login
from workers.shell.layout import Layout
from workers.shell.program import Program

PROXY_SOCKET = "proxy"
_ENTRY = inspect.getsource(sandbox_entry)  # Read now: council may be reinstalled under a running worker.


@dataclass(frozen=True)
class ProxyAccess:
    """How an agent reaches its proxy."""

    port: int
    token: str
    forwarded: bool
    """The port is the sandbox's own, and leads to the proxy's socket."""

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"


@dataclass(frozen=True)
class Invocation:
    """Fills in a harness's command for one leg."""

    name: str
    harness: Harness
    model: str
    context: int
    layout: Layout
    access: ProxyAccess | None
    """None if it is unmetered."""

    def program(self, task: str) -> Program:
        """The program to run for this task. It also writes the files that `sandbox_entry` reads."""
        harness, folder = self.harness, self.layout.lent
        words = (
            harness.unmetered if isinstance(harness, HarnessPreset) and not self.access else harness.command
        )
        given = str(self.layout.shell_lent / "task") if harness.task == "file" else task
        on_stdin = not any(TASK in word for word in words)
        if not on_stdin and len(given.encode()) > ARGUMENT_BYTES:
            raise AttemptFailed(
                Failure.AGENT, f"Its prompt is over the {ARGUMENT_BYTES:,} bytes of an argument."
            )
        path = program_of(self.name, harness)
        argv = [str(path), *(given.join(map(self._filled, word.split(TASK))) for word in words[1:])]
        (folder / "start.json").write_text(json.dumps(argv))
        (folder / "task").write_bytes(task.encode())
        (folder / "stdin").write_bytes(task.encode() if on_stdin else b"")
        (folder / "sandbox_entry.py").write_text(_ENTRY)
        python, seen = Path(sys.executable).resolve(), self.layout.shell_lent
        scripts = [Path(word) for word in words[1:] if word.startswith("/") and _is_file(word)]
        return Program(
            argv=[str(python), "-I", "-S", str(seen / "sandbox_entry.py"), str(seen)],
            variables=self._variables(),
            needs=[python, path, *scripts],
            home_files=self._home_files(),
            network=not self.access and harness.login is not None,
            relayed={self.access.port: PROXY_SOCKET} if self.access and self.access.forwarded else {},
            pipes=("stdout", "stderr"),
        )

    def _variables(self) -> dict[str, str]:
        harness, access = self.harness, self.access
        variables = {"COUNCIL_MODEL": self.model, "DO_NOT_TRACK": "1"}
        if not access:
            return variables
        variables |= {"no_proxy": "127.0.0.1", "NO_PROXY": "127.0.0.1"}
        # Anthropic's clients add /v1 themselves.
        if harness.api != "messages":
            variables[harness.url_env or "OPENAI_BASE_URL"] = f"{access.url}/v1"
            variables[harness.key_env or "OPENAI_API_KEY"] = access.token
        if harness.api is None:
            variables |= {"ANTHROPIC_BASE_URL": access.url, "ANTHROPIC_API_KEY": access.token}
        if harness.api == "messages":
            variables[harness.url_env or "ANTHROPIC_BASE_URL"] = access.url
            variables[harness.key_env or "ANTHROPIC_API_KEY"] = access.token
        own = harness.env if isinstance(harness, HarnessPreset) else {}
        return variables | {name: self._filled(value) for name, value in own.items()}

    def _home_files(self) -> dict[str, bytes]:
        if self.access:
            files = self.harness.files if isinstance(self.harness, HarnessPreset) else {}
            return {name: self._filled(text, quoted=True).encode() for name, text in files.items()}
        return read_login(self.name, self.harness)

    def _filled(self, text: str, *, quoted: bool = False) -> str:
        if not isinstance(self.harness, HarnessPreset):
            return text
        values = {
            "url": self.access.url if self.access else "",
            "token": self.access.token if self.access else "",
            "model": json.dumps(self.model)[1:-1] if quoted else self.model,
            "context": str(self.context),
            "home": str(self.layout.shell_home),
        }
        return re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], found[0]), text)


def _is_file(word: str) -> bool:
    try:
        return Path(word).is_file()
    except OSError:  # Too long to be a path.
        return False
