"""Tracks in bearing and range, and the pictures that they are found in."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arguments import (
    Path,
    Table,
    as_frames,
    as_frames_with_gaps,
    as_paths,
    keywords,
    lists_options,
    required_rate,
)
from ._files import survey_of_pings, with_files


class BearingTimeRecord(NamedTuple):
    """Each beam's level at each step, and its deflection over the beams around it."""

    times_s: NDArray[np.float64]
    bearings_deg: NDArray[np.float64]
    levels_db: NDArray[np.float32]
    deflections: NDArray[np.float32]


class RangeDoppler(NamedTuple):
    """One ping's level by speed and range, in dB against an echo as strong as the replica."""

    speeds_m_s: NDArray[np.float64]
    ranges_m: NDArray[np.float64]
    levels_db: NDArray[np.float32]


@lists_options("track", "read")
def track(
    source: Path | Iterable[Path] | ArrayLike,
    rate: float | None = None,
    *,
    threads: int | None = None,
    **options: Any,
) -> Table:
    """Follow sources in bearing or targets in range, in an array at ``rate`` or in recordings.

    The rows are those of ``echosift track``, as a record array. ``array`` may be the hydrophones'
    positions, and ``replica`` an array at the recording's rate.

    >>> scene = echosift.simulate("sources", seconds=40, first=[20], last=[30], snr=[-10])
    >>> points = echosift.track(scene.samples, scene.rate, array=scene.positions)
    >>> set(points.track.tolist()), round(points.bearing_deg.mean())
    ({1}, 25)
    """
    paths = as_paths(source)
    with with_files(options) as given:
        if paths is not None:
            job = keywords({**given, "rate": rate})
            return _native.run_survey(paths, ("track", None), job, threads)
        if given.get("pings") is not None:
            return survey_of_pings("track", source, required_rate(rate), given, threads)
        samples = as_frames_with_gaps(source)  # type: ignore[arg-type]
        return _native.track_samples(samples, required_rate(rate), keywords(given), threads)


@lists_options("track")
def bearing_time_record(
    samples: ArrayLike, rate: float, *, threads: int | None = None, **options: Any
) -> BearingTimeRecord:
    """The beams of an ``array``, by MVDR or with ``conventional=True`` by delay and sum.

    >>> scene = echosift.simulate("sources", seconds=10, first=[20], last=[20], snr=[0])
    >>> record = echosift.bearing_time_record(scene.samples, scene.rate, array=scene.positions)
    >>> bool(abs(record.bearings_deg[record.levels_db.mean(0).argmax()] - 20) < 2)
    True
    """
    with with_files(options) as given:
        times, bearings, *grids = _native.bearing_time(
            as_frames_with_gaps(samples), required_rate(rate), keywords(given), threads
        )
    levels, deflections = (grid.reshape(len(times), -1) for grid in grids)
    return BearingTimeRecord(np.array(times), np.array(bearings), levels, deflections)


@lists_options("detect")
def range_doppler(
    samples: ArrayLike, rate: float, *, threads: int | None = None, **options: Any
) -> RangeDoppler:
    """The map of the first ping from ``start`` on, for a ``replica`` or ``chirp`` and ``speeds``.

    >>> scene = echosift.simulate("targets", pings=1)
    >>> options = dict(replica=scene.replica, speeds=(-9, 9), gate=(500, 1300))
    >>> ping = echosift.range_doppler(scene.samples, scene.rate, **options)
    >>> ping.levels_db.shape == (len(ping.speeds_m_s), len(ping.ranges_m))
    True
    """
    with with_files(options) as given:
        speeds, first, step, levels = _native.range_doppler(
            as_frames(samples), required_rate(rate), keywords(given), threads
        )
    levels = levels.reshape(len(speeds), -1)
    return RangeDoppler(np.array(speeds), first + step * np.arange(levels.shape[1]), levels)
