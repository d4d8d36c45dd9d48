"""Which new files stay out of a patch, as the lines of gitignore files."""

import os
import re

from council.paths import OVERLAY_NAME
from council.records.project import Project
from council.repo.private import PrivateRepo

_LITTER = """
    __pycache__/ *.py[co] .pytest_cache/ .mypy_cache/ .ruff_cache/ .hypothesis/ .tox/ .nox/ .venv
    *.egg-info/ .eggs/ .coverage .coverage.* htmlcov/ .ipynb_checkpoints/
    node_modules .nyc_output/ .eslintcache .gradle/ .DS_Store .*.sw[op]
"""


def own_rules(project: Project) -> bytes:
    """What no patch holds, whatever the member or the repository says."""
    borrowed = [*project.dependencies, *(file.path for file in project.copies)]
    rules = [*_LITTER.split(), *(f"/{_literal(path)}" for path in borrowed)]
    # Once applied, a member's overlay would pass for the user's own. Some file systems ignore case.
    rules.append("".join(f"[{each}{each.upper()}]" for each in OVERLAY_NAME))
    return os.fsencode("\n".join(rules) + "\n")


def repository_rules(repo: PrivateRepo) -> bytes:
    """All the .gitignore files in the index, as one. Those on disk may be pipes, or lead anywhere."""
    ids = {}
    for record in repo.git.records("ls-files", "-z", "--stage", "--", ":(glob)**/.gitignore"):
        details, path = record.split("\t", 1)
        ids[path.removesuffix(".gitignore")] = details.split()[1]
    folders = sorted(ids, key=len)  # A deeper file outranks those above it, and so does a later line.
    rules = []
    for folder, content in zip(folders, repo.read_blobs([ids[each] for each in folders]), strict=True):
        lines = re.split(r"\r?\n", os.fsdecode(content).removeprefix("\ufeff"))
        rules += [_from_root(folder, line) for line in lines if line.strip("!/ ") and line[0] != "#"]
    return os.fsencode("".join(f"{rule}\n" for rule in rules))


def _from_root(folder: str, rule: str) -> str:
    """A rule of `folder`'s .gitignore, as it would be written in the root's."""
    if not folder:
        return rule
    negation, pattern = ("!", rule[1:]) if rule.startswith("!") else ("", rule)
    anchored = "/" in pattern.rstrip(" ").removesuffix("/")
    return f"{negation}/{_literal(folder)}{'' if anchored else '**/'}{pattern.removeprefix('/')}"


def _literal(path: str) -> str:
    return re.sub(r"[\\*?\[ ]", r"\\\g<0>", path).replace("\n", "?")
