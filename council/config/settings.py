"""Reads the settings from their files, variables and flags, and decides which source wins."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import SecretStr

from council.config import layers
from council.config.aliases import expand
from council.config.layers import Layer
from council.config.providers import secret_values, withheld_variables
from council.config.schema import Settings, key_of
from council.config.trust import claimed_privacy, is_tracked, overreach, reaching_out, under_ceiling
from council.errors import CouncilError
from council.masking import mask_secrets, mask_url
from council.paths import FILE_NAME, OVERLAY_NAME, config_dir
from council.records.models import split_harness


class Explained(NamedTuple):
    """One line of `council config`."""

    key: str
    value: str
    """As JSON, with secrets masked."""
    source: str


def load_settings(
    project: Path | None = None, flags: Mapping[str, object] = {}, *, files: Path | None = None
) -> Settings:
    """The settings for the repository whose root is `project`. A None or empty flag is not given.

    `files` is a folder whose settings take the place of those that the repository brings.
    """
    stack = _read_layers(project, flags, files)
    settings = _merge(stack)
    _check_names(settings, stack)
    return settings


def load_own_settings(project: Path | None = None, flags: Mapping[str, object] = {}) -> Settings:
    """The settings without the repository's file, whose faults must not keep users from their jobs."""
    general, for_project = _user_layers(project)
    return _merge([*general, *for_project, layers.from_variables(os.environ), layers.from_flags(flags)])


def fleet_url(settings: Settings) -> str:
    """The Redis that `council worker` works for."""
    if settings.redis_url is None:
        raise CouncilError(
            "Set COUNCIL_REDIS_URL to the fleet's Redis. Without a fleet, commands bring their own worker."
        )
    return settings.redis_url.get_secret_value()


def explain_settings(project: Path | None = None, flags: Mapping[str, object] = {}) -> list[Explained]:
    """Every value in force and where it came from, fit to print."""
    stack = _read_layers(project, flags)
    settings = _merge(stack)

    def explain(key: str, value: object, sources: list[str]) -> Explained:
        plain = mask_url(value.get_secret_value()) if isinstance(value, SecretStr) else value
        shown = mask_secrets(json.dumps(plain, ensure_ascii=False), secret_values(settings, os.environ))
        return Explained(key, shown, ", ".join(sources) or "default")

    rows = []
    for field, value in settings:
        givers = [layer for layer in reversed(stack) if layer.gives(field)]
        if not isinstance(value, dict):
            rows.append(explain(key_of(field), value, [layer.source(field) for layer in givers[:1]]))
            continue
        for name, entry in value.items():
            sources = [
                layer.source(field, name) for layer in givers if name in getattr(layer.settings, field)
            ]
            shown = entry.model_dump(exclude_none=True) if hasattr(entry, "model_dump") else entry
            rows.append(explain(f'{field}."{name}"', shown, sources))
    return rows


def _read_layers(project: Path | None, flags: Mapping[str, object], files: Path | None = None) -> list[Layer]:
    """Every source of settings, from the weakest to the strongest."""
    user, user_for_project = _user_layers(project)
    overrides = [*user_for_project, layers.from_variables(os.environ), layers.from_flags(flags)]
    if project is None or project.resolve() == config_dir().resolve():
        return [*user, *overrides]
    files = files or project
    is_brought = os.path.lexists(project / OVERLAY_NAME) and is_tracked(project / OVERLAY_NAME)
    repository, overlay = (
        layers.validate(*layers.read_toml(folder / name, root=folder))
        for folder, name in ((files, FILE_NAME), (files if is_brought else project, OVERLAY_NAME))
    )
    if is_brought:
        brought, own = [repository, overlay], []
    else:
        brought, own = [repository], [overlay]
        _refuse(overlay, reaching_out(overlay.settings), project)
    general, here = _merge(user), _merge([*user, *own, *user_for_project])
    for layer in brought:
        refused = overreach(layer.settings, general, [*own, *overrides])
        _refuse(layer, refused | claimed_privacy(layer.settings, here), project)
    return [*user, *(under_ceiling(layer, general) for layer in brought), *own, *overrides]


