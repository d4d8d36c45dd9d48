"""Commands for getting started."""

import os
import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from council.cli import output
from council.cli.options import AsJson, flag
from council.errors import ExitCode
from council.options import with_parameters


def init(
    force: Annotated[bool, Option("--force", help="Replace one that exists, keeping a backup.")] = False,
    lend_logins: Annotated[
        bool,
        Option(
            "--lend-logins", help="Use your claude and codex logins in place of keys. No budget caps them."
        ),
    ] = False,
) -> None:
    """Write a council.toml from the keys or logins, and the test command, that are found."""
    from council.config.init import write_config
    from council.repo.locate import find_root

    ask = _says_yes if sys.stdin and sys.stdin.isatty() and sys.stderr.isatty() else None
    for line in write_config(
        find_root(Path.cwd()), os.environ, force=force, lend_logins=lend_logins, ask=ask
    ):
        output.say(line)


def _says_yes(question: str) -> bool:
    output.say(f"{question} [y/N]")
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def config(as_json: AsJson = False) -> None:
    """Show each setting and where it comes from."""
    import json

    from council.config.settings import explain_settings
    from council.repo.locate import find_root
    from council.text import columns

    rows = explain_settings(find_root(Path.cwd()))
    if as_json:
        output.as_json({row.key: {"value": json.loads(row.value), "source": row.source} for row in rows})
    else:
        output.report(columns([("setting", "value", "from"), *rows]))


def doctor(
    live: Annotated[
        bool,
        Option("--live", help="Also run a tiny job with a tool call on each model, and say what it cost."),
    ] = False,
    as_json: AsJson = False,
) -> int:
    """Check git, Redis, a worker, the sandbox and each configured model. Only --live spends tokens."""
    from council.cli.doctor.checkup import check_up
    from council.text import columns

    findings = list(check_up(Path.cwd(), live=live))
    if as_json:
        output.as_json([finding._asdict() for finding in findings])
    else:
        output.report(columns(findings))
    return ExitCode.BAD_INPUT if any(finding.status == "problem" for finding in findings) else ExitCode.DONE


@with_parameters({name: flag(name) for name in ("models", "judge", "seed")} | {"as_json": AsJson})
def demo(**options: Any) -> int:
    """Have real models fix a real bug in a small new repository. It needs no key."""
    import tempfile

    from council.cli.commands.start import submit
    from council.cli.demo_project import KEYLESS_SEED, build_demo
    from council.config.init import KEYLESS_MODEL, MEMBER_COUNT

    folder = Path(tempfile.mkdtemp(prefix="council-demo-"))
    task, verify = build_demo(folder)
    members = options["models"] or [KEYLESS_MODEL] * MEMBER_COUNT
    members = members * 2 if len(members) == 1 else members
    judges = options["judge"] or members[:1]
    seed = KEYLESS_SEED if options["seed"] is None else options["seed"]
    line = ["council", "compete", task, "--repo", str(folder), "--verify", verify, "--seed", str(seed)]
    # That model's review would say nothing of the patch, and might refuse a right one.
    params = ["review=false"] if judges == [KEYLESS_MODEL] else []
    for name, given in (("-m", members), ("--judge", judges), ("--param", params)):
        line += [word for value in given for word in (name, value)]
    output.say(f"Made a repository with a bug and a failing test. Running:\n\n  {shlex.join(line)}\n")
    options |= {"repo": folder, "verify": verify, "seed": seed, "models": members, "judge": judges}
    return submit("compete", task, params=params, **options)
