"""Figures, and the table that shows them."""

import os
import platform
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

PAGE = Path(__file__).parents[2] / "docs/explanation/benchmarks.md"
START, END = "<!-- figures -->", "<!-- end of figures -->"


@dataclass(frozen=True)
class Figure:
    what: str
    measured: str
    target: str = ""
    met: bool | None = None
    """None where there is no target."""

    @property
    def verdict(self) -> str:
        return {True: "met", False: "missed", None: ""}[self.met]


def conditions(load_before: float) -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return (
        f"Measured on scripted models, with everything on one machine: {os.cpu_count()} cores "
        f"({names[0] if names else platform.machine()}), {psutil.virtual_memory().total / 2**30:.0f} GiB, "
        f"{platform.system()}, Python {platform.python_version()}. Load average {load_before:.1f} before "
        f"and {os.getloadavg()[0]:.1f} after."
    )


def write_page(figures: Sequence[tuple[str, Figure]], measured_under: str) -> None:
    rows = [f"| `{name}` | {f.what} | {f.measured} |" for name, f in figures]
    table = ["| Benchmark | Figure | Measured |", "|---|---|---|", *rows]
    before, rest = PAGE.read_text(encoding="utf-8").split(START)
    _, after = rest.split(END)
    PAGE.write_text("\n".join([before + START, measured_under, "", *table, END + after]), encoding="utf-8")
