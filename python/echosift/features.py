"""Features of sound, a row a frame."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arguments import as_floats, as_frames, keywords, lists_options, required_rate

__all__ = ["frame_times", "lpcc", "mfcc"]


@functools.lru_cache(maxsize=32)
def _plan(linear_prediction: bool, rate: float, options: str) -> _native.Cepstra:
    return _native.Cepstra(linear_prediction, required_rate(rate), options)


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
    return _plan(False, rate, keywords(options)).compute(_one_channel(samples), threads)


@lists_options("analysis")
def lpcc(
    samples: ArrayLike, rate: float, *, threads: int | None = None, **options: Any
) -> NDArray[np.float32]:
    """Cepstral coefficients of linear prediction of one channel, shaped (frames, coefficients).

    >>> echosift.features.lpcc(*echosift.read("sea.wav", end=2)).shape
    (198, 13)
    """
    return _plan(True, rate, keywords(options)).compute(_one_channel(samples), threads)


def frame_times(
    length: int, rate: float, *, features: str = "mfcc", **options: Any
) -> NDArray[np.float64]:
    """The middle, in seconds, of each frame that `mfcc` or `lpcc` makes of ``length`` samples.

    >>> echosift.features.frame_times(800, 16000).tolist()
    [0.0125, 0.0225, 0.0325]
    """
    if features not in ("mfcc", "lpcc"):
        raise ValueError(f"features is mfcc or lpcc, not {features!r}")
    return _plan(features == "lpcc", rate, keywords(options)).times(length)
