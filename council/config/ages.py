"""How long ago a job ended, as `gc --older-than` and the `keep` setting take it."""

import re
from datetime import timedelta

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def parse_age(text: str) -> timedelta:
    """Raises `ValueError`. A bare number is refused, since a wrong guess at its unit would delete jobs."""
    age = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([smhdw])|0", text.strip().lower())
    if not age:
        raise ValueError("should be a number and s, m, h, d or w, such as 30d")
    return timedelta(**{_UNITS[age[2] or "s"]: float(age[1] or 0)})
