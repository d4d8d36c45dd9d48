"""A first council.toml, from the keys or logins that are found and the files in the project."""

import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from council.config.clouds import CLOUDS
from council.config.logins import Login, choose_logins, lend_to_project, tables
from council.config.providers import available_providers, connection
from council.config.reading.files import read_text
from council.config.schema import Settings
from council.errors import CouncilError
from council.paths import FILE_NAME, config_dir

KEYLESS_MODEL = "local/HuggingFaceTB/SmolLM2-360M-Instruct"
MEMBER_COUNT = 3


class _Choice(NamedTuple):
    members: tuple[str, ...]
    judge: str


_CHOICES = {
    "anthropic": _Choice(("claude-sonnet-5-5", "claude-haiku-5-5"), "claude-opus-5-5"),
    "openai": _Choice(("gpt-6.1-sol", "gpt-6-luna"), "gpt-6.1-sol"),
    "google": _Choice(("gemini-3.8-flash", "gemini-3.1-pro-preview"), "gemini-3.1-pro-preview"),
    "openrouter": _Choice(
        ("anthropic/claude-sonnet-5.5", "openai/gpt-6.1-sol", "google/gemini-3.8-flash"),
        "anthropic/claude-opus-5.5",
    ),
}

# A file, what it must hold, and the command; the first that matches wins.
_TEST_COMMANDS = (
    ("pytest.ini", "", "pytest -q"),
    ("pytest.toml", "", "pytest -q"),
    ("conftest.py", "", "pytest -q"),
    ("pyproject.toml", r"\bpytest\b", "pytest -q"),
    ("setup.cfg", r"\bpytest\b", "pytest -q"),
    ("tox.ini", r"\bpytest\b", "pytest -q"),
    ("manage.py", "django", "python manage.py test"),
    ("Cargo.toml", "", "cargo test"),
    ("go.mod", "", "go test ./..."),
    # `npm init` writes a test script that only fails.
    ("package.json", r'"test"\s*:\s*"(?!echo \\"Error: no test specified)', "npm test"),
    ("gradlew", "", "./gradlew test"),
    ("pom.xml", "", "mvn -q test"),
    ("mix.exs", "", "mix test"),
    (".rspec", "", "bundle exec rspec"),
    ("Makefile", r"^test[ \t]*:(?!=)", "make test"),
    ("Makefile", r"^check[ \t]*:(?!=)", "make check"),
)
_PYTHON_TESTS = ("test_*.py", "*_test.py", "test/**/test_*.py", "tests/**/test_*.py", "tests/**/*_test.py")


def write_config(
    project: Path | None,
    environ: Mapping[str, str],
    *,
    force: bool = False,
    lend_logins: bool = False,
    ask: Callable[[str], bool] | None = None,
) -> list[str]:
    """Write the project's council.toml, or the user's outside a repository. Returns lines to show.

    Logins are lent only with `lend_logins`, or if there is no key and the user says yes to `ask`.
    """
    path = (project or config_dir()) / FILE_NAME
    if os.path.lexists(path) and not force:
        raise CouncilError(f"{path} already exists. Edit it, or replace it with `council init --force`.")
    providers = [name for name in available_providers(Settings(), environ) if name in _CHOICES]
    keyed = [name for name in providers if connection(name, Settings(), environ).key]
    logins, login_notice = choose_logins(environ, project, lend=lend_logins, ask=None if keyed else ask)
    members, judge = _choose_agents(logins) if logins else _choose_models(keyed)
    verify = _test_command(project) if project else None

    values = {"members": members, "judge": judge, "verify": verify}
    lines = [f"{key} = {json.dumps(value)}" for key, value in values.items() if value]
    heading = "# Settings for council. Keys belong in environment variables, never here."
    is_users = project is None or project.resolve() == config_dir().resolve()
    if project and logins and not is_users:
        lend_to_project(logins, project)
    backup = _write(path, "\n".join([heading, *lines, tables(logins, project) if is_users else ""]))

    told = [f"Wrote {path}:", *(f"  {line}" for line in lines)]
    if backup:
        told.append(f"The file it replaced is now {backup}.")
    if login_notice:
        told.append(login_notice)
    if not (keyed or logins):
        told.append(
            "No provider key was found, so this uses a tiny local model that is only fit for a first look. "
            "For real work set ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY or OPENROUTER_API_KEY "
            "and run `council init --force`."
        )
    if environ.get("OPENAI_BASE_URL", "").strip():
        told.append("OPENAI_BASE_URL is set: name that server's own models as openai/NAME.")
    if clouds := [name for name in available_providers(Settings(), environ) if name in CLOUDS]:
        named = " or ".join(f"{cloud}/NAME" for cloud in clouds)
        told.append(f"A cloud's variables are set: name the models that your account has there as {named}.")
    if verify:
        told.append("The verify command is a guess from the project's files; check that it runs your tests.")
    elif project:
        told.append('No test command was found. Add verify = "COMMAND", or winners will be untested.')
    return told


def _choose_models(providers: list[str]) -> tuple[list[str], str]:
    """Members from as many providers as there are, since different models make different mistakes."""
    if not providers:
        return [KEYLESS_MODEL] * MEMBER_COUNT, KEYLESS_MODEL
    dealt = [
        f"{name}/{_CHOICES[name].members[turn % len(_CHOICES[name].members)]}"
        for turn in range(MEMBER_COUNT)
        for name in providers
    ]
    return dealt[:MEMBER_COUNT], f"{providers[0]}/{_CHOICES[providers[0]].judge}"


def _choose_agents(logins: Sequence[Login]) -> tuple[list[str], str]:
    """Two members, to spare a subscription's limits: one of each agent, or both of the only one."""
    members = [login.on(_CHOICES[login.provider].members[0]) for login in logins]
    return (members * 2)[:2], logins[0].on(_CHOICES[logins[0].provider].judge)


def _test_command(project: Path) -> str | None:
    for name, pattern, command in _TEST_COMMANDS:
        try:
            if re.search(pattern, read_text(project / name, project), re.MULTILINE):
                return command
        except CouncilError:
            continue
    return "pytest -q" if any(any(project.glob(pattern)) for pattern in _PYTHON_TESTS) else None


def _write(path: Path, text: str) -> Path | None:
    """Write the file, and return where an old one went. That is moved first, as it may be a link."""
    backup = path.with_name(f"{path.name}.bak") if os.path.lexists(path) else None
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if backup:
            path.replace(backup)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise CouncilError(f"{path}: cannot be written: {error.strerror}.") from None
    return backup
