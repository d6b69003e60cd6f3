"""The arguments of an HMM estimator, checked and in the forms that the engine takes."""

from __future__ import annotations

import operator
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
States: TypeAlias = NDArray[np.int64]
Seed: TypeAlias = "int | np.random.RandomState | np.random.Generator | None"

CHOICES = {
    "algorithm": ("viterbi", "map"),
    "covariance_type": ("diag", "spherical", "full", "tied"),
    "implementation": ("log", "scaling"),
    "topology": ("ergodic", "left-right", "circular"),
}


def choose(name: str, value: object) -> None:
    if value not in CHOICES[name]:
        raise ValueError(f"{name} must be {' or '.join(map(repr, CHOICES[name]))}, not {value!r}")


def draw_seed(random_state: Seed) -> int:
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int((random_state or np.random).randint(2**31 - 1))
    return operator.index(random_state) % 2**64


def prior(name: str, values: ArrayLike, shape: tuple[int, ...], add: ArrayLike = 0) -> Floats:
    """A prior as the engine takes it: one value, or one for each parameter."""
    array = np.asarray(values, float)
    try:
        whole = np.broadcast_to(array, shape) if array.ndim or np.ndim(add) else array
    except ValueError:
        raise ValueError(f"{name} must fit the shape {shape}, not {array.shape}") from None
    return np.ravel(whole + np.asarray(add, float))


def checked_lengths(lengths: ArrayLike | None, samples: int) -> States:
    if lengths is None:
        return np.array([samples])
    counts = np.atleast_1d(lengths)
    if counts.ndim != 1 or counts.dtype.kind not in "iu" or counts.min() < 0:
        raise ValueError("lengths must be a list of whole numbers")
    if counts.sum() != samples:
        raise ValueError(f"lengths sum to {counts.sum()}, but there are {samples} samples")
    return counts.astype(np.int64, copy=False)
