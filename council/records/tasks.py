"""One entry of a task file."""

from council.records.base import Value


class Task(Value):
    id: str
    """Its `id` line, or else its title in lower case with dashes. Unique in its file."""
    title: str
    text: str = ""
    """The free text under the title."""
    needs: list[str] = []
    """Ids. A name that fits no task, or several, is kept as typed, and `problems` reports it."""
    files: list[str] = []
    """Paths or globs that it may change. None listed: any."""
    verify: str | None = None
    difficulty: str | None = None
    """In lower case."""
    serialize: bool = False
    """Never run beside another task."""
    strategy: str | None = None
    done: bool = False
    started: bool = False
    """Its box is `[-]`, and so still open."""
    steps: dict[str, str] = {}
    """The open boxes in its text, which are ticked with it: their marks by title."""
    part_of: str | None = None
    """The title of the ticked task that it was left open under."""
    line: int = 0
    """Where its box is, counted from 1."""
