"""Users' arrays, paths and keywords, in the forms that the extension module takes."""

from __future__ import annotations

import inspect
import json
import math
import os
import textwrap
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias, TypeGuard, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native

Path: TypeAlias = "str | os.PathLike[str]"
Table: TypeAlias = "np.recarray[Any, np.dtype[Any]]"
Documented = TypeVar("Documented")


def is_path(value: object) -> TypeGuard[Path]:
    return isinstance(value, (str, os.PathLike))


def as_paths(source: Any) -> list[Path] | None:
    """The files and folders in ``source``, or None if it holds samples."""
    if is_path(source):
        if source != "-":
            os.stat(source)
        return [source]
    # A data frame of samples would give its column names.
    if not isinstance(source, Iterable) or hasattr(source, "columns"):
        return None
    items = list(source) if iter(source) is source else source
    first = next(iter(items), None)
    if first is None and items is not source:
        raise ValueError("there are no inputs")
    return list(items) if is_path(first) else None


def _with_mask(values: Any) -> Any:
    """The values as they are, unless they are a list of masked arrays, which become one."""
    nested = isinstance(values, (list, tuple)) and any(map(np.ma.isMaskedArray, values))
    return np.ma.stack(values) if nested else values


def unmasked(values: ArrayLike) -> NDArray[Any]:
    """A plain array, for work that can leave nothing out."""
    array = _with_mask(values)
    if np.ma.isMaskedArray(array) and np.ma.is_masked(array):
        raise ValueError(
            "some values are masked, and only detect and states take them "
            "for gaps; pass the stretches between them, or fill them with .filled()"
        )
    return np.asarray(array)


def as_floats(samples: ArrayLike) -> NDArray[Any]:
    """Samples as float32 or complex64, with integers at a full scale of 1 as in a file."""
    array = unmasked(samples)
    if array.dtype == np.float32 and array.flags.aligned:
        return array
    if array.dtype.kind not in "biufc":
        raise TypeError(f"samples must be numbers, not {array.dtype}")
    # No recorder has 64 bits: they are what NumPy gives any whole numbers, and keep their values.
    if array.dtype.kind in "iu" and array.itemsize < 8:
        half = 2.0 ** (8 * array.itemsize - 1)
        floats: NDArray[Any] = array.astype(np.float32 if array.itemsize <= 2 else np.float64)
        floats -= half if array.dtype.kind == "u" else 0
        floats /= half
        return floats.astype(np.float32, copy=False)
    # Rust steps through an array by whole items, which a field of a record array may not allow.
    in_place = array.flags.aligned and all(step % array.itemsize == 0 for step in array.strides)
    return array.astype(np.complex64 if array.dtype.kind == "c" else np.float32, copy=not in_place)


def as_frames(samples: ArrayLike) -> NDArray[Any]:
    """Samples as an array of (frames, channels)."""
    array = as_floats(samples)
    if array.size == 0:
        raise ValueError("there are no samples")
    if array.ndim == 1:
        return array[:, None]
    if array.ndim != 2 or array.shape[1] > array.shape[0]:
        advice = "; transpose it with .T" if array.ndim == 2 else ""
        raise ValueError(f"samples are (frames,) or (frames, channels), not {array.shape}{advice}")
    return array


def as_frames_with_gaps(samples: ArrayLike) -> NDArray[Any]:
    """`as_frames`, except that a masked array keeps its mask, with zeros under it."""
    array = _with_mask(samples)
    if not np.ma.isMaskedArray(array):
        return as_frames(array)
    frames = as_frames(array.data)
    mask = np.ma.getmaskarray(array).reshape(frames.shape)
    return np.ma.MaskedArray(np.where(mask, frames.dtype.type(0), frames), mask)


def required_rate(rate: float | None) -> float:
    if rate is None:
        raise ValueError("an array needs its rate, in samples a second")
    # MATLAB files give a scalar as a matrix.
    rate = float(rate.item()) if isinstance(rate, np.ndarray) else rate
    if not 0 < rate < math.inf:
        raise ValueError(f"the rate must be above 0, not {rate}")
    return rate


def whole_if_possible(rate: float) -> float:
    """A rate as an int where it is one, which is what other audio libraries demand."""
    return int(rate) if rate.is_integer() else rate


def _plain(value: object) -> object:
    if isinstance(value, (np.ndarray, np.generic)):
        return value.tolist()
    if isinstance(value, range):
        return list(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise TypeError(f"an option cannot be a {type(value).__name__}")


_ENCODER = json.JSONEncoder(default=_plain, allow_nan=False)


def keywords(options: Mapping[str, object]) -> str:
    """Options as the JSON from which Rust makes the job's own options type."""
    return _ENCODER.encode(options) if options else "{}"


def defaults(job: str) -> dict[str, Any]:
    return {name: json.loads(default) for name, default, _ in _native.describe(job)}


def lists_options(*jobs: str) -> Callable[[Documented], Documented]:
    """Add each job's options, as the library describes them, to the end of a docstring."""

    def document(target: Documented) -> Documented:
        lines = [inspect.cleandoc(target.__doc__ or "")]
        for job in jobs:
            heading = f"Options ({job})"
            lines += ["", heading, "-" * len(heading)]
            for name, default, meaning in _native.describe(job):
                lines.append(f"{name} = {json.loads(default)!r}")
                lines += textwrap.wrap(meaning, 96, initial_indent="    ", subsequent_indent="    ")
        target.__doc__ = "\n".join(lines)
        return target

    return document
