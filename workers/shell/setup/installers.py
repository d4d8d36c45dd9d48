"""Recognises setup commands that only install dependencies, and finds the files that decide what they do.

Whatever is not known to be such a command is taken to read the whole tree.
"""

import hashlib
import json
import os
import re
import shlex
import sys
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from council.repo.folders import stays_inside
from workers.shell.setup.changes import walk

_MANIFESTS = (
    *("package.json", "package-lock.json", "npm-shrinkwrap.json", ".npmrc", "binding.gyp"),
    *("pyproject.toml", "uv.lock", "uv.toml", ".python-version", ".python-versions"),
    *(".tool-versions", ".nvmrc", ".node-version", "mise.toml", ".mise.toml"),
)
_INSTALLED_IN = {".venv", "venv", "node_modules"}
_IMPORTED = {"pip", *sys.stdlib_module_names}
_PLAIN_COMMAND = re.compile(r"""(?:[\w ./=,@:+-]|&&|'[^'&]*'|"[^"&$`\\]*")+""")
_PYTHON = r"(?:\.?venv/bin/)?python[\d.]*"
_VIRTUALENV = re.compile(
    rf"{_PYTHON} -m venv(?: --without-pip)? \.?venv|uv venv(?: -q| --quiet| --seed)*(?: \.?venv)?"
    r"|(?:\.|source) \.?venv/bin/activate"
)
_PIP = re.compile(rf"(?:(?P<uv>uv )|{_PYTHON} -m |\.?venv/bin/)?pip3? install (?P<arguments>.+)")
_PIP_FLAG = re.compile(r"-q+|-U|--(?:quiet|upgrade|no-deps|require-hashes|no-cache-dir|hash=\S+)")
_REQUIREMENT = re.compile(r"\w[\w.-]*(?:\[[\w, .-]*\])?\s*(?:[<>=!~][\w\s<>=!~.,*+-]*)?(?:;[^/@]*)?")
_ARCHIVE = re.compile(r"\.(?:whl|zip|tar|t?[gxl]z|t?bz2?|lzma)\b", re.IGNORECASE)
_UV_SYNC = re.compile(
    r"uv sync(?: -q| --(?:quiet|frozen|locked|dev|no-dev|all-extras|all-groups|no-install-project)"
    r"| --(?:extra|group)[ =][\w.-]+)*"
)
_NPM = re.compile(
    r"npm ci(?: --(?:no-audit|no-fund|silent|quiet|prefer-offline|legacy-peer-deps"
    r"|ignore-scripts|(?:omit|include)=\w+))*"
)
_INSTALL_SCRIPT = re.compile(r"(?:pre|post)?(?:install|prepare|dependencies)|prepublish")
# Their install scripts do not read the project. Others do: Prisma's generates code from its schema.
_SELF_CONTAINED = ("esbuild", "fsevents", "core-js", "core-js-pure", "@swc/core", "@parcel/watcher", "sharp")
_LOCAL_SOURCE = re.compile(
    r'(?<![\w-])file:|find-links|node-options|script-shell|uv\.sources|"flat"|root:uri'
)
_OUTSIDE_SETTING = re.compile(r"(?:PIP|UV)_(?!INDEX|EXTRA_INDEX|DEFAULT_INDEX)|NODE_|(?i:npm_config_)|BASH_")


@dataclass(frozen=True)
class Inputs:
    """What decides the dependencies that a recognised command installs."""

    files: dict[str, str]
    """Digests by path."""
    installs_project: bool
    """It also has pip install the project itself, which pip does afresh each time."""


