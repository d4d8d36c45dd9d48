"""Finds the programs that live in private folders, without the credentials kept beside them."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from workers.shell.sandbox import is_within

ROOT_VARIABLES = (
    *("PYENV_ROOT", "NVM_DIR", "RUSTUP_HOME", "RBENV_ROOT", "VOLTA_HOME", "ASDF_DIR", "ASDF_DATA_DIR"),
    *("MISE_DATA_DIR", "JAVA_HOME", "GOROOT", "DOTNET_ROOT", "UV_PYTHON_INSTALL_DIR"),
)
_MANAGERS = (
    *(".pyenv", ".nvm", ".rustup", ".cargo/bin", ".rbenv", ".volta", ".asdf", ".tool-versions", "sdk"),
    *(".sdkman/candidates", ".local/share/fnm", ".local/share/mise/installs", ".local/share/uv/tools"),
    *(".local/share/pipx/venvs", ".local/pipx/venvs"),
)
_PACKAGES = (
    *(".local/lib", ".local/share/uv/python", ".cargo/registry", ".cargo/git", "go/pkg/mod"),
    *(".m2/repository", ".cache/node/corepack", ".cache/ms-playwright", ".m2/wrapper/dists"),
)
_GRADLE_MODULES, _GRADLE_WRAPPER = ".gradle/caches/modules-2", ".gradle/wrapper/dists"
_MOVED_BY = {".cargo": "CARGO_HOME", "go": "GOPATH", ".gradle": "GRADLE_USER_HOME"}
_PREFIX_PARTS = ("bin", "lib", "lib64", "libexec", "include", "share", "ssl", "conf", "pyvenv.cfg")
_MOST_LINKS = 16


def link_into(home: Path, *, packages: bool) -> list[Path]:
    """Make the user's toolchains appear in a private home, and return where they really are.

    A setup command needs to write where `packages` are kept, so it goes without the user's.
    """
    names = [*_MANAGERS, *([*_PACKAGES, *_gradle_distributions()] if packages else ())]
    originals = {name: original for name in names if (original := _original(name)).exists()}
    for name, original in originals.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).symlink_to(original)
    return list(originals.values())


def jvm_variables(home: Path, *, packages: bool) -> dict[str, str]:
    """The variables that tell Maven and Gradle of the private home, since Java ignores $HOME."""
    variables = {"GRADLE_USER_HOME": str(home / ".gradle")}
    if len(str(home).split()) == 1:  # Maven's script splits this at spaces.
        variables["MAVEN_OPTS"] = f"-Duser.home={home}"
    if packages and (cache := gradle_modules()).exists():
        variables["GRADLE_RO_DEP_CACHE"] = str(cache.parent)
    return variables


def gradle_modules() -> Path:
    """The user's Gradle cache. Gradle locks its own, so it is given this as a second, read-only one."""
    return _original(_GRADLE_MODULES)


def _original(name: str) -> Path:
    """Where the user keeps what is by default `name` in their home."""
    top, _, rest = name.partition("/")
    moved = os.environ.get(_MOVED_BY.get(top, ""), "").partition(os.pathsep)[0]
    return Path(moved).resolve() / rest if moved.startswith("/") else Path.home().resolve() / name


def _gradle_distributions() -> list[str]:
    """What `./gradlew` has downloaded, less the lock files, which it must be able to write."""
    found = _original(_GRADLE_WRAPPER).glob("*/*/*")
    return [str(Path(_GRADLE_WRAPPER, *path.parts[-3:])) for path in found if path.suffix != ".lck"]


def needed_by(search_path: Iterable[Path], private: Sequence[Path]) -> set[Path]:
    """What must be visible for the programs on PATH, and the worker's own Python, to run."""
    folders = {*search_path, Path(sys.executable).parent}
    for folder in list(folders):
        if is_within(folder, private) or (folder.parent / "pyvenv.cfg").is_file():
            folders.update(_link_folders(folder))
    needed = {Path(root) for name in ROOT_VARIABLES if (root := os.environ.get(name))}
    for folder in folders:
        needed.update(_installation(folder, private))
    return needed


def needed_to_run(program: Path, private: Sequence[Path]) -> set[Path]:
    """The program, and its installation if it has one. A lone script's neighbours may be anything."""
    forms = {program, program.resolve()}
    return forms | needed_by([form.parent for form in forms if _is_installed(form)], private)


def _is_installed(program: Path) -> bool:
    return program.parent.name == "bin" or "node_modules" in program.parts


def uncovered(paths: Iterable[Path], private: Sequence[Path]) -> list[Path]:
    """The fewest mounts that bring `paths` back. A private folder itself is never one of them."""
    spellings = {form for path in paths if os.path.exists(path) for form in (path, path.resolve())}  # noqa: PTH110
    chosen: list[Path] = []
    for path in sorted(spellings):
        inside = [folder for folder in private if is_within(path, [folder])]
        if inside and path.resolve() not in private:
            still_visible = [parent for parent in chosen if is_within(parent, [max(inside)])]
            if not is_within(path, still_visible):
                chosen.append(path)
    return chosen


def _installation(folder: Path, private: Sequence[Path]) -> list[Path]:
    if "node_modules" in folder.parts:
        return [Path(*folder.parts[: folder.parts.index("node_modules") + 1])]
    prefix = folder.parent
    if folder.name != "bin" or prefix in private or prefix.name == ".local":
        return [folder]
    if os.path.isdir(prefix / "pkg/tool"):  # noqa: PTH112
        return [prefix]  # Go compiles its library from the sources there.
    return [prefix / part for part in _PREFIX_PARTS]


def _link_folders(folder: Path) -> Iterator[Path]:
    """Every folder that the links in `folder` pass through on the way to a program."""
    if not os.access(folder, os.R_OK) or not folder.is_dir():
        return
    with os.scandir(folder) as entries:
        links = [folder / entry.name for entry in entries if entry.is_symlink()]
    for program in links:
        for _ in range(_MOST_LINKS):
            if not os.path.islink(program):  # noqa: PTH114
                break
            program = Path(os.path.normpath(program.parent / program.readlink()))
            if {"bin", "node_modules"} & {*program.parent.parts}:
                yield program.parent
            elif os.path.isfile(program):  # noqa: PTH113
                yield program  # A lone script: its neighbours may be anything.
