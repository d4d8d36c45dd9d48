"""Names of files and tests in notes. Candidates choose them, and a judge trusts the notes."""

import re
from collections.abc import Iterable

_MOST_NAMES = 5
_MOST_CHARS = 80


def listed(names: Iterable[str]) -> str:
    every = sorted(set(names))
    shown = [re.sub(r"[^\w./:\[\]-]", "_", name)[-_MOST_CHARS:] for name in every[:_MOST_NAMES]]
    return ", ".join(shown) + (f" and {len(every) - len(shown)} more" if len(every) > len(shown) else "")


def counted(names: Iterable[str]) -> str:
    every = set(names)
    return f"{len(every)} test{'' if len(every) == 1 else 's'} ({listed(every)})"
