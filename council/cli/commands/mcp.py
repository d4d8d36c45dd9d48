"""The command that serves council to another agent."""

from pathlib import Path
from typing import Annotated

from typer import Option

from council.errors import CouncilError


def mcp(
    root: Annotated[
        list[Path] | None,
        Option(
            metavar="DIR",
            help="A folder that jobs may use; repeat it. Default: this repository, or else this folder.",
        ),
    ] = None,
) -> None:
    """Serve jobs as tools to an MCP client, over stdio."""
    from importlib.util import find_spec

    if not find_spec("mcp"):
        raise CouncilError(
            "`council mcp` needs the extra council[mcp]. In council's source folder, run "
            '`uv tool install ".[serve,mcp]"`.'
        )
    from council.repo.locate import find_root
    from council.service.mcp.server import make_server
    from council.service.roots import Roots

    # A job takes in a whole repository, even one that it was given a subfolder of.
    folders = [each.expanduser() for each in root] if root else [find_root(Path.cwd()) or Path.cwd()]
    make_server(folders[0].resolve(), Roots(folders)).run("stdio")
