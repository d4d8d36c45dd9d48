"""The `council` command. Its modules import little at the top, so that `--help` is instant."""

import atexit
import gc
import os
import sys

from council.errors import CouncilError, ExitCode, refuse_windows


def main() -> None:
    try:
        refuse_windows()
    except CouncilError as error:
        sys.exit(str(error))

    # Most objects here are made by imports and live to the end, so looking among them for garbage is waste.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)

    import typer

    from council.cli import output
    from council.cli.app import app

    try:
        code = app(sys.argv[1:] or ["--help"], prog_name="council", standalone_mode=False) or 0
    except CouncilError as error:
        code = output.fail(str(error), error.exit_code)
    except typer.TyperException as error:
        command = getattr(getattr(error, "ctx", None), "command_path", "council")
        code = output.fail(
            f"{error.format_message().rstrip('.')}. See `{command} --help`.", ExitCode.BAD_INPUT
        )
    except (KeyboardInterrupt, typer.Abort):
        code = ExitCode.CANCELLED
    except Exception as error:
        if os.environ.get("COUNCIL_DEBUG"):
            raise
        known = isinstance(error, OSError)
        code = output.fail(
            str(error) if known else f"{error!r}. COUNCIL_DEBUG=1 shows where.", ExitCode.BAD_INPUT
        )
    sys.exit(code)
