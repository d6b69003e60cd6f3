"""Models of whole numbers: symbols, and counts."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from .._arguments import unmasked
from .._markov import Array, Statistics
from .._markov_arguments import Floats, Seed, States, prior
from ._built_in import BuiltInHMM, Search

# The share of a starting rate that is the mean of all the data, so that none starts at zero.
_SHRINKAGE = 0.1


class _Table(BuiltInHMM):
    """The emission is one table, with a row a state and a column a feature."""

    _KIND: ClassVar[str]
    _LETTER: ClassVar[str] = "e"

    def _parameter_shape(self, letter: str) -> tuple[int, ...]:
        if letter != self._LETTER:
            return super()._parameter_shape(letter)
        return self.n_components, self._columns_of(self._ATTRIBUTES[letter])

    def _to_engine(self, origin: None) -> tuple[str, list[Floats]]:
        return self._KIND, [self._parameter(self._LETTER)]

    def _engine_rows(self, X: Array, origin: None) -> Array:
        self._check_columns(X, self._LETTER)
        return np.require(X, np.float32, ["C", "A"])

    def _clustered(self, rows: Array, lengths: States, seed: int) -> tuple[Floats, Floats, Floats]:
        """A start, transitions, and each state's mean row."""
        rows = np.require(rows, np.float32, ["C", "A"])
        start, transitions, _, means, _ = self._first_model(rows, lengths, "diag", 1, seed)
        means = means.reshape(self.n_components, -1).clip(0)
        return start, transitions, (1 - _SHRINKAGE) * means + _SHRINKAGE * rows.mean(0, float)

    def _trials(self) -> int:
        return 0

    def _engine_sample(
        self, count: int, first: int | None, seed: tuple[int, int]
    ) -> tuple[Array, States]:
        values, states = self._engine_model(None).sample(count, first, seed, self._trials())
        return values.reshape(count, -1).astype(np.int64), states

    def _emission_scalars(self) -> dict[str, int]:
        return {"e": self.n_components * (int(self.n_features) - 1)}

    def _initialize_sufficient_statistics(self) -> Statistics:
        sums = {"obs": np.zeros((self.n_components, self.n_features))}
        sums["post"] = np.zeros(self.n_components)
        return super()._initialize_sufficient_statistics() | sums

    def _sequence_sums(self, X: Array, posteriors: Floats) -> Statistics:
        return {"post": posteriors.sum(0), "obs": posteriors.T @ X}

    def _emission_sums(self, stats: Statistics) -> list[ArrayLike]:
        return [stats["post"], stats["obs"], ()]


class CategoricalHMM(_Table):
    """States emit symbols from 0 to ``n_features - 1``. ``X`` has the shape ``(n_samples, 1)``.

    Training sets ``startprob_``, ``transmat_`` and ``emissionprob_``.

    >>> X = np.array([0, 1] * 20 + [2] * 40)[:, None]
    >>> model = CategoricalHMM(2, n_iter=50, genetic=True, random_state=0).fit(X)
    >>> np.sort(model.emissionprob_[:, 2]).round(2)
    array([0., 1.])
    """

    _KIND = "categorical"
    _ATTRIBUTES: ClassVar[dict[str, str]] = {
        "s": "startprob_",
        "t": "transmat_",
        "e": "emissionprob_",
    }
    emissionprob_prior: ArrayLike
    emissionprob_: Any

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        *,
        emissionprob_prior: ArrayLike = 1.0,
        n_features: int | None = None,
        algorithm: str = "viterbi",
        random_state: Seed = None,
        n_iter: int = 10,
        tol: float = 0.01,
        verbose: bool = False,
        params: str = "ste",
        init_params: str = "ste",
        implementation: str = "log",
        topology: str = "ergodic",
        jumps: int | None = None,
        genetic: Search = False,
        threads: int | None = None,
    ) -> None:
        self._set_up(locals())

    def _observations(self, X: ArrayLike) -> Array:
        array = unmasked(X)
        if array.size == 0 or array.shape[1:] not in ((), (1,)):
            raise ValueError(f"symbols must have the shape (n_samples, 1), not {array.shape}")
        return array.reshape(-1, 1)

    def _check_and_set_n_features(self, X: Array) -> None:
        _check_symbols(X)
        if self.n_features is None:
            given = "e" not in self.init_params and hasattr(self, "emissionprob_")
            self.n_features = np.shape(self.emissionprob_)[-1] if given else int(X.max()) + 1

    def _columns_of(self, name: str) -> int:
        """Here ``n_features`` is an argument, which the table must fit."""
        return super()._columns_of(name) if self.n_features is None else int(self.n_features)

    def _engine_rows(self, X: Array, origin: None) -> Array:
        _check_symbols(X)
        return np.require(X, np.uint32, ["C", "A"])

    def _engine_start(self, X: Array, lengths: States, seed: int) -> dict[str, Floats]:
        rows, symbols = self._engine_rows(X, None), self.n_features
        start, transitions, table = self._first_model(rows, lengths, self._KIND, symbols, seed)
        return {"s": start, "t": transitions, "e": table.reshape(-1, symbols)}

    def _emission_training(self, origin: None) -> dict[str, Any]:
        shape = self._parameter_shape("e")
        counts = prior("emissionprob_prior", self.emissionprob_prior, shape, -1)
        return {"priors": {"weights": counts}}

    def _sequence_sums(self, X: Array, posteriors: Floats) -> Statistics:
        counts = [np.bincount(X[:, 0], column, self.n_features) for column in posteriors.T]
        return {"post": posteriors.sum(0), "obs": np.array(counts)}

    def _emission_sums(self, stats: Statistics) -> list[ArrayLike]:
        return [(), stats["obs"], ()]


