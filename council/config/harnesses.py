"""A `[harnesses.NAME]` table, and the few more things that a preset may say."""

import re
from pathlib import PurePosixPath
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from council.bash import SHELLS
from council.records.base import Value
from council.records.models import HARNESS_NAME

Api = Literal["chat", "responses", "messages"]
TASK = "{task}"


def _name(text: str) -> str:
    if not re.fullmatch(HARNESS_NAME, text):
        raise ValueError("should be named with a letter and up to 31 more letters, digits, '-' or '_'")
    return text.lower()


def _word(text: str) -> str:
    if "\0" in text:
        raise ValueError("should hold no NUL")
    return text


def _in_home(text: str) -> str:
    path = PurePosixPath(text.removeprefix("~/"))
    if path.is_absolute() or ".." in path.parts or not path.parts:
        raise ValueError("should be a file within your home folder, such as .codex/auth.json")
    return str(path)


HarnessName = Annotated[str, AfterValidator(_name)]
_Word = Annotated[str, AfterValidator(_word)]
_Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


class Harness(Value):
    """How to start one outside agent, and give it its task."""

    command: tuple[_Word, ...] = ()
    """Left out in a table that only adds `login` or `ignore` to a preset."""
    task: Literal["argument", "file"] = "argument"
    """What `{task}` stands for. A command without it reads the task from stdin."""
    api: Api | None = None
    """None is any that the member's provider speaks."""
    url_env: _Variable | None = None
    key_env: _Variable | None = None
    ignore: tuple[_Word, ...] = ()
    """Its own files in the worktree, as .gitignore would name them."""
    login: tuple[Annotated[_Word, AfterValidator(_in_home)], ...] | None = None
    """The files that an unmetered member is lent. Setting it opens the network to that member."""

    @property
    def takes_argument(self) -> bool:
        """Whether the task itself is an argument, which limits its length."""
        return self.task == "argument" and any(TASK in word for word in self.command)

    @model_validator(mode="after")
    def _task_stays_data(self) -> Self:
        program, *arguments = self.command or ("",)
        if TASK in program:
            raise ValueError("should start its command with a program, not with {task}")
        if "/" in program and not program.startswith(("/", "~/")):
            raise ValueError("should name a program on PATH, or give its full path")
        is_shell = PurePosixPath(program).name in (*SHELLS, "fish")
        for option, script in zip(arguments, arguments[1:], strict=False):  # noqa: RUF007
            if is_shell and re.fullmatch(r"-[a-z]*c", option) and TASK in script and self.task == "argument":
                raise ValueError(
                    'would have a shell run the task as code. Write "$1" in the script, '
                    'and end the command with "sh", "{task}"'
                )
        return self


class HarnessPreset(Harness):
    """A built-in harness. `{url}`, `{token}`, `{model}`, `{context}` and `{home}` are filled in."""

    install: str
    env: dict[str, str] = {}
    files: dict[str, str] = {}
    """Written to its private home."""
    unmetered: tuple[str, ...] = ()
    """The command that uses its own login. `env` and `files` are then left out."""
    keychain: dict[str, str] = {}
    """Login files that macOS keeps in the Keychain instead, each with its item's service name."""
    for_responses: dict[str, str] = {}
    """Text in its command and files, and what replaces it to make it speak Responses."""

    def speaking_responses(self) -> Self:
        def changed(text: str) -> str:
            for old, new in self.for_responses.items():
                text = text.replace(old, new)
            return text

        files = {name: changed(text) for name, text in self.files.items()}
        command = tuple(map(changed, self.command))
        return self.model_copy(update={"api": "responses", "command": command, "files": files})
