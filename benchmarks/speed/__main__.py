"""The benchmark command: python -m benchmarks.speed"""

import argparse
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from . import commands, detectors, features, harness, hmm, learn, machine

ROWS = [*features.ROWS, *learn.ROWS, *detectors.ROWS]
NAMES = [row.name for row in [*hmm.rows(None), *ROWS]]
NAMES += [job.name for job in commands.SPEED_UPS + commands.COMMANDS]
LEGEND = (
    "A ratio is the peer's time over echosift's, in bold if under its target. A percentage is the "
    "share of the work that a slow peer did; its time is multiplied up to the whole."
)

Lines = Callable[[], Iterable[Sequence[str]]]


def table(heading: str, columns: Sequence[str], parts: Sequence[tuple[str, Lines]]) -> int:
    """Prints a Markdown table line by line, and returns how many of its parts failed."""

    def show(cells: Sequence[str]) -> None:
        print("|", " | ".join(cells), "|", flush=True)

    if parts:
        print(f"\n{heading}\n")
        show(columns)
        show(["---"] * len(columns))
    failures = 0
    for title, lines in parts:
        try:
            for line in lines():
                show(line)
        except Exception as error:  # One broken peer should not cost the rest of the run.
            failures += 1
            show([title, "FAILED", *["-"] * (len(columns) - 2)])
            print(f"{title}: {error!r}", file=sys.stderr)
    return failures


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.speed",
        description="Times echosift beside its fastest peers, and prints Markdown.",
        epilog=f"Rows: {', '.join(NAMES)}.",
    )
    parser.add_argument("rows", nargs="*", help="the starts of row names (default: all)")
    parser.add_argument("--scales", type=float, nargs="+", default=[0.1, 1, 10], metavar="SCALE")
    parser.add_argument("--budget", type=float, default=0.3, help="seconds to repeat each timing")
    parser.add_argument("--no-peers", action="store_true", help="time echosift alone")
    parser.add_argument("--data", type=Path, help="a folder of recordings for the HMM rows")
    arguments = parser.parse_args()
    for start in arguments.rows:
        if not any(name.startswith(start) for name in NAMES):
            parser.error(f"no row starts with {start}")
    starts, budget = tuple(arguments.rows or [""]), arguments.budget

    rows = [row for row in [*hmm.rows(arguments.data), *ROWS] if row.name.startswith(starts)]
    speed_ups = [job for job in commands.SPEED_UPS if job.name.startswith(starts)]
    jobs = [job for job in commands.COMMANDS if job.name.startswith(starts)]
    # Build on all cores, and before any clock starts.
    if any(isinstance(row.rust, str) for row in rows):
        machine.program("echosift-bench")
    if speed_ups or jobs or any(callable(row.rust) for row in rows):
        machine.program("echosift")

    began = time.perf_counter()
    print(machine.description())
    compare = partial(harness.compare, budget_s=budget, peers=not arguments.no_peers)
    with machine.one_core():
        failures = table(
            f"### One thread, beside the peers\n\n{LEGEND}",
            harness.COLUMNS,
            [(row.title, partial(compare, row, s)) for row in rows for s in arguments.scales],
        )
    failures += table(
        "### Two threads",
        commands.SPEED_UP_COLUMNS,
        [(job.input, partial(commands.speed_up, job, budget)) for job in speed_ups],
    )
    failures += table(
        "### Commands, start to exit, on two threads",
        commands.COMMAND_COLUMNS,
        [(job.input, partial(commands.end_to_end, job, budget)) for job in jobs],
    )
    print(f"\nThe run took {time.perf_counter() - began:.0f} s.")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
