from council.records.base import Value


class Usage(Value):
    input: int = 0
    """Uncached input tokens."""
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    requests: int = 0
    cost_usd: float | None = 0.0
    """None when any request's price is unknown."""
    estimated: bool = False
    """Some request's usage never arrived, and it was charged as reserved."""

    @property
    def spent(self) -> int:
        """What counts against the token budget."""
        return self.input + self.cache_write + self.output

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            input=self.input + other.input,
            output=self.output + other.output,
            cache_read=self.cache_read + other.cache_read,
            cache_write=self.cache_write + other.cache_write,
            requests=self.requests + other.requests,
            cost_usd=None
            if self.cost_usd is None or other.cost_usd is None
            else self.cost_usd + other.cost_usd,
            estimated=self.estimated or other.estimated,
        )
