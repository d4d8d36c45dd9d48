"""A suite file: tasks with hidden checks, and the arms that try them."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from council.config import layers
from council.config.reading.nodes import Node, read_yaml
from council.options import SETTINGS, JobOptions
from council.repo.locate import find_root

MAX_TRIALS = 10_000

_ARM_SETTINGS = ("models", "team", "judge", "budget_tokens", "max_children", "max_concurrency", "max_steps")
_SOURCES = ("repo", "folder", "files")


@dataclass(frozen=True)
class Hidden:
    """A task's hidden check, and the files that it needs."""

    check: str
    files: dict[str, str]
    folder: Path | None
    ref: str | None = None
    """The commit that solved the task. Its test files replace a candidate's."""


@dataclass(frozen=True)
class SuiteTask:
    """One task: its text, where its files come from, and its hidden check."""

    name: str
    where: str
    text: str
    repo: Path | None
    ref: str | None
    folder: Path | None
    files: dict[str, str]
    options: JobOptions
    hidden: Hidden

    @property
    def as_members_see_it(self) -> object:
        return [self.name, self.text, self.repo, self.ref, self.folder, self.files, self.options]


@dataclass(frozen=True)
class Arm:
    """One way of doing the tasks: a strategy with its options."""

    name: str
    where: str
    strategy: str
    options: JobOptions


@dataclass(frozen=True)
class Suite:
    """A whole suite file."""

    path: Path
    tasks: tuple[SuiteTask, ...]
    arms: tuple[Arm, ...]
    repeats: int
    seed: int

    @property
    def hidden_paths(self) -> set[Path]:
        return {self.path, *(task.hidden.folder for task in self.tasks if task.hidden.folder)}


def read_suite(path: Path) -> Suite:
    document, home = read_yaml(path, None), path.resolve().parent
    fields = document.fields("a map with `arms` and `tasks`", ("arms", "tasks", "repeats", "seed"))
    suite = Suite(
        path=path.resolve(),
        arms=tuple(_arm(name, node) for name, node in _named(document, fields, "arms")),
        tasks=tuple(_task(name, node, home) for name, node in _named(document, fields, "tasks")),
        repeats=_number(fields, "repeats", least=1),
        seed=_number(fields, "seed", least=0),
    )
    if len(suite.tasks) * len(suite.arms) * suite.repeats > MAX_TRIALS:
        raise document.error(f"tasks times arms times repeats is over the limit of {MAX_TRIALS:,}. Split it.")
    return suite


def _named(document: Node, fields: Mapping[str, Node], key: str) -> list[tuple[str, Node]]:
    section = fields.get(key, document)
    if key not in fields or not isinstance(section.value, dict) or not section.value:
        raise section.error(f"a suite needs `{key}`: a map from each one's name to its keys.")
    return list(section.value.items())


def _number(fields: Mapping[str, Node], key: str, *, least: int) -> int:
    text = fields[key].text(key) if key in fields else str(least)
    if not (text.isdecimal() and len(text) < 19 and int(text) >= least):
        raise fields[key].error(f"{key} should be a whole number, {least} or more.")
    return int(text)


def _arm(name: str, node: Node) -> Arm:
    fields = node.fields("an arm, such as {models: [MODEL]}", ("strategy", "params", *_ARM_SETTINGS))
    options = _settings(fields, _ARM_SETTINGS)
    if not (options.get("models") or options.get("team")):
        raise node.error(f"arm {name!r} has no members. Give it `models` or a `team`.")
    if "params" in fields:
        given = fields["params"].fields("parameters, such as {repair: 1}")
        options["params"] = {key: value.plain() for key, value in given.items()}
    usual = "solo" if len(options.get("models", ())) == 1 and "team" not in options else "compete"
    strategy = fields["strategy"].text("strategy") if "strategy" in fields else usual
    return Arm(name, node.where, strategy, cast(JobOptions, options))


def _task(name: str, node: Node, home: Path) -> SuiteTask:
    fields = node.fields("a task's keys", (*_SOURCES, "ref", "task", "verify", "setup", "hidden"))
    for key in ("task", "hidden"):
        if key not in fields:
            raise node.error(f"task {name!r} needs `{key}`.")
    if sum(key in fields for key in _SOURCES) != 1:
        raise node.error(f"task {name!r} needs just one of `repo`, `folder` and `files`.")
    repo, folder = _folder(fields.get("repo"), home), _folder(fields.get("folder"), home)
    if repo and find_root(repo) is None:
        raise fields["repo"].error(f"{repo} is not in a git repository. Give it as `folder` instead.")
    if "ref" in fields and not repo:
        raise fields["ref"].error("`ref` needs a `repo`.")
    repo = repo and find_root(repo)
    hidden = _hidden(fields["hidden"], home, repo or folder)
    if hidden.ref and "ref" not in fields:
        raise fields["hidden"].error("a hidden `ref` needs the task's own `repo` and `ref` to start from.")
    return SuiteTask(
        name=name,
        where=node.where,
        text=fields["task"].text("task"),
        repo=repo,
        ref=fields["ref"].text("ref") if "ref" in fields else None,
        folder=folder,
        files=_files(fields.get("files")),
        options=cast(JobOptions, _settings(fields, ("verify", "setup"))),
        hidden=hidden,
    )


def _hidden(node: Node, home: Path, source: Path | None) -> Hidden:
    fields = node.fields(
        "`check`, and perhaps `files`, `folder` or `ref`", ("check", "files", "folder", "ref")
    )
    if "check" not in fields:
        raise node.error("`hidden` needs a `check`: the command that passes if the task is solved.")
    folder = _folder(fields.get("folder"), home)
    if folder and source and source.is_relative_to(folder):
        raise fields["folder"].error("this holds the task's own files. Give the hidden ones a folder apart.")
    ref = fields["ref"].text("ref") if "ref" in fields else None
    return Hidden(fields["check"].text("check"), _files(fields.get("files")), folder, ref)


def _folder(node: Node | None, home: Path) -> Path | None:
    if node is None:
        return None
    try:
        folder = (home / Path(node.text("a folder")).expanduser()).resolve()
    except (RuntimeError, ValueError) as error:
        raise node.error(f"this is not a folder's path: {error}") from None
    if not folder.is_dir():
        raise node.error(f"there is no folder {folder}. Paths start from the suite file's folder.")
    return folder


def _files(node: Node | None) -> dict[str, str]:
    if node is None:
        return {}
    if not isinstance(node.value, dict):
        raise node.error("`files` should map each path to its text.")
    files = {}
    for written, content in node.value.items():
        path = Path(written)
        if path.is_absolute() or not path.parts or {"..", ".git"} & {*path.parts} or "\0" in written:
            raise content.error(f"{written!r} should be a file's path inside the task's tree.")
        if any(str(parent) in node.value for parent in path.parents):
            raise content.error(f"{written!r} lies under another file. Rename one.")
        files[str(path)] = "" if content.value is None else content.text(written) + "\n"
    return files


def _settings(fields: Mapping[str, Node], keys: tuple[str, ...]) -> dict[str, Any]:
    """These keys as job options, checked as council.toml's are, where `models` is called `members`."""
    options = {}
    for key in filter(fields.__contains__, keys):
        name, node = SETTINGS[key], fields[key]
        layer = layers.validate({name: node.plain()}, lambda _: node.where, called=key)  # noqa: B023
        options[key] = getattr(layer.settings, name)
    return options
