"""The passages of vessels, and sound levels."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from numpy.typing import ArrayLike

from . import _native
from ._arguments import (
    Path,
    Table,
    as_frames_with_gaps,
    as_paths,
    keywords,
    lists_options,
    required_rate,
)
from ._files import with_files


@lists_options("passages", "read")
def passages(
    source: Path | Iterable[Path] | ArrayLike,
    rate: float | None = None,
    *,
    threads: int | None = None,
    **options: Any,
) -> Table:
    """Find each vessel's passage in an array at ``rate``, a recording, a folder or a list of them.

    The rows are those of ``echosift passages``, as a record array. A reading that is not sure is
    NaN. ``model`` may be a `Recognizer`.

    >>> scene = echosift.simulate("traffic", seconds=400, passages=1, rise=(20, 25), calm=True)
    >>> [found] = echosift.passages(scene.samples, scene.rate)
    >>> bool(abs(found.closest_s - scene.truth.closest_s[0]) < 10)
    True
    """
    paths = as_paths(source)
    with with_files(options) as given:
        if paths is not None:
            job = keywords({**given, "rate": rate})
            return _native.run_survey(paths, ("passages", None), job, threads)
        samples = as_frames_with_gaps(source)  # type: ignore[arg-type]
        return _native.passages_in_samples(samples, required_rate(rate), keywords(given), threads)


@lists_options("levels", "read")
def levels(
    source: Path | Iterable[Path] | ArrayLike,
    rate: float | None = None,
    *,
    percentiles: Path | None = None,
    plot: Path | None = None,
    force: bool = False,
    threads: int | None = None,
    **options: Any,
) -> Table:
    """Measure the level in each band and interval, of an array at ``rate`` or of recordings.

    The rows are those of ``echosift levels``, as a record array. ``percentiles`` and ``plot`` name
    files for each band's percentiles and for the spectral probability plot; ``force`` replaces
    one that has been changed, or that echosift did not write.

    >>> rows = echosift.levels("sea.wav", every=10, full_scale=170)
    >>> rows.dtype.names
    ('file', 'start_s', 'end_s', 'low_hz', 'centre_hz', 'high_hz', 'level_db')
    >>> rows.centre_hz[:3].round(1).tolist()
    [10.0, 12.6, 15.8]
    """
    paths = as_paths(source)
    given = {**options, "percentiles": percentiles, "plot": plot, "force": force}
    if paths is not None:
        job = keywords({**given, "rate": rate})
        return _native.run_survey(paths, ("levels", None), job, threads)
    samples = as_frames_with_gaps(source)  # type: ignore[arg-type]
    return _native.levels_of_samples(samples, required_rate(rate), keywords(given), threads)
