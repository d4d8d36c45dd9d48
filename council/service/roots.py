"""The folders that a request may name. Nothing else on the server's disk gets into a job."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic.alias_generators import to_snake

from council.config.reading.files import reading_only_from
from council.config.schema import Settings
from council.config.settings import load_own_settings, load_settings
from council.errors import CouncilError
from council.options import JobOptions
from council.producer.candidates import resolve_candidate
from council.producer.producer import Draft, Producer
from council.records.models import ModelName
from council.repo.ignored import find_copies
from council.repo.locate import find_root
from council.submit.job import draft_job
from council.submit.recipes import find_recipe


class Forbidden(CouncilError):
    """A request names something that is not open to requests."""


class Roots:
    """Drafts jobs for requests, and refuses any that would read outside the server's folders."""

    def __init__(self, folders: Sequence[Path]) -> None:
        for folder in folders:
            if not folder.is_dir():
                raise CouncilError(f"--root: there is no folder {folder}.")
        self._folders = [folder.resolve() for folder in folders]

    def draft(self, producer: Producer, strategy: str, task: str, options: JobOptions) -> Draft:
        """Check and draft a job. A name is checked before it is looked up, so errors reveal no file."""
        for field, name in _files_named(strategy, options):
            self._require(field, _path(producer.cwd, name))
        for file in options.get("files") or ():
            if not isinstance(file, tuple):
                self._require_attachable(_path(producer.cwd, file))
        with reading_only_from(self._folders):
            repository = self._repository(producer, strategy, options)
            _check_variables(options.get("env") or (), repository)
            if repository and (globs := options.get("copy")):
                for copied in find_copies(repository, globs):  # An ignored file may be a link.
                    self._require(f"copy: {copied}", repository / copied)
            draft = draft_job(producer, strategy, task, options)
        self.check_models(
            [*(model for seat in draft.spec.seats for model in seat.models), *draft.spec.main_chain]
        )
        return draft

    def repositories(self) -> list[Path]:
        """Each root that is one, or else those within two folders of it."""

        def within(folder: Path, depth: int) -> Iterator[Path]:
            if os.path.lexists(folder / ".git"):
                yield folder
            elif depth:
                with suppress(OSError), os.scandir(folder) as entries:
                    for entry in sorted(entries, key=lambda each: each.name):
                        if (
                            entry.is_dir(follow_symlinks=False)
                            and entry.name[0] != "."
                            and entry.name.isprintable()
                        ):
                            yield from within(Path(entry), depth - 1)

        return list(dict.fromkeys(each for folder in self._folders for each in within(folder, 2)))

    def settings(self, producer: Producer, repo: str | None) -> Settings:
        """Those of a repository within the roots, or of a job that names none."""
        with reading_only_from(self._folders):
            return load_settings(
                self._repository(producer, "judge", {"repo": repo}) or find_root(producer.cwd)
            )

    def check_models(self, models: Iterable[str]) -> None:
        for model in map(ModelName.parse, models):
            # A path that exists here has been made absolute. One that does not may exist on a worker.
            is_path = model.name.startswith(("/", "~", ".")) or ".." in Path(model.name).parts
            if model.provider == "local" and is_path:
                self._require("A local model", _path(Path.cwd(), model.name))

    def _repository(self, producer: Producer, strategy: str, options: JobOptions) -> Path | None:
        """The checkout that a job would read, checked too: it may begin above the folder that was named."""
        repo = options.get("repo")
        if (candidate := options.get("start_from")) is not None:
            project = producer.store.jobs.spec(resolve_candidate(producer, candidate)[0]).project
            if project:
                self._require("start_from: that job's repository", Path(project.checkout))
                repo = repo or project.checkout
        where = _path(producer.cwd, repo or ".")
        if repo:
            self._require("repo", where)
        elif (
            strategy != "review"
            and not find_recipe(strategy, producer.cwd, options).strategy.needs_repository
        ):
            return None
        self._require("repo", root := find_root(where) or where)
        return root

    def _require_attachable(self, path: Path) -> None:
        """Refuse all but a regular file in the roots. A pipe or a device could block the server for ever."""
        self._require("files: a path", path)
        if os.path.exists(path) and not os.path.isfile(path):  # noqa: PTH110, PTH113
            raise CouncilError(f"files: {path} is not a regular file. Name each file to attach.")

    def _require(self, field: str, path: Path) -> None:
        real = Path(os.path.realpath(path))
        inside = [real.relative_to(root) for root in self._folders if real.is_relative_to(root)]
        if not inside or any(part.lower() == ".git" for part in inside[0].parts):
            roots = ", ".join(map(str, self._folders)) or "it has none"
            raise Forbidden(
                f"{field} is outside the files of this server's roots ({roots}). Start it with --root DIR.",
            )


def _path(cwd: Path, name: str | Path) -> Path:
    try:
        path = cwd / Path(name).expanduser()
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            path.lstat()
    except (OSError, RuntimeError, ValueError):  # Too long, ~nobody, or with a NUL.
        raise CouncilError(f"{str(name)[:80]!r} is not a usable path.") from None
    return path


def _files_named(strategy: str, options: JobOptions) -> Iterator[tuple[str, str]]:
    """Each field that names a file, with its value. A saved flow, preset or contract has a bare name."""
    if teams := options.get("teams_file"):
        yield "teams_file", str(teams)
    named = [("strategy", strategy), ("flow", str(options.get("flow") or ""))]
    for field, name in (*named, *_contracts(options.get("params"))):
        if "/" in name or "." in name or name.startswith("~"):
            yield field, name


def _contracts(params: object) -> Iterator[tuple[str, str]]:
    """Each contract in the parameters: a strategy's, a phase's, or that of a member given as a map."""
    for key, value in params.items() if isinstance(params, dict) else ():
        if isinstance(value, str) and to_snake(key).endswith("contract"):
            yield f"params: {key}", value.strip()
        yield from _contracts(value)


def _check_variables(names: Sequence[str], repository: Path | None) -> None:
    if refused := sorted(set(names).difference(load_own_settings(repository).env)):
        raise Forbidden(
            f"env: {refused[0]!r} is not open to requests. List it under `env` in the server's council.toml.",
        )
