"""Showing what the registry's names stand for."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from council.cli import output
from council.cli.options import AsJson
from council.errors import ExitCode
from council.text import columns

Row = dict[str, Any]


def models(
    check: Annotated[
        bool, Option("--check", help="Send each model one tiny request, and report who answered.")
    ] = False,
    as_json: AsJson = False,
) -> int:
    """Show what each alias resolves to, and what is known of each model."""
    from council.config.settings import load_settings
    from council.producer.registry import list_registry
    from council.repo.locate import find_root

    settings = load_settings(find_root(Path.cwd()))
    aliases, entries = list_registry(output.connect(), settings)
    rows = [entry.model_dump(mode="json") for entry in entries]
    if check and (permitted := [entry.model for entry in entries if entry.permitted]):
        import asyncio

        from workers.models.preflight import preflight

        output.say("Sending one tiny paid request to each permitted model, with this shell's keys.")
        answers = asyncio.run(preflight(permitted, settings, os.environ))
        rows = [row | {"check": answers[row["model"]]._asdict()} if row["permitted"] else row for row in rows]

    if as_json:
        output.as_json({"aliases": [alias.model_dump(mode="json") for alias in aliases], "models": rows})
    elif rows:
        names = [(each.name, each.resolves_to or "nothing", ", ".join(each.chain)) for each in aliases]
        tables = [
            _table(("alias", "resolves to", "chain"), names),
            _table(("model", "retention", "context", "efforts", "capabilities", "state"), map(_cells, rows)),
        ]
        output.report("\n\n".join(filter(None, tables)))
    else:
        output.say('No model is configured. Add [aliases] or [models."provider/name"] to council.toml.')
    return ExitCode.BAD_INPUT if any(row.get("check", {}).get("error") for row in rows) else ExitCode.DONE


def _table(head: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    listed = list(rows)
    return columns([head, *listed]) if listed else ""


def _cells(row: Row) -> tuple[str, ...]:
    facts = row["facts"]
    capabilities = [
        name if facts[name] else f"no {name}" for name in ("tools", "vision") if facts[name] is not None
    ]
    state = row["trouble"] or "ready"
    if check := row.get("check"):
        state = check["error"] or f"answered as {check['answered_as']}"
    return (
        row["model"],
        row["retention"],
        f"{facts['context']:,}" if facts["context"] else "-",
        ", ".join(facts["efforts"] or "-"),
        ", ".join(capabilities) or "-",
        state,
    )
