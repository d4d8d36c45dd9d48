"""Finding the agents that the user is logged in to, and lending their logins. No login is ever read."""

import json
import os
import shutil
import tomllib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from council.config.reading.files import read_text
from council.config.settings import load_own_settings
from council.errors import CouncilError
from council.paths import FILE_NAME, config_dir
from council.records.models import join_harness


class Login(NamedTuple):
    """A preset that can run on a subscription."""

    harness: str
    provider: str
    file: str
    """In the user's home folder."""

    def on(self, model: str) -> str:
        return join_harness(self.harness, f"{self.provider}/{model}", metered=False)


LOGINS = (
    Login("claude", "anthropic", ".claude/.credentials.json"),
    Login("codex", "openai", ".codex/auth.json"),
)


def find_logins(environ: Mapping[str, str]) -> list[Login]:
    """Those whose program is on this environment's PATH, and whose file is in its home folder."""
    home, path = environ.get("HOME"), environ.get("PATH", "")
    return [
        login
        for login in LOGINS
        if home and shutil.which(login.harness, path=path) and os.path.isfile(Path(home, login.file))  # noqa: PTH113
    ]


def choose_logins(
    environ: Mapping[str, str], project: Path | None, *, lend: bool, ask: Callable[[str], bool] | None
) -> tuple[list[Login], str]:
    """The logins that the user agrees to lend, by `lend` or a yes to `ask`, and what to say of them."""
    if not (found := find_logins(environ)):
        if lend:
            wanted = ", or ".join(f"{each.harness} on PATH and ~/{each.file}" for each in LOGINS)
            raise CouncilError(f"--lend-logins found no login. It takes {wanted}. Install one, and log in.")
        return [], ""
    names = " and ".join(each.harness for each in found)
    files = " and ".join(f"~/{each.file}" for each in found)
    whom = "this repository's jobs" if project else "the jobs of every repository"
    risk = (
        f"Lending copies {files} into the agent's sandbox and opens the network to it, so any command that "
        "it runs can read the login and send it anywhere. The budget cannot see or cap what it spends."
    )
    offer = f"A login was found for {names}, which can work in place of a key. {risk}"
    if lend or (ask and ask(f"{offer}\nLend it to {whom}?")):
        return found, f"Lent to {whom}, by `login` in {config_dir() / FILE_NAME}: {names}. {risk}"
    return [], f"{offer} To lend it, run `council init --force --lend-logins`."


def tables(logins: Sequence[Login], project: Path | None) -> str:
    """The TOML that lends them to one repository's jobs, or without one, to all."""
    within = f"projects.{json.dumps(str(project.resolve()), ensure_ascii=False)}." if project else ""
    return "".join(f'\n[{within}harnesses.{each.harness}]\nlogin = ["{each.file}"]\n' for each in logins)


def lend_to_project(logins: Sequence[Login], project: Path) -> None:
    """Add to the user's own file, since a repository's may not lend a login."""
    path = config_dir() / FILE_NAME
    text = read_text(path) if os.path.lexists(path) else ""
    lent = {name for name, harness in load_own_settings(project).harnesses.items() if harness.login}
    added = tables([login for login in logins if login.harness not in lent], project)
    try:
        tomllib.loads(text + added)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a", encoding="utf-8") as file:
            file.write(added)
    except (ValueError, OSError) as error:
        raise CouncilError(f"{path}: cannot be added to: {error}. Put this in it yourself:{added}") from None
