"""A pool is one worker and its queue, named after the environment that its jobs were submitted from."""

import hmac
import json
import os
import re
import secrets
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from council.config.providers import connection_variables
from council.config.schema import Settings
from council.embedded.processes import private_folder, start_lock
from council.paths import state_dir
from council.routing.harnesses import available_harnesses

PACKAGES = ("council", "strategies", "workers")
# Where a job's commands find their programs and packages. These hold paths, and no secrets.
_TOOLCHAIN = (
    r"PATH|LD_LIBRARY_PATH|VIRTUAL_ENV|CONDA_PREFIX|PYTHON(PATH|HOME)|PYENV_(ROOT|VERSION)|NVM_DIR"
    r"|GO(PATH|ROOT)|(JAVA|CARGO|RUSTUP|GRADLE_USER)_HOME|POETRY_(CACHE_DIR|VIRTUALENVS_PATH)"
)
# What changes how a worker, or a command that it runs, behaves. PWD, SHLVL and their like do not.
INHERITED = re.compile(
    rf"{_TOOLCHAIN}|HOME|TMPDIR|LANG|LC_ALL|TZ|XDG_(CACHE|CONFIG)_HOME|GOPROXY"
    r"|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|NODE_EXTRA_CA_CERTS"
    r"|(HF_|LLAMA_ARG_|PIP_|UV_(DEFAULT_)?INDEX|NPM_CONFIG_).*",
    re.IGNORECASE,
)
WORKER_SETTINGS = ("sandbox", "silence_seconds", "patience_seconds", "mcp", "harnesses", "keep")


def pool_name(settings: Settings, environ: Mapping[str, str], env_names: Sequence[str]) -> str:
    """Name a pool `KEYS-REST`: a digest of the keys and endpoints, and one of all else it inherits.

    The name is stored in Redis. The salt is not, so the name cannot be used to test a guessed key.
    """
    described = settings.model_dump(mode="json")
    keys = [
        described["endpoints"],
        {name: environ.get(name) or None for name in connection_variables(settings, environ)},
    ]
    inherited = {
        name: value for name, value in environ.items() if name in env_names or INHERITED.fullmatch(name)
    }
    rest = [inherited, {name: described[name] for name in WORKER_SETTINGS}, sys.executable, _installed_code()]
    rest.append(available_harnesses(settings, environ))  # A worker looks for them only as it starts.
    salt = _salt()
    return "-".join(
        hmac.new(salt, json.dumps(part, sort_keys=True).encode(), "sha256").hexdigest()[:10]
        for part in (keys, rest)
    )


def toolchain_of(environ: Mapping[str, str]) -> dict[str, str]:
    """What a job records of its shell, so that another shell can go on with it."""
    toolchain = {name: value for name, value in environ.items() if re.fullmatch(_TOOLCHAIN, name)}
    return toolchain if all(value.isprintable() for value in toolchain.values()) else {}


def is_intact(toolchain: Mapping[str, str]) -> bool:
    """Whether one was recorded, and its environment is still there."""
    folders = filter(None, map(toolchain.get, ("VIRTUAL_ENV", "CONDA_PREFIX")))
    return bool(toolchain) and all(Path(folder).is_dir() for folder in folders)


def with_toolchain(environ: Mapping[str, str], toolchain: Mapping[str, str]) -> dict[str, str]:
    """This environment with a job's toolchain, if that is intact. Its own programs are still found, last."""
    if not is_intact(toolchain):
        return dict(environ)
    folders = os.get_exec_path(toolchain)
    folders += [each for each in os.get_exec_path(environ) if each not in folders]
    others = {name: value for name, value in environ.items() if not re.fullmatch(_TOOLCHAIN, name)}
    return {**others, **toolchain, "PATH": os.pathsep.join(folders)}


def same_keys(pool_a: str, pool_b: str) -> bool:
    """Whether both pools' requests go to the same hosts and are billed to the same accounts."""
    return pool_a.partition("-")[0] == pool_b.partition("-")[0]


def _installed_code() -> list[tuple[str, int]]:
    """Each source file with its time, so that after an upgrade no new job goes to an old worker."""
    root = Path(__file__).parents[2]
    files = (path for package in PACKAGES for path in (root / package).rglob("*"))
    return sorted((str(path), path.stat().st_mtime_ns) for path in files if path.suffix in (".py", ".lua"))


def _salt() -> bytes:
    folder = private_folder(state_dir() / "workers")
    salt = folder / "salt"
    with start_lock(folder):
        if not salt.exists() or not salt.stat().st_size:
            salt.write_bytes(secrets.token_bytes(32))
        return salt.read_bytes()
