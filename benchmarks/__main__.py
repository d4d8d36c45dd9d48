"""python -m benchmarks [NAME...] [--write]"""

import argparse
import os
import sys
import time
import traceback
from importlib import import_module

from benchmarks.support.report import Figure, conditions, write_page
from benchmarks.support.workloads import scratch_folder

NAMES = (
    *("verdict", "long_leg", "latency", "peers", "throughput", "in_flight", "memory", "coordinator"),
    *("snapshot", "cold_start", "budget_use", "chaos", "redis_limit"),
)


def run(name: str) -> list[Figure]:
    with scratch_folder() as folder:
        return list(import_module(f"benchmarks.{name}").measure(folder))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(NAMES)}; by default all")
    parser.add_argument("--write", action="store_true", help="replace the table of figures in the docs")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"there is no benchmark {', '.join(sorted(unknown))}; choose from {', '.join(NAMES)}")
    if arguments.write and arguments.names:
        parser.error("--write takes no names, so that the whole table comes from one run")

    load_before, figures, crashed = os.getloadavg()[0], [], []
    for name in arguments.names or NAMES:
        began = time.monotonic()
        try:
            measured = run(name)
        except Exception as error:  # The other benchmarks' minutes are still worth having.
            traceback.print_exc()
            crashed.append(name)
            measured = [Figure("did not finish", type(error).__name__, met=False)]
        print(f"{name} ({time.monotonic() - began:.0f} s, load average {os.getloadavg()[0]:.1f})")
        for figure in measured:
            target = f"  [target {figure.target}: {figure.verdict}]" if figure.target else ""
            print(f"  {figure.what}: {figure.measured}{target}", flush=True)
            figures.append((name, figure))
    print(measured_under := conditions(load_before))
    if arguments.write:
        write_page(figures, measured_under)
    if crashed:
        sys.exit(f"Did not finish: {', '.join(crashed)}.")


if __name__ == "__main__":
    main()
