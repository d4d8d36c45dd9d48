"""What a finish reason means. Servers use many more words for these than their APIs list."""

import re
from enum import Enum, auto


class ReplyEnding(Enum):
    """The ways in which a reply can end."""

    WHOLE = auto()
    CUT_OFF = auto()
    FILTERED = auto()
    BROKEN = auto()


# The first that matches decides, so that `malformed_function_call` and `incomplete` are not whole.
_WORDS = {
    ReplyEnding.BROKEN: (
        r"error|abort|fail|cancel|interrupt|time_?out|malformed|unexpected|too_many|incomplete|unfinished"
    ),
    ReplyEnding.CUT_OFF: r"length|max_?\w*tokens?|token_limit|context_window",
    ReplyEnding.FILTERED: r"filter|safety|refus|sensitive|guardrail|moderat",
    ReplyEnding.WHOLE: r"stop|^eo[gmst]|^end|_end$|complete|finish|done|success|normal|tool|function",
}


def ending_of(reason: str) -> ReplyEnding:
    """Classify a finish reason. An unknown one is broken: half an answer must not pass for a whole one."""
    return next(
        (ending for ending, words in _WORDS.items() if re.search(words, reason, re.I)), ReplyEnding.BROKEN
    )


def latest_reason(earlier: str | None, stated: object) -> str | None:
    """The finish reason after one more chunk. A closing `stop` does not undo what went wrong before it."""
    if not isinstance(stated, str) or stated.lower() in ("", "null", "none"):
        return earlier
    return earlier if earlier and ending_of(stated) is ReplyEnding.WHOLE else stated
