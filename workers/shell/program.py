"""A program to run in a worktree as it is, with no shell to read its arguments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Program:
    """Its arguments and variables, and what it needs from outside the sandbox."""

    argv: Sequence[str]
    variables: Mapping[str, str] = field(repr=False)
    needs: Sequence[Path]
    """Programs and scripts that the sandbox must show, each with its installation."""
    home_files: Mapping[str, bytes] = field(repr=False)
    """Put in the private home before the first program runs."""
    network: bool = False
    relayed: Mapping[int, str] = field(default_factory=dict)
    """Ports of the sandbox's own loopback, each with the socket in the lent folder that it leads to."""
    pipes: Sequence[str] = ()
    """Those in the lent folder that it writes to."""
