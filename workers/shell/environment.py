"""Which of the worker's variables and settings reach a command. All others stay out."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from workers.shell.dependencies.toolchains import ROOT_VARIABLES

GO_CACHE = ".go-build"
"""In a shell's home."""

_ORDINARY = (
    *("PATH", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "TZ", "USER", "LOGNAME", "LD_LIBRARY_PATH"),
    *("PYTHONPATH", "CONDA_PREFIX", "PYENV_VERSION", "RUSTUP_TOOLCHAIN", "SDKROOT"),
    *ROOT_VARIABLES,
)
_FIXED = {
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PAGER": "cat",
    "GIT_TERMINAL_PROMPT": "0",
    # Python trusts bytecode after an edit that keeps a file's size and falls in the same second.
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONUNBUFFERED": "1",
}
# pyenv ends `pip install` by rewriting the user's shims, and fails it if they are read-only.
# This is how bash exports a function, which is found before the program of that name.
_NO_REHASH = {"BASH_FUNC_pyenv-rehash%%": "() { :; }"}
_GIT_CONFIG = "[user]\n\tname = council\n\temail = council@localhost\n"

_NETWORK = re.compile(
    r"(https?|all|no)_proxy|ssl_cert_(file|dir)|(requests|curl)_ca_bundle|node_extra_ca_certs|git_ssl_cainfo"
    r"|pip_((extra_)?index_url|find_links|no_index|trusted_host|cert|proxy|default_timeout)"
    r"|uv_((default_|extra_)?index(_url)?|find_links|native_tls|system_certs|insecure_host|http_timeout)"
    r"|npm_config_(registry|cafile|(https_)?proxy|strict_ssl)|(corepack_npm|yarn)_registry"
    r"|go(proxy|sumdb|nosumdb|private)|cargo_http_(cainfo|proxy)",
    re.IGNORECASE,
)
_INDEX_FILES = (
    *(".config/pip/pip.conf", ".pip/pip.conf", "Library/Application Support/pip/pip.conf"),
    *(".config/uv/uv.toml", ".npmrc", ".yarnrc", ".cargo/config.toml"),
)
_INDEX_SETTING = re.compile(
    r"\s*(\[.*\]\s*$|\]\s*$|\"?https?://|(@[\w.-]+:)?"
    r"(registry|(extra[-_])?index([-_]url)?|find[-_]links|trusted[-_]host|url|name|default|explicit"
    r"|replace-with|cert|cafile|cainfo|(https-|no)?proxy|strict-ssl|native-tls|system-certs|timeout)[\s=:])"
)
_LOGIN_IN_URL = re.compile(r"(?<=://)[^/\s]*@")
_ABSOLUTE_PATH = re.compile(r"(?:^|[\s=\"]|file://)(/[^\s\"]+)", re.MULTILINE)


def ordinary_variables() -> dict[str, str]:
    inherited = {name: os.environ[name] for name in _ORDINARY if name in os.environ}
    uses_pyenv = "pyenv" in inherited.get("PATH", "")
    return {"PATH": os.defpath} | inherited | _FIXED | (_NO_REHASH if uses_pyenv else {})


def network_variables() -> dict[str, str]:
    """Proxies, certificates and package indexes, less any login: setup may run a member's code."""
    return {name: _LOGIN_IN_URL.sub("", os.environ[name]) for name in os.environ if _NETWORK.fullmatch(name)}


def index_files() -> dict[str, str]:
    """The package managers' files in the user's home, by name, with only network settings and no login."""
    files = {}
    for name in _INDEX_FILES:
        if os.access(Path.home() / name, os.R_OK):
            lines = (Path.home() / name).read_text(errors="replace").splitlines(keepends=True)
            files[name] = _LOGIN_IN_URL.sub("", "".join(filter(_INDEX_SETTING.match, lines)))
    return files


def paths_named_in(settings: Iterable[str]) -> list[Path]:
    """The absolute paths in these settings, such as certificate bundles and local package folders."""
    return [
        Path(path) for text in settings for path in (text, *_ABSOLUTE_PATH.findall(text)) if path[:1] == "/"
    ]


def furnish(home: Path, files: Mapping[str, str]) -> None:
    for name, text in {".gitconfig": _GIT_CONFIG, **files}.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
