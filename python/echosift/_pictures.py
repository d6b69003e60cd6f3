"""Figures and review pages."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterable
from typing import Any

from numpy.typing import ArrayLike

from . import _native
from ._arguments import Path, as_frames, as_paths, is_path, keywords, lists_options, required_rate
from ._files import with_files


@lists_options("plot")
def plot(
    source: Path | Iterable[Path] | ArrayLike,
    rate: float | None = None,
    *,
    threads: int | None = None,
    **options: Any,
) -> _native.Figure:
    """Draw an array at ``rate``, a recording or a folder, as ``echosift plot`` does.

    The figure shows itself in a notebook, and has ``save``, ``svg`` and ``png``. ``events`` and
    ``truth`` are tables in any form that `score` takes.

    >>> figure = echosift.plot("sea.wav", events=echosift.detect("sea.wav"), truth="sea.truth.csv")
    >>> figure.save("sea.png")
    >>> figure.png()[:4]
    b'\\x89PNG'
    """
    paths = as_paths(source)
    with with_files(options) as given:
        if paths is not None:
            return _native.plot(None, paths, keywords({**given, "rate": rate}), threads)
        samples = as_frames(source), required_rate(rate)  # type: ignore[arg-type]
        return _native.plot(samples, [], keywords(given), threads)


@lists_options("report")
def report(
    results: Any, output: Path, *, force: bool = False, threads: int | None = None, **options: Any
) -> None:
    """Write the page for reviewing a table of events or labels, or a saved evaluation.

    >>> echosift.report(echosift.detect("sea.wav"), "review.html")
    >>> import os
    >>> os.path.exists("review.html")
    True
    """
    with with_files({**options, "events": results}) as given:
        rest = {name: given[name] for name in options}
        _native.report(given["events"], output, force, keywords(rest), threads)


@lists_options("review")
def review(
    table: Path, *, wait: bool = True, threads: int | None = None, **options: Any
) -> _native.Review:
    """Serve a table for review in a browser, as ``echosift review`` does.

    It prints the address, and returns once it is interrupted. With ``wait=False`` it returns at
    once, and serves until the result is closed or dropped. ``reviewed`` is the table of verdicts.

    >>> with echosift.review("sea.truth.csv", wait=False, no_open=True) as running:
    ...     running.address[:17], running.reviewed.name
    ('http://127.0.0.1:', 'sea.truth.reviewed.csv')
    """
    if not is_path(table):
        raise TypeError("verdicts are saved beside the table, so save it first with write_events")
    with with_files(options) as given:
        running = _native.Review(table, keywords(given), threads)
    if wait:
        print(running.address, flush=True)
        with running, contextlib.suppress(KeyboardInterrupt):
            while True:
                time.sleep(1)
    return running