def find_inputs(command: str, tree: Path, variables: Iterable[str]) -> Inputs | None:
    """None if the command may depend on anything in `tree`. `variables` are those named by `--env`."""
    if not _PLAIN_COMMAND.fullmatch(command) or any(map(_OUTSIDE_SETTING.match, variables)):
        return None
    try:
        reader = _Reader(tree)
        for step in command.split("&&"):
            reader.read_step(shlex.split(step))
    except (_Unrecognised, OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None  # A patch can put anything in a manifest.
    digests = {path: hashlib.sha256(os.fsencode(text)).hexdigest() for path, text in reader.texts.items()}
    return Inputs(digests, reader.installs_project)


class _Unrecognised(Exception):
    """The command, or a file that it reads, is not known to involve only dependencies."""


def _require(condition: object) -> None:
    if not condition:
        raise _Unrecognised


class _Reader:
    """Follows a command's steps through a fresh worktree, and keeps the text of each file that counts."""

    def __init__(self, tree: Path) -> None:
        self._tree = tree
        self.texts: dict[str, str] = {}
        self.installs_project = False
        for entry in walk(tree, lambda name: name == ".git"):
            path = entry.path.removeprefix(f"{tree}/")
            _require(path not in _INSTALLED_IN and entry.name != "node_modules")
            # `python -m` imports from the root first.
            shadows = path.partition("/")[0].removesuffix(".py") in _IMPORTED and path.endswith(".py")
            if shadows or entry.name in _MANIFESTS:
                self._read(path)
            elif entry.is_symlink():  # It may lead to a workspace.
                self.texts[path] = str(Path(entry).readlink())

    def read_step(self, words: list[str]) -> None:
        step = " ".join(words)
        if pip := _PIP.fullmatch(step):
            self._require_no_local_source("pyproject.toml", "uv.toml")
            self._read_pip(words[words.index("install") + 1 :], Path(), editable=not pip["uv"])
        elif _UV_SYNC.fullmatch(step):
            self._read_uv_sync(words)
        elif _NPM.fullmatch(step):
            self._read_npm(runs_scripts="--ignore-scripts" not in words)
        else:
            _require(_VIRTUALENV.fullmatch(step))

    def _read_pip(self, arguments: list[str], folder: Path, *, editable: bool) -> None:
        words = iter(arguments)
        for word in words:
            if word in ("-r", "--requirement", "-c", "--constraint"):
                path = folder / next(words, "")
                for line in self._read(os.path.normpath(path)).replace("\\\n", " ").splitlines():
                    requirement, *options = re.split(r"(?:^|\s)(?=-)", re.sub(r"(^|\s)#.*", "", line))
                    listed = [requirement.strip(), *" ".join(options).split()]
                    self._read_pip([*filter(None, listed)], path.parent, editable=editable)
            elif word in ("-e", "--editable"):
                _require(editable and re.fullmatch(r"\.(?:\[[\w, .-]*\])?", next(words, "")))
                self._require_static_dependencies()
                self.installs_project = True
            else:
                _require(_PIP_FLAG.fullmatch(word) or _REQUIREMENT.fullmatch(word))
                _require(not _ARCHIVE.search(word))

    def _read_uv_sync(self, words: list[str]) -> None:
        self._require_static_dependencies()
        self._require_no_local_source("pyproject.toml", "uv.toml")
        for package in tomllib.loads(self.texts["uv.lock"])["package"]:
            source = package["source"]
            left_out = source == {"editable": "."} and "--no-install-project" in words
            _require(left_out or source == {"virtual": "."} or source.get("registry", "").startswith("http"))

    def _read_npm(self, *, runs_scripts: bool) -> None:
        self._require_no_local_source("package.json", "package-lock.json", ".npmrc")
        _require("npm-shrinkwrap.json" not in self.texts)
        for path, package in json.loads(self.texts["package-lock.json"])["packages"].items():
            if "node_modules/" in path:
                harmless = path.rpartition("node_modules/")[2] in _SELF_CONTAINED
                _require(harmless or not (runs_scripts and package.get("hasInstallScript")))
                continue
            # The project or one of its workspaces. Some versions of npm prepare a workspace whatever is said.
            manifest = json.loads(self.texts[str(Path(path, "package.json"))])
            if runs_scripts or path:
                _require(not any(map(_INSTALL_SCRIPT.fullmatch, manifest.get("scripts", {}))))
                _require(str(Path(path, "binding.gyp")) not in self.texts)
            # npm links a workspace's programs only if they are there, and makes them executable.
            _require(not (path and "bin" in package))

    def _require_static_dependencies(self) -> None:
        dynamic = tomllib.loads(self.texts["pyproject.toml"])["project"].get("dynamic", [])
        _require({"dependencies", "optional-dependencies"}.isdisjoint(dynamic))

    def _require_no_local_source(self, *paths: str) -> None:
        _require(not any(_LOCAL_SOURCE.search(self.texts.get(path, "")) for path in paths))

    def _read(self, path: str) -> str:
        file = self._tree / path
        _require(stays_inside(self._tree, path) and not file.is_symlink())
        self.texts[path] = os.fsdecode(file.read_bytes())
        return self.texts[path]