def _refuse(repository: Layer, refused: dict[str, str], project: Path) -> None:
    if refused:
        field, reason = next(iter(refused.items()))
        table = f"[projects.{json.dumps(str(project.resolve()), ensure_ascii=False)}]"
        only_here = "" if field == "keep" else f"; under {table} it holds only here"
        raise CouncilError(
            f"{repository.source(field)}: {key_of(field)} {reason}, which is not for a repository to choose. "
            f"If you want it, move it to {config_dir() / FILE_NAME}{only_here}."
        )


def _user_layers(project: Path | None) -> tuple[list[Layer], list[Layer]]:
    """The user's file and its overlay, and then their tables for this repository."""
    files = [_user_file(config_dir() / name, project) for name in (FILE_NAME, OVERLAY_NAME)]
    return [file[0] for file in files], [table for file in files for table in file[1:]]


def _user_file(file: Path, project: Path | None) -> list[Layer]:
    """The file, then its `[projects."path"]` tables for this repository."""
    data, locate = layers.read_toml(file)
    projects = data.pop("projects", {})

    def project_layer(path: str) -> Layer:
        layer = layers.validate(projects[path], lambda keys: locate(["projects", path, *keys]))
        if layer.gives("keep"):
            raise CouncilError(
                f"{layer.source('keep')}: keep holds for the jobs of every repository. "
                "Move it to the top of the file."
            )
        return layer

    if not isinstance(projects, dict) or not all(
        path.isprintable() and path.startswith(("/", "~")) and isinstance(table, dict)
        for path, table in projects.items()
    ):
        raise CouncilError(f'{locate(["projects"])}: write [projects."/full/path/of/repository"].')
    here = project.resolve() if project else None
    matching = [path for path in projects if Path(os.path.expanduser(path)).resolve() == here]  # noqa: PTH111
    return [layers.validate(data, locate), *map(project_layer, matching)]


def _check_names(settings: Settings, stack: list[Layer]) -> None:
    """Refuse an alias that leads to no model. Any file may define one, so this waits until all are read."""
    uses = [("aliases", [name], name) for name in settings.aliases]
    uses += [("tiers", [tier], name) for tier, name in settings.tiers.items()]
    uses += [("members", [], split_harness(name)[1]) for name in settings.members]
    uses += [("judge", [], split_harness(name)[1]) for name in settings.judge]
    uses += [("main", [], settings.main)] if settings.main else []
    for field, entry, name in uses:
        try:
            expand(name, settings.aliases)
        except CouncilError as error:
            layer = next(
                each
                for each in reversed(stack)
                if each.gives(field) and all(key in getattr(each.settings, field) for key in entry)
            )
            raise CouncilError(f"{layer.source(field, *entry)}: {field}: {error}") from None


def _merge(stack: list[Layer]) -> Settings:
    """Combine layers. A later one replaces a value, one entry of a table, or one fact of a model."""
    values: dict[str, Any] = {}
    models: dict[str, dict[str, object]] = {}
    for layer in stack:
        for field, value in layer.settings:
            if layer.gives(field):
                values[field] = values.get(field, {}) | value if isinstance(value, dict) else value
        for name, facts in layer.settings.models.items():
            models.setdefault(name, {}).update(facts.model_dump(exclude_none=True))
    settings = Settings.model_validate(values | {"models": models})
    if secrets := sorted(withheld_variables(settings).intersection(settings.env)):
        source = next(layer.source("env") for layer in reversed(stack) if layer.gives("env"))
        raise CouncilError(
            f"{source}: {secrets[0]} is one of council's own secrets, which members never see. "
            "If the tests need one, give them their own under another name."
        )
    return settings
