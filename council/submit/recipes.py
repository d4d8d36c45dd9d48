"""Finds the recipe for the name that the user gave: a strategy's or a preset's."""

from pathlib import Path

from council.errors import CouncilError
from council.options import JobOptions
from council.repo.locate import find_root
from council.strategy.definition import installed
from council.submit.flow import FlowRecipe
from council.submit.presets import PresetRecipe
from council.submit.recipe import Recipe
from council.submit.review import ReviewRecipe, has_own_preset
from council.submit.tasks import ListRecipe

_SPECIAL: dict[str, type[Recipe]] = {"flow": FlowRecipe, "review": ReviewRecipe, "tasks": ListRecipe}


def recipe_type(strategy: str) -> type[Recipe]:
    return _SPECIAL.get(strategy, Recipe)


def find_recipe(name: str, cwd: Path, options: JobOptions) -> Recipe:
    where = cwd / Path(options.get("repo") or ".").expanduser()
    root = find_root(where if where.is_dir() else cwd)
    is_preset = name == "review" and options.get("base") is None and has_own_preset(root)
    kind = recipe_type(name) if name in installed() and not is_preset else PresetRecipe
    if options.get("flow") and kind is not FlowRecipe:
        raise CouncilError(f'`flow` goes with strategy="flow", not {name!r}.')
    if options.get("base") and kind is not ReviewRecipe:
        raise CouncilError(f"--base goes with a review, not with {name}. To work on a commit, use --ref.")
    return kind.read(name, options, cwd, root)
