"""Features of one channel of sound, a row a frame."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arguments import as_floats, as_frames, keywords, lists_options, required_rate

__all__ = ["Demon", "Lofar", "demon", "frame_times", "lofar", "lpcc", "mfcc"]


@functools.lru_cache(maxsize=32)
def _plan(linear_prediction: bool, rate: float, options: str) -> _native.Cepstra:
    return _native.Cepstra(linear_prediction, rate, options)


def _one_channel(samples: ArrayLike) -> NDArray[np.float32]:
    array = as_floats(samples)
    if array.ndim != 1:
        array = as_frames(array)
        if array.shape[1] > 1:
            raise ValueError(f"pick one of the {array.shape[1]} channels, as in samples[:, 0]")
        array = array[:, 0]
    if array.dtype.kind == "c":
        raise TypeError("the samples are complex, and these features need real ones")
    return np.ascontiguousarray(array)


@lists_options("analysis")
def mfcc(
    samples: ArrayLike, rate: float, *, threads: int | None = None, **options: Any
) -> NDArray[np.float32]:
    """Mel-frequency cepstral coefficients of one channel, shaped (frames, coefficients).

    >>> samples, rate = echosift.read("sea.wav", end=2)
    >>> echosift.features.mfcc(samples, rate).shape
    (198, 13)
    >>> echosift.features.mfcc(samples, rate, coefficients=20, deltas=2).shape
    (198, 60)
    """
    plan = _plan(False, required_rate(rate), keywords(options))
    return plan.compute(_one_channel(samples), threads)


@lists_options("analysis")
def lpcc(
    samples: ArrayLike, rate: float, *, threads: int | None = None, **options: Any
) -> NDArray[np.float32]:
    """Cepstral coefficients of linear prediction of one channel, shaped (frames, coefficients).

    >>> echosift.features.lpcc(*echosift.read("sea.wav", end=2)).shape
    (198, 13)
    """
    plan = _plan(True, required_rate(rate), keywords(options))
    return plan.compute(_one_channel(samples), threads)


def frame_times(
    length: int, rate: float, *, features: str = "mfcc", **options: Any
) -> NDArray[np.float64]:
    """The middle, in seconds, of each frame that `mfcc` or `lpcc` makes of ``length`` samples.

    >>> echosift.features.frame_times(800, 16000).tolist()
    [0.0125, 0.0225, 0.0325]
    """
    if features not in ("mfcc", "lpcc"):
        raise ValueError(f"features is mfcc or lpcc, not {features!r}")
    return _plan(features == "lpcc", required_rate(rate), keywords(options)).times(length)


class Lofar(NamedTuple):
    """Spectra in dB over the local background, shaped (times, frequencies)."""

    levels_db: NDArray[np.float32]
    times_s: NDArray[np.float64]
    frequencies_hz: NDArray[np.float64]


class Demon(NamedTuple):
    """The envelope's spectra, with each one's shaft rate and blades: NaN where not readable."""

    levels_db: NDArray[np.float32]
    times_s: NDArray[np.float64]
    frequencies_hz: NDArray[np.float64]
    shaft_hz: NDArray[np.float64]
    blades: NDArray[np.float64]


def lofar(
    samples: ArrayLike,
    rate: float,
    *,
    band: tuple[float, float] | None = None,
    frame: float | None = None,
    threads: int | None = None,
) -> Lofar:
    """The narrow lines of ship noise within ``band``, in frames of ``frame`` seconds.

    >>> lines = echosift.features.lofar(*echosift.read("sea.wav"), band=(10, 500))
    >>> lines.levels_db.shape == (len(lines.times_s), len(lines.frequencies_hz))
    True
    """
    column, options = as_frames(_one_channel(samples)), keywords({"band": band, "frame": frame})
    hertz, times, levels, _ = _native.lines(False, column, required_rate(rate), options, threads)
    return Lofar(levels, np.array(times), np.array(hertz))


def demon(
    samples: ArrayLike,
    rate: float,
    *,
    band: tuple[float, float] | None = None,
    frame: float | None = None,
    hop: float | None = None,
    threads: int | None = None,
) -> Demon:
    """The lines in the envelope of ``band``: a spectrum for each minute, or ``hop`` seconds.

    >>> fleet = echosift.simulate("fleet", classes=2, vessels=1, recordings=2, seconds=40)
    >>> lines = echosift.features.demon(fleet.clips[0], fleet.rate)
    >>> bool(abs(lines.shaft_hz[0] / fleet.shaft_hz[0] - 1) < 0.02)
    True
    """
    column = as_frames(_one_channel(samples))
    options = keywords({"band": band, "frame": frame, "hop": hop})
    hertz, times, levels, read = _native.lines(True, column, required_rate(rate), options, threads)
    shaft_hz, blades = np.array([propeller or (np.nan, np.nan) for propeller in read]).T
    return Demon(levels, np.array(times), np.array(hertz), shaft_hz, blades)
