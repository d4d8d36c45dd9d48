"""Task files: reading them, checking them and ticking their boxes. Nothing here touches a disk."""

from council.tasklist.checks import problems
from council.tasklist.reading import MAX_BYTES, MAX_TASKS, parse
from council.tasklist.scope import in_scope
from council.tasklist.ticking import tick

__all__ = ["MAX_BYTES", "MAX_TASKS", "in_scope", "parse", "problems", "tick"]
