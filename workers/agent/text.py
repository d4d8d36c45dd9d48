"""Making any text fit to store and to show to a model."""

import re


def storable(text: str) -> str:
    """Replace lone surrogates, which JSON cannot carry, and NULs, which some providers refuse."""
    return re.sub("[\0\ud800-\udfff]", "\N{REPLACEMENT CHARACTER}", text)


def fenced(text: str) -> str:
    """The text in a fence longer than any run of backticks inside it."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    body = text.removesuffix("\n")
    return f"{fence}\n{body}\n{fence}"


def split_lines(text: str) -> list[str]:
    """The lines as editors number them. `str.splitlines` also splits at form feeds and the like."""
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []
