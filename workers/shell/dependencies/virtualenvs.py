"""Uses the user's Python packages while importing the worktree's code, not the checkout's."""

import base64
import functools
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import unquote, urlsplit

import platformdirs

_SITE_PACKAGES = "lib/*/site-packages"
IMPORT_HOOKS = ("*.pth", "__editable__*.py", "_editable_impl_*.py", "*.egg-link")
_LONGEST_SHEBANG = 127
# Newer versions of venv quote the path only if it needs it, and the one that replaces it may.
_UNQUOTED_LOCATION = re.compile(r"(?m)^(\s*(?:export )?VIRTUAL_ENV=)(/[\w@%+=:,./-]+)$")
_PIP_USER_HOOK = (
    "import os, sys; sys.prefix == sys.base_prefix and 'install' in sys.argv "
    "and os.environ.setdefault('PIP_USER', '1')\n"
)


def is_virtualenv(folder: Path) -> bool:
    return os.path.isfile(folder / "pyvenv.cfg")  # noqa: PTH113


def poetrys_virtualenv(checkout: Path) -> Path | None:
    """The newest virtualenv that Poetry keeps for the checkout, whose path it digests into the name."""
    cache = os.environ.get("POETRY_CACHE_DIR") or platformdirs.user_cache_path("pypoetry")
    folder = Path(os.environ.get("POETRY_VIRTUALENVS_PATH") or Path(cache, "virtualenvs"))
    digest = base64.urlsafe_b64encode(hashlib.sha256(bytes(checkout)).digest()).decode()[:8]
    found = filter(is_virtualenv, folder.glob(f"*-{digest}-py*"))
    return max(found, key=lambda each: each.stat().st_mtime, default=None)


def relocate(text: str, moves: Mapping[Path, Path]) -> str:
    """Rewrite the paths in `text` that lie in a moved folder."""
    folders = "|".join(re.escape(str(folder)) for folder in sorted(moves, reverse=True))
    pattern = rf"(?<![\w.-])(?:{folders})(?=[/'\"\r\n:]|$)"
    return re.sub(pattern, lambda match: str(moves[Path(match[0])]), text) if moves else text


def make_stand_in(original: Path, target: Path, *, packages_at: Path, moves: Mapping[Path, Path]) -> None:
    """Build a virtualenv that imports the packages of `original`, which commands see at `packages_at`.

    Scripts and editable installs are rewritten by `moves`. Installers write to the stand-in and leave
    packages outside it alone.
    """
    shutil.copytree(original / "bin", target / "bin", symlinks=True)
    shutil.copy(original / "pyvenv.cfg", target)
    (target / ".gitignore").write_text("*\n")
    for script in (target / "bin").iterdir():
        if script.is_file() and not script.is_symlink() and _is_script(script):
            text = os.fsdecode(script.read_bytes())
            if script.name == "activate":
                text = _UNQUOTED_LOCATION.sub(r'\1"\2"', text)
            text = _with_working_shebang(relocate(text, moves))
            script.chmod(script.stat().st_mode | 0o200)
            script.write_bytes(os.fsencode(text))
    for packages in original.glob(_SITE_PACKAGES):
        relative = packages.relative_to(original)
        (target / relative).mkdir(parents=True)
        # Named to be read first: other hooks import from the packages that it adds.
        borrow = f"import sys; sys.dont_write_bytecode = True\n{packages_at / relative}\n"
        (target / relative / "00-borrowed.pth").write_bytes(os.fsencode(borrow))
        for hook in (hook for pattern in IMPORT_HOOKS for hook in packages.glob(pattern)):
            text = relocate(os.fsdecode(hook.read_bytes()), moves)
            (target / relative / hook.name).write_bytes(os.fsencode(text))
    (target / "lib64").symlink_to("lib")


def keep_pip_in(home: Path) -> None:
    """Outside a virtualenv, have pip install under `home`: the machine's Python is shared by every leg.

    pip refuses PIP_USER in a virtualenv, so it is set from the user site, which a virtualenv does not read.
    """
    for site in _global_sites(os.environ.get("PATH"))[:1]:
        if site.is_relative_to(Path.home()):
            folder = home / site.relative_to(Path.home())
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "pip-user.pth").write_text(_PIP_USER_HOOK)


def sites_of(virtualenv: Path | None) -> list[Path]:
    """A virtualenv's site-packages, or without one those of the Python on PATH."""
    return [*virtualenv.glob(_SITE_PACKAGES)] if virtualenv else _global_sites(os.environ.get("PATH"))


def shadowed_sources(virtualenv: Path | None, checkout: Path) -> list[Path]:
    """Source folders of the checkout whose installed form would be imported instead of the worktree's.

    That is any install outside a virtualenv, and in one, those that are copies (`pip install .`).
    """
    sites = sites_of(virtualenv)
    sources = [] if virtualenv else [path for path in _added_paths(sites) if path.is_relative_to(checkout)]
    for record in (record for site in sites for record in site.glob("*.dist-info/direct_url.json")):
        origin = json.loads(record.read_bytes())
        folder = Path(unquote(urlsplit(origin["url"]).path)).resolve()
        if "dir_info" not in origin or not folder.is_relative_to(checkout):
            continue
        if not (virtualenv and origin["dir_info"].get("editable")):
            sources.append(folder / "src" if (folder / "src").is_dir() else folder)
    return sources


def _added_paths(sites: list[Path]) -> list[Path]:
    """What `.pth` files put on the import path. `setup.py develop` leaves no other record."""
    texts = (os.fsdecode(file.read_bytes()) for site in sites for file in site.glob("*.pth"))
    return [Path(line).resolve() for text in texts for line in text.splitlines() if line.startswith("/")]


@functools.cache
def _global_sites(search_path: str | None) -> list[Path]:
    """Where the Python on PATH keeps packages, the user site first."""
    python = shutil.which("python3", path=search_path)
    if not python:
        return []
    script = "import site; print(site.getusersitepackages(), *site.getsitepackages(), sep='\\n')"
    asked = subprocess.run([python, "-I", "-c", script], stdin=subprocess.DEVNULL, capture_output=True)
    return [Path(os.fsdecode(line)) for line in asked.stdout.splitlines()]


def _is_script(file: Path) -> bool:
    with file.open("rb") as stream:
        return file.name.startswith("activate") or stream.read(2) == b"#!"


def _with_working_shebang(script: str) -> str:
    """Replace a shebang that is too long or has spaces by lines that are both sh and Python."""
    first, _, rest = script.partition("\n")
    python = re.fullmatch(r"#!(/.*/bin/python[\d.]*)", first)
    if not python or (" " not in first and len(first) <= _LONGEST_SHEBANG):
        return script
    return f"#!/bin/sh\n'''exec' {shlex.quote(python[1])} \"$0\" \"$@\"\n' '''\n{rest}"
