"""Recordings as arrays."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from typing import Any, NamedTuple

from numpy.typing import NDArray

from ._arguments import Path, keywords, lists_options, whole_if_possible
from ._native import Recording


class Info(NamedTuple):
    """What a recording holds. ``zone_assumed`` means that nothing named its clock's zone."""

    rate: float
    channels: int
    frames: int | None
    start_utc: datetime | None
    zone_assumed: bool


@lists_options("read")
def info(path: Path, **options: Any) -> Info:
    """The rate, channels, length and start time of a recording, from its header and name.

    >>> echosift.info("sea.wav").rate
    8000
    """
    recording = Recording(path, keywords(options))
    start, assumed = None, False
    if recording.start:
        microseconds, assumed = recording.start
        start = datetime(1970, 1, 1, tzinfo=timezone.utc) + timedelta(microseconds=microseconds)
    rate = whole_if_possible(recording.rate)
    return Info(rate, recording.channels, recording.frames, start, assumed)


def _frame_range(rate: float, start: float, end: float | None) -> tuple[int, int | None]:
    if not (start >= 0 and (end is None or end > start)):
        raise ValueError(f"start must be 0 or more, and end after it; not {start} and {end}")
    return round(start * rate), None if end is None else round(end * rate)


@lists_options("read")
def read(
    path: Path, start: float = 0, end: float | None = None, **options: Any
) -> tuple[NDArray[Any], float]:
    """The samples of a recording from ``start`` to ``end`` seconds, and their rate.

    The samples are as stored, float32 or complex64, with integers scaled to a full scale of 1,
    except the 64-bit ones of NumPy and MATLAB files. One channel gives ``(frames,)``, and several
    ``(frames, channels)``.

    >>> samples, rate = echosift.read("sea.wav", start=1, end=3)
    >>> samples.shape, rate
    ((16000,), 8000)
    """
    recording = Recording(path, keywords(options))
    samples = recording.read(*_frame_range(recording.rate, start, end))
    return samples, whole_if_possible(recording.rate)


@lists_options("read")
def blocks(
    path: Path, seconds: float = 60, start: float = 0, end: float | None = None, **options: Any
) -> Iterator[NDArray[Any]]:
    """The samples of a recording of any length, so many seconds at a time.

    >>> [len(block) for block in echosift.blocks("sea.wav", seconds=20)]
    [160000, 80000]
    """
    recording = Recording(path, keywords(options))
    step = round(seconds * recording.rate)
    if step < 1:
        raise ValueError(f"a block of {seconds} s holds no sample")

    def each(first: int, last: int | None) -> Iterator[NDArray[Any]]:
        while len(block := recording.read(first, min(first + step, last or first + step))):
            yield block
            first += step

    return each(*_frame_range(recording.rate, start, end))
