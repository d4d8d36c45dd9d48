"""Reads the login files that the user lends to an unmetered agent."""

import subprocess
import sys
from pathlib import Path

from council.config.harnesses import Harness, HarnessPreset
from council.errors import CouncilError

_SECURITY = "/usr/bin/security"
_KEYCHAIN_SECONDS = 60
"""macOS may ask the user first."""


def read_login(name: str, harness: Harness) -> dict[str, bytes]:
    """Read a harness's login files, each by its name in the home folder. It blocks."""
    items = harness.keychain if isinstance(harness, HarnessPreset) and sys.platform == "darwin" else {}
    try:
        return {
            file: (file in items and _from_keychain(items[file])) or (Path.home() / file).read_bytes()
            for file in harness.login or ()
        }
    except OSError as error:
        unlock = ", and unlock its Keychain" if items else ""
        raise CouncilError(
            f"The login of {name} could not be read: {error}. Log in on the worker first{unlock}."
        ) from None


def _from_keychain(service: str) -> bytes:
    """A password from the macOS Keychain. Empty if the item is missing or withheld."""
    argv = [_SECURITY, "find-generic-password", "-s", service, "-w"]
    try:
        asked = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=_KEYCHAIN_SECONDS)
    except subprocess.TimeoutExpired:
        return b""
    return b"" if asked.returncode else asked.stdout.strip()