def _check_symbols(X: Array) -> None:
    if X.dtype.kind not in "iu":
        raise ValueError(f"symbols must be integers, not {X.dtype}")
    if X.dtype != np.uint32 and not 0 <= int(np.bitwise_or.reduce(X, None)) < 2**32:
        raise ValueError(f"symbols must be from 0 to {2**32 - 1}")


class MultinomialHMM(_Table):
    """Each sample counts how many of its ``n_trials`` draws fell on each feature.

    Training sets ``startprob_``, ``transmat_`` and ``emissionprob_``, and also ``n_trials`` to the
    samples' totals if it is None.

    >>> X = np.array([[9, 1, 0]] * 20 + [[1, 1, 8]] * 20)
    >>> model = MultinomialHMM(2, random_state=0).fit(X)
    >>> np.sort(model.emissionprob_[:, 0]).round(2)
    array([0.1, 0.9])
    """

    _KIND = "multinomial"
    _ATTRIBUTES: ClassVar[dict[str, str]] = {
        "s": "startprob_",
        "t": "transmat_",
        "e": "emissionprob_",
    }
    n_trials: Any
    emissionprob_: Any

    def __init__(
        self,
        n_components: int = 1,
        n_trials: ArrayLike | None = None,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        algorithm: str = "viterbi",
        random_state: Seed = None,
        n_iter: int = 10,
        tol: float = 0.01,
        verbose: bool = False,
        params: str = "ste",
        init_params: str = "ste",
        implementation: str = "log",
        *,
        topology: str = "ergodic",
        jumps: int | None = None,
        threads: int | None = None,
    ) -> None:
        self._set_up(locals())

    def _check_and_set_n_features(self, X: Array) -> None:
        if X.min() < 0 or (X.dtype.kind == "f" and (X % 1).any()):
            raise ValueError("counts must be whole numbers from 0")
        totals = np.einsum("ij->i", X, dtype=np.int64, casting="unsafe")
        if self.n_trials is None:
            self.n_trials = totals
        elif np.size(self.n_trials) not in (1, len(X)) or (totals != self.n_trials).any():
            raise ValueError("each sample's counts must add up to n_trials; set that to None")
        self.n_features = X.shape[1]

    def _engine_start(self, X: Array, lengths: States, seed: int) -> dict[str, Floats]:
        totals = np.maximum(np.reshape(self.n_trials, (-1, 1)), 1)
        start, transitions, shares = self._clustered(X / totals, lengths, seed)
        shares += np.finfo(float).eps
        return {"s": start, "t": transitions, "e": shares / shares.sum(1, keepdims=True)}

    def _trials(self) -> int:
        trials = np.unique(() if self.n_trials is None else self.n_trials)
        if len(trials) != 1 or not 0 <= trials[0] < 2**24:
            raise ValueError(f"to draw samples, n_trials must be one number below {2**24}")
        return int(trials[0])


class PoissonHMM(_Table):
    """Each feature is a count with its own rate in each state, such as calls an hour.

    Training sets ``startprob_``, ``transmat_`` and the rates, ``lambdas_``.

    >>> X = np.array([0, 1, 2, 1] * 10 + [18, 22] * 10)[:, None]
    >>> np.sort(PoissonHMM(2, random_state=0).fit(X).lambdas_.ravel()).round(2)
    array([ 1., 20.])
    """

    _KIND, _LETTER = "poisson", "l"
    _ATTRIBUTES: ClassVar[dict[str, str]] = {"s": "startprob_", "t": "transmat_", "l": "lambdas_"}
    lambdas_prior: ArrayLike
    lambdas_weight: ArrayLike
    lambdas_: Any

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        lambdas_prior: ArrayLike = 0.0,
        lambdas_weight: ArrayLike = 0.0,
        algorithm: str = "viterbi",
        random_state: Seed = None,
        n_iter: int = 10,
        tol: float = 0.01,
        verbose: bool = False,
        params: str = "stl",
        init_params: str = "stl",
        implementation: str = "log",
        *,
        topology: str = "ergodic",
        jumps: int | None = None,
        threads: int | None = None,
    ) -> None:
        self._set_up(locals())

    def _engine_start(self, X: Array, lengths: States, seed: int) -> dict[str, Floats]:
        if X.min() < 0:
            raise ValueError("counts must be whole numbers from 0")
        return dict(zip("stl", self._clustered(X, lengths, seed), strict=True))

    def _emission_training(self, origin: None) -> dict[str, Any]:
        shape = self._parameter_shape("l")
        counts = prior("lambdas_prior", self.lambdas_prior, shape)
        frames = prior("lambdas_weight", self.lambdas_weight, shape)
        return {"priors": {"weights": counts, "mean_frames": frames}}

    def _emission_scalars(self) -> dict[str, int]:
        return {"l": self.n_components * int(self.n_features)}
