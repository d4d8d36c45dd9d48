"""The tables of `council stats`."""

from council.cli.display.columns import columns
from council.records.stats import ModelStats, Rate, Stats


def stats_tables(stats: Stats) -> str:
    tables = []
    if stats.models:
        head = ("model", "entries", "failed", "pass rate", "win rate", "95% interval", "cost a win")
        tables.append(columns([head, *map(_model_row, stats.models)]))
    if stats.judges:
        rows = [(each.model, _share(each.consistent), _interval(each.consistent)) for each in stats.judges]
        tables.append(columns([("judge", "same in both orders", "95% interval"), *rows]))
    return "\n\n".join(tables)


def _model_row(each: ModelStats) -> tuple[str, ...]:
    no_cost = "unknown" if each.won.count else "-"
    return (
        each.model,
        f"{each.entries:,}",
        f"{each.failed:,}",
        _share(each.passed) if each.passed else "-",
        _share(each.won),
        _interval(each.won),
        no_cost if each.cost_per_win_usd is None else f"${each.cost_per_win_usd:.4f}",
    )


def _share(rate: Rate) -> str:
    return f"{rate.rate:.0%} ({rate.count:,}/{rate.out_of:,})"


def _interval(rate: Rate) -> str:
    return f"{rate.low:.0%} to {rate.high:.0%}"
