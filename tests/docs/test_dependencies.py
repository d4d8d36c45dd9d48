"""Whatever the source imports is declared, and not just brought along by another package."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[2]
PACKAGES = {"council", "strategies", "workers"}


def imported():
    for file in (file for package in PACKAGES for file in (ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if isinstance(node, ast.ImportFrom) else [a.name for a in node.names]
                yield from (name.partition(".")[0] for name in names)


def test_every_import_is_a_declared_dependency():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    groups = [project["dependencies"], *project["optional-dependencies"].values()]
    declared = {re.match(r"[\w-]+", each)[0] for group in groups for each in group}
    providers = packages_distributions()
    undeclared = [
        module
        for module in sorted(set(imported()) - sys.stdlib_module_names - PACKAGES)
        if not declared & {re.sub("[_.]", "-", name.lower()) for name in providers[module]}
    ]
    assert undeclared == []
