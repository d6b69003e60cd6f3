"""What a row of the comparison is, and how its contenders are timed and checked."""

import importlib.util
import json
import math
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import machine

Array = NDArray[Any]
Inputs = dict[str, Any]

COLUMNS = ["Stage", "Scale", "Peer", "Peer's time", "Rust", "Ratio", "Python", "Ratio", "Target"]


@dataclass(frozen=True)
class Work:
    """A contender that is ready to be timed."""

    run: Callable[[], Any]
    check: Callable[[Any], ArrayLike]
    """Makes the values that are compared out of `run`'s result."""
    overhead: Callable[[], object] | None = None
    """The set-up that `run` cannot avoid. Its time is taken off."""


Contender = Callable[[Inputs], Work]


@dataclass(frozen=True)
class Peer:
    """Of a row's peers with one target, the fastest is shown."""

    name: str
    prepare: str | Contender
    target: float | None
    largest: float = math.inf
    """Beyond this scale the peer does a share of the work, and its time is multiplied up."""
    underflows: bool = False
    """Whether it may give another result. Its time is then still shown, and marked."""


@dataclass(frozen=True)
class Row:
    """One workload."""

    name: str
    title: str
    inputs: Callable[[float, float], Inputs]
    """The inputs at a scale, cut to a share along an axis in which the peers' cost is linear."""
    peers: Sequence[Peer]
    rust: str | Contender
    """A stage of the echosift-bench program, or other work."""
    python: Contender | None = None
    relative: float = 0.0
    absolute: float = 0.0
    """The tolerances of the check."""
    outliers: float = 0.0
    """The share of check values that may differ, where near ties can fall either way."""


@dataclass(frozen=True)
class Timing:
    seconds: float
    check: Array


def spread(values: ArrayLike) -> Array:
    """Up to a thousand of the values, evenly spread."""
    flat = np.ravel(values)
    return flat[:: len(flat) // 1000 + 1]


def best_of(run: Callable[[], Any], budget_s: float) -> tuple[float, Any]:
    """The least wall time of as many runs as start within the budget, and the last result."""
    began, best = time.perf_counter(), math.inf
    while True:
        start = time.perf_counter()
        result = run()
        end = time.perf_counter()
        best = min(best, end - start)
        if end - began >= budget_s:
            return best, result


def measure(contender: str | Contender, inputs: Inputs, budget_s: float) -> Timing:
    if isinstance(contender, str):
        with tempfile.TemporaryDirectory(dir=machine.SCRATCH) as folder:
            for name, values in inputs.items():
                np.save(Path(folder, name), np.ascontiguousarray(values))
            command = [machine.program("echosift-bench"), contender, folder, str(budget_s)]
            answer = json.loads(subprocess.check_output(command))
        return Timing(answer["seconds"], np.array(answer["check"], float))
    work = contender(inputs)
    seconds, result = best_of(work.run, budget_s)
    if work.overhead:
        seconds -= best_of(work.overhead, budget_s / 2)[0]
    return Timing(seconds, np.ravel(np.asarray(work.check(result), float)))


def verify(row: Row, name: str, theirs: Timing, ours: Timing) -> None:
    """Fails unless another contender computed what Rust did."""
    if theirs.check.shape != ours.check.shape or not ours.check.size:
        raise RuntimeError(f"{name} gave {theirs.check.size} values, Rust {ours.check.size}")
    differ = ~np.isclose(ours.check, theirs.check, rtol=row.relative, atol=row.absolute)
    if differ.mean() > row.outliers:
        raise RuntimeError(
            f"{differ.sum()} of {differ.size} values differ: "
            f"{name} {theirs.check[differ][:3]}, Rust {ours.check[differ][:3]}"
        )


def duration(seconds: float) -> str:
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{figure(seconds / size)} {unit}"


def figure(value: float) -> str:
    """Three significant digits, without an exponent."""
    return f"{float(f'{value:.3g}'):,g}"


def ratio(value: float, target: float | None) -> str:
    return f"**{figure(value)}**" if target and value < target else figure(value)


def compare(row: Row, scale: float, budget_s: float, peers: bool) -> Iterator[list[str]]:
    """The lines of the table for one row at one scale."""
    inputs = row.inputs(scale, 1.0)
    rust = measure(row.rust, inputs, budget_s)
    python = None
    if row.python and importlib.util.find_spec("echosift"):
        python = measure(row.python, inputs, budget_s)
        verify(row, "the Python package", python, rust)
    python_time = duration(python.seconds) if python else "-"
    if not peers:
        yield [
            row.title,
            f"{scale:g}",
            "-",
            "-",
            duration(rust.seconds),
            "-",
            python_time,
            "-",
            "-",
        ]
        return

    fastest: dict[float | None, tuple[float, str]] = {}
    for peer in row.peers:
        share = min(1.0, peer.largest / scale)
        part = inputs if share == 1 else row.inputs(scale, share)
        theirs = measure(peer.prepare, part, budget_s)
        notes = [f"{share:.0%}"] if share < 1 else []
        try:
            verify(row, peer.name, theirs, rust if share == 1 else measure(row.rust, part, 0))
        except RuntimeError:
            if not peer.underflows:
                raise
            notes.append("wrong result")
        entry = theirs.seconds / share, peer.name + (f" ({', '.join(notes)})" if notes else "")
        fastest[peer.target] = min(entry, fastest.get(peer.target, entry))
    for target, (seconds, name) in fastest.items():
        yield [
            *(row.title, f"{scale:g}", name, duration(seconds)),
            *(duration(rust.seconds), ratio(seconds / rust.seconds, target)),
            *(python_time, ratio(seconds / python.seconds, target) if python else "-"),
            f"{target:g}" if target else "-",
        ]
