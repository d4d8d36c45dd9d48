import os

from council.errors import CouncilError

DEFAULT_IDLE_SECONDS = 120.0


def idle_seconds() -> float:
    """How long the embedded Redis and workers stay once nothing uses them."""
    text = os.environ.get("COUNCIL_IDLE_SECONDS", "").strip()
    try:
        if (seconds := float(text or DEFAULT_IDLE_SECONDS)) >= 0:
            return seconds
    except ValueError:
        pass
    raise CouncilError(f"COUNCIL_IDLE_SECONDS is {text!r}. Give a number of seconds, such as 120.")
