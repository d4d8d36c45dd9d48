"""Token counts as OpenAI's two APIs, Anthropic's, and the servers that imitate them report them."""

from collections.abc import Iterator

from council.records.usage import Usage

_NAMES = {
    "input": ("prompt_tokens", "input_tokens"),
    "output": ("completion_tokens", "output_tokens"),
    "total": ("total_tokens",),
    "reasoning": ("reasoning_tokens",),
    "read": ("cached_tokens", "cache_read_input_tokens", "prompt_cache_hit_tokens"),
    "written": ("cache_write_tokens", "cache_creation_input_tokens"),
}
_FIELDS = {name: field for field, names in _NAMES.items() for name in names}


class Counts:
    """One reply's counts. Each report gives the totals so far, perhaps of only some fields."""

    def __init__(self, *, input_includes_cache: bool = True) -> None:
        self._input_includes_cache = input_includes_cache
        self._latest: dict[str, int] = {}

    def take(self, report: object) -> None:
        for name, count in _entries(report):
            if name in _FIELDS and type(count) is int and count > 0:
                self._latest[_FIELDS[name]] = count

    @property
    def usage(self) -> Usage | None:
        """The usage so far, or None until the input has been counted."""
        tokens_in, output, total, reasoning, read, written = (self._latest.get(name, 0) for name in _NAMES)
        cached, unlisted = read + written, total - tokens_in - output
        # A gateway to Claude may pass on its input count, and put the cache only in the total.
        if self._input_includes_cache and not (cached and unlisted == cached != reasoning):
            tokens_in = max(tokens_in - cached, 0)
        if not tokens_in + cached:
            return None
        # Reasoning that was left out of the output shows in the total, or by being the larger of the two.
        output = max(total - tokens_in - cached, output + reasoning if reasoning > output else output)
        return Usage(input=tokens_in, output=output, cache_read=read, cache_write=written, requests=1)


def _entries(report: object) -> Iterator[tuple[str, object]]:
    for name, value in report.items() if isinstance(report, dict) else ():
        if name.endswith("_tokens_details"):
            yield from _entries(value)
        else:
            yield name, value
