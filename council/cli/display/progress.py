"""A running job on stderr: a live row for each leg on a terminal, plain lines in a pipe."""

import os
import sys
from collections.abc import Iterable

from council.cli import output
from council.records.result import Event
from council.text import printable

_PHRASES = {
    "skipped": "skipped {text}",
    "started": "started",
    "recovered": "failed ({text}); going on with the main model, {model}",
    "lost": "lost its worker; another will go on from its last step",
    "handed-over": "handed over by a worker that is stopping",
    "reused": "reused, at no cost",
    "delayed": "{text}",
    "step": "step {step}: {text}",
    "finished": "{text}",
}
_WORTH_A_LINE = ("note", "warning", "skipped", "recovered", "lost")


def show_progress(events: Iterable[Event]) -> None:
    if sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
        return _show_live(events)
    for event in events:
        if line := _line(event):
            output.say(line)
    return None


def _line(event: Event) -> str | None:
    if event.kind in ("note", "warning"):
        return event.text if event.kind == "note" else f"warning: {event.text}"
    if event.leg and event.kind in _PHRASES:
        return f"{event.leg}: {_PHRASES[event.kind].format_map(dict(event))}"
    return None


def _show_live(events: Iterable[Event]) -> None:
    from rich.console import Console
    from rich.live import Live
    from rich.table import Table
    from rich.text import Text

    latest: dict[str, Event] = {}

    def table() -> Table:
        rows = Table("leg", "model", "step", "now", "tokens", box=None, pad_edge=False)
        for leg, event in sorted(
            latest.copy().items(), key=lambda row: row[1].kind in ("finished", "reused")
        ):
            now = event.text if event.kind in ("step", "delayed", "finished") else event.kind
            cells = (
                leg,
                event.model or "",
                str(event.step or ""),
                now,
                f"{event.tokens:,}" if event.tokens else "",
            )
            style = "dim" if event.kind in ("finished", "queued") else None
            rows.add_row(*(Text(printable(cell), no_wrap=True) for cell in cells), style=style)
        return rows

    with Live(console=Console(stderr=True), get_renderable=table, transient=True, redirect_stdout=False):
        for event in events:
            if event.leg:
                latest[event.leg] = event
            if event.kind in _WORTH_A_LINE and (line := _line(event)):
                output.say(line)
