"""A report as one HTML file that loads nothing and runs nothing."""

import base64
import hashlib
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files

import jinja2

from council.text import printable
from council.views.blocks import Line, Section, Table


def write_html(title: str, sections: Sequence[Section]) -> str:
    style = _source("report.css")
    style_hash = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    return _template().render(title=title, sections=sections, style=style, style_hash=style_hash)


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(printable=printable, diff_lines=_diff_lines)
    environment.tests.update(
        line=lambda block: isinstance(block, Line), table=lambda block: isinstance(block, Table)
    )
    return environment.from_string(_source("report.html.jinja"))


def _source(name: str) -> str:
    return (files("council.views") / name).read_text(encoding="utf-8")


def _diff_lines(patch: str) -> Iterator[tuple[str, str]]:
    """Each with its class. Only outside a hunk is `--- x` a header, and not a removed `-- x`."""
    in_hunk = False
    for line in patch.removesuffix("\n").split("\n"):
        in_hunk = line.startswith("@@") or (in_hunk and not line.startswith("diff "))
        yield {"+": "added", "-": "removed", "@": "hunk"}.get(line[:1], "same") if in_hunk else "file", line
