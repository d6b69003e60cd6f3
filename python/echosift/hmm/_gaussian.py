"""Models of real frames, from one Gaussian a state or from several."""

from __future__ import annotations

import math
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from .. import _native
from .._markov import Array, Statistics
from .._markov_arguments import Floats, Seed, States, choose, prior
from ._built_in import BuiltInHMM, Search


def _outer(a: Floats, b: Floats) -> Floats:
    return a[..., :, None] * b[..., None, :]


class _Continuous(BuiltInHMM):
    """States emit frames from Gaussians.

    The engine reads float32. Other frames are first measured from the means' centre, so that a
    large offset costs them no digits. The engine also holds every Gaussian's variances, or whole
    matrix, however many share them.
    """

    _TIED: ClassVar[str]
    """The engine's name for what ``"tied"`` means to this class."""

    covariance_type: str
    min_covar: float
    means_prior: ArrayLike
    means_weight: ArrayLike
    covars_prior: Any
    covars_weight: Any
    means_: Any

    def _gaussians(self) -> tuple[int, ...]:
        """The axes of ``means_`` before the last."""
        raise NotImplementedError

    def _has_matrices(self) -> bool:
        return self.covariance_type in ("full", "tied")

    def _covariance_shapes(self, features: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The engine's shape, and the same with 1 for each axis along which values are shared."""
        gaussians = self._gaussians()
        whole = (*gaussians, *[features] * (1 + self._has_matrices()))
        if self.covariance_type == "tied":
            return whole, (*gaussians[:-1], 1, features, features)
        return whole, (*gaussians, 1) if self.covariance_type == "spherical" else whole

    def _attribute_shape(self, features: int) -> tuple[int, ...]:
        """That of the covariances, as hmmlearn holds them."""
        gaussians = self._gaussians()
        return {
            "diag": (*gaussians, features),
            "spherical": gaussians,
            "full": (*gaussians, features, features),
            "tied": (*gaussians[:-1], features, features),
        }[self.covariance_type]

    def _spread(self, values: Floats) -> Floats:
        """Values that are shaped as the covariances' attribute, repeated to the engine's shape."""
        whole, shared = self._covariance_shapes(self.n_features)
        if values.size == math.prod(whole):
            return values.reshape(whole)
        return np.broadcast_to(values.reshape(shared), whole)

    def _gathered(self, values: Floats) -> Floats:
        """The reverse."""
        whole, shared = self._covariance_shapes(self.n_features)
        shape = self._attribute_shape(self.n_features)
        values = values.reshape(whole)
        if values.size != math.prod(shape):
            values = values[tuple(map(slice, shared))].copy()
        return values.reshape(shape)

    def _sharers(self) -> int:
        """How many of the engine's values are one parameter."""
        sharers = {"tied": self._gaussians()[-1], "spherical": self.n_features}
        return int(sharers.get(self.covariance_type, 1))

    def _parameter_shape(self, letter: str) -> tuple[int, ...]:
        if letter == "m":
            return (*self._gaussians(), self._columns_of("means_"))
        if letter == "c":
            return self._attribute_shape(self._columns_of("means_"))
        return self._gaussians() if letter == "w" else super()._parameter_shape(letter)

    def _engine_origin(self) -> Floats:
        return np.asarray(self._parameter("m").reshape(-1, self.n_features).mean(0))

    def _engine_rows(self, X: Array, origin: Floats | None) -> Array:
        self._check_columns(X, "m")
        return _measured(X, origin)

    def _engine_covariances(self) -> Floats:
        return self._spread(self._parameter("c"))

    def _to_engine(self, origin: Floats | None) -> tuple[str, list[Floats]]:
        weights = self._parameter("w") if "w" in self._ATTRIBUTES else np.ones(self.n_components)
        means = self._parameter("m") if origin is None else self._parameter("m") - origin
        kind = self._TIED if self.covariance_type == "tied" else self.covariance_type
        return kind, [weights, means, self._engine_covariances()]

    def _from_engine(self, arrays: list[Floats], origin: Floats | None) -> dict[str, Floats]:
        named = dict(zip("stwmc", arrays, strict=True))
        if origin is not None:
            named["m"] = named["m"].reshape(-1, self.n_features) + origin
        return named | {"c": self._gathered(named["c"])}

    def _engine_start(self, X: Array, lengths: States, seed: int) -> dict[str, Floats]:
        """The weights and covariances are hmmlearn's, which suit any means, the user's own too."""
        gaussians, features = self._gaussians(), X.shape[1]
        with np.errstate(all="ignore"):  # The engine names a value that is not finite.
            origin = None if X.dtype == np.float32 else X.mean(0, float)
        rows, width = _measured(X, origin), math.prod(gaussians[1:])
        start, transitions, _, means, _ = self._first_model(rows, lengths, "diag", width, seed)
        means = means.reshape(*gaussians, features) + (0 if origin is None else origin)
        freedom = min(1, len(rows) - 1)
        if self.covariance_type == "diag":
            overall = rows.var(0, float, ddof=freedom) + self.min_covar
        else:
            overall = np.cov(rows.T, ddof=freedom) + self.min_covar * np.eye(features)
            overall = overall if self._has_matrices() else overall.mean()
        covariances = np.full(self._attribute_shape(features), overall)
        weights = np.full(gaussians, 1 / width)
        return {"s": start, "t": transitions, "w": weights, "m": means, "c": covariances}

    def _engine_sample(
        self, count: int, first: int | None, seed: tuple[int, int]
    ) -> tuple[Array, States]:
        origin = self._engine_origin()
        values, states = self._engine_model(origin).sample(count, first, seed, 0)
        return values.reshape(count, -1) + origin, states

    def _covariance_prior(self, name: str, values: ArrayLike, shape: tuple[int, ...]) -> Floats:
        """A prior of the given shape, shared out among the engine's values of each parameter."""
        flat, full = prior(name, values, shape), self._parameter_shape("c")
        if flat.size > 1:
            padded = flat.reshape(shape + (1,) * (len(full) - len(shape)))
            flat = self._spread(np.broadcast_to(padded, full)).ravel()
        return flat / self._sharers()

    def _gaussian_training(self, origin: Floats | None, **priors: Floats) -> dict[str, Any]:
        if priors["mean_frames"].any():
            shift = 0 if origin is None else -origin
            priors["mean"] = prior(
                "means_prior", self.means_prior, self._parameter_shape("m"), shift
            )
        # hmmlearn has no floor, so this one is only there to keep constant data finite.
        return {"priors": priors, "min_variance_share": 1e-12}

    def _emission_scalars(self) -> dict[str, int]:
        gaussians, features = math.prod(self._gaussians()), int(self.n_features)
        each = features * (features + 1) // 2 if self._has_matrices() else features
        return {"m": gaussians * features, "c": gaussians * each // self._sharers()}


def _measured(X: Array, origin: Floats | None) -> Array:
    if origin is None:
        return np.require(X, requirements=["C", "A"])
    with np.errstate(all="ignore"):  # The engine names a value that is not finite.
        rows: Array = np.subtract(X, origin, out=np.empty(X.shape, np.float32))
    return rows


class GaussianHMM(_Continuous):
    """Each state emits one Gaussian.

    Training sets ``startprob_``, ``transmat_``, ``means_`` and ``covars_``. As in hmmlearn,
    ``covars_`` is read as a whole matrix for each state, and set in the shape of its
    ``covariance_type``: a variance for each state (``"spherical"``), a row of them (``"diag"``), a
    matrix (``"full"``), or one matrix for all (``"tied"``).

    >>> model = GaussianHMM(3, topology="left-right").fit(np.arange(30.0)[:, None] // 10)
    >>> model.means_.round(2).ravel() + 0
    array([0., 1., 2.])
    """

    _TIED = "tied"
    _ATTRIBUTES: ClassVar[dict[str, str]] = {
        "s": "startprob_",
        "t": "transmat_",
        "m": "means_",
        "c": "_covars_",
    }

    def __init__(
        self,
        n_components: int = 1,
        covariance_type: str = "diag",
        min_covar: float = 0.001,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        means_prior: ArrayLike = 0,
        means_weight: ArrayLike = 0,
        covars_prior: ArrayLike = 0.01,
        covars_weight: ArrayLike = 1,
        algorithm: str = "viterbi",
        random_state: Seed = None,
        n_iter: int = 10,
        tol: float = 0.01,
        verbose: bool = False,
        params: str = "stmc",
        init_params: str = "stmc",
        implementation: str = "log",
        *,
        topology: str = "ergodic",
        jumps: int | None = None,
        genetic: Search = False,
        threads: int | None = None,
    ) -> None:
        self._set_up(locals())

    @property
    def covars_(self) -> Any:
        """Each state's covariance matrix."""
        values = np.asarray(self._fitted("_covars_"))
        if self.covariance_type == "tied":
            return np.tile(values, (self.n_components, 1, 1))
        if self.covariance_type == "full":
            return values
        rows = values.reshape(len(values), -1)
        # One variance a state does not say how many features there are.
        if self.covariance_type == "spherical" and hasattr(self, "means_"):
            return rows[:, :1, None] * np.eye(self._columns_of("means_"))
        return rows[:, :, None] * np.eye(max(rows.shape[1], getattr(self, "n_features", 1)))

    @covars_.setter
    def covars_(self, values: ArrayLike) -> None:
        array, kind = np.array(values, float), self.covariance_type
        choose("covariance_type", kind)
        if kind == "spherical":
            fits, shape = array.shape[:1] == (self.n_components,), "(n_components,)"
        elif kind == "diag":
            fits, shape = array.ndim == 2, "(n_components, n_features)"
        else:
            fits = array.ndim == 2 + (kind == "full") and array.shape[-1] == array.shape[-2]
            shape = f"({'n_components, ' * (kind == 'full')}n_features, n_features)"
        if not fits:
            raise ValueError(f"{kind} covars_ must have the shape {shape}, not {array.shape}")
        if not self._has_matrices():
            if not (array > 0).all():
                raise ValueError("covars_ must be positive")
        elif not np.allclose(array, array.swapaxes(-1, -2)) or np.linalg.eigvalsh(array).min() <= 0:
            raise ValueError("covars_ must be symmetric and positive definite")
        self._covars_ = array

    def _gaussians(self) -> tuple[int, ...]:
        return (self.n_components,)

    def _attribute_shape(self, features: int) -> tuple[int, ...]:
        """hmmlearn's training leaves a spherical variance repeated for each feature."""
        spherical = self.covariance_type == "spherical"
        return (self.n_components, features) if spherical else super()._attribute_shape(features)

    def _engine_covariances(self) -> Floats:
        if self.covariance_type == "spherical":
            values = np.asarray(self._fitted("_covars_"), float)
            if values.size == self.n_components:
                return self._spread(values)
        return super()._engine_covariances()

    def _emission_training(self, origin: Floats | None) -> dict[str, Any]:
        shape, matrices = self._parameter_shape("c"), self._has_matrices()
        # The weight counts the degrees of freedom of an inverse Wishart or gamma prior.
        frames = np.maximum(np.subtract(self.covars_weight, self.n_features if matrices else 1), 0)
        # hmmlearn gives a spherical prior to each feature, not to all together.
        times = self._sharers() if self.covariance_type == "spherical" else 1
        return self._gaussian_training(
            origin,
            mean_frames=prior("means_weight", self.means_weight, self._parameter_shape("m")),
            scatter=times * self._covariance_prior("covars_prior", self.covars_prior, shape),
            scatter_frames=times * self._covariance_prior("covars_weight", frames, shape),
        )

    def _initialize_sufficient_statistics(self) -> Statistics:
        nothing = np.zeros((0, self.n_features)), np.zeros((0, self.n_components))
        return super()._initialize_sufficient_statistics() | self._sequence_sums(*nothing)

    def _sequence_sums(self, X: Array, posteriors: Floats) -> Statistics:
        X = np.asarray(X, float)
        sums = {"post": posteriors.sum(0), "obs": posteriors.T @ X, "obs**2": posteriors.T @ X**2}
        if self._has_matrices():
            sums["obs*obs.T"] = np.array([(X.T * column) @ X for column in posteriors.T])
        return sums

    def _emission_sums(self, stats: Statistics) -> list[ArrayLike]:
        means, frames, raw = self._parameter("m"), stats["post"], stats["obs"]
        sums = raw - frames[:, None] * means
        if self._has_matrices():
            return [frames, sums, stats["obs*obs.T"] - _outer(raw, means) - _outer(means, sums)]
        return [frames, sums, stats["obs**2"] - (raw + sums) * means]


class GMMHMM(_Continuous):
    """Each state emits a mixture of ``n_mix`` Gaussians.

    Training sets ``startprob_``, ``transmat_``, ``weights_``, ``means_`` and ``covars_``. With
    ``"tied"``, a state's Gaussians share one matrix. New covariances are taken about the old means,
    as in hmmlearn, except that ``"diag"`` takes them about the new.

    >>> X = np.random.default_rng(0).normal(size=(400, 13))
    >>> model = GMMHMM(6, n_mix=2, topology="circular", jumps=2).fit(X, lengths=[200, 200])
    >>> model.means_.shape, int(np.count_nonzero(model.transmat_[:3, 5]))
    ((6, 2, 13), 0)
    """

    _TIED = "tied-in-state"
    _ATTRIBUTES: ClassVar[dict[str, str]] = {
        "s": "startprob_",
        "t": "transmat_",
        "m": "means_",
        "c": "covars_",
        "w": "weights_",
    }
    n_mix: int
    weights_prior: ArrayLike
    weights_: Any
    covars_: Any

    def __init__(
        self,
        n_components: int = 1,
        n_mix: int = 1,
        min_covar: float = 0.001,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        weights_prior: ArrayLike = 1.0,
        means_prior: ArrayLike = 0.0,
        means_weight: ArrayLike = 0.0,
        covars_prior: ArrayLike | None = None,
        covars_weight: ArrayLike | None = None,
        algorithm: str = "viterbi",
        covariance_type: str = "diag",
        random_state: Seed = None,
        n_iter: int = 10,
        tol: float = 0.01,
        verbose: bool = False,
        params: str = "stmcw",
        init_params: str = "stmcw",
        implementation: str = "log",
        *,
        topology: str = "ergodic",
        jumps: int | None = None,
        genetic: Search = False,
        threads: int | None = None,
    ) -> None:
        self._set_up(locals())

    def _gaussians(self) -> tuple[int, ...]:
        return self.n_components, self.n_mix

    def _emission_training(self, origin: Floats | None) -> dict[str, Any]:
        gaussians, shape = self._gaussians(), self._parameter_shape("c")
        features, sharers = self.n_features, self._sharers()
        if self._has_matrices():
            # An inverse Wishart prior: its scale, and its degrees of freedom.
            scatter = 0 if self.covars_prior is None else self.covars_prior
            neutral = -(sharers + features + 1)
            frames = np.subtract(
                neutral if self.covars_weight is None else self.covars_weight, neutral
            )
            names, frames_shape = ("covars_prior", "covars_weight"), shape[:-2]
        else:
            # An inverse gamma prior: its shape, and its scale.
            usual = -1.5 if self.covariance_type == "diag" else -1 - self.n_mix / 2
            alpha = usual if self.covars_prior is None else self.covars_prior
            scatter = np.multiply(2, 0 if self.covars_weight is None else self.covars_weight)
            frames = np.multiply(2, alpha) + 2 + sharers
            names, frames_shape = ("covars_weight", "covars_prior"), shape
        pull = prior("means_weight", self.means_weight, gaussians)
        return {"about_old_means": self.covariance_type != "diag"} | self._gaussian_training(
            origin,
            weights=prior("weights_prior", self.weights_prior, gaussians, -1),
            mean_frames=pull if pull.size == 1 else pull.repeat(features),
            scatter=self._covariance_prior(names[0], scatter, shape),
            scatter_frames=self._covariance_prior(names[1], frames, frames_shape),
        )

    def _emission_scalars(self) -> dict[str, int]:
        # hmmlearn counts the weights of one state only, and criteria must compare with its.
        return super()._emission_scalars() | {"w": self.n_mix - 1}

    def _prior_sums(self) -> Floats:
        """What hmmlearn starts its sums of frames from."""
        pull = np.broadcast_to(self.means_weight, self._gaussians())[..., None]
        return np.broadcast_to(pull * self.means_prior, self._parameter_shape("m")).astype(float)

    def _initialize_sufficient_statistics(self) -> Statistics:
        return super()._initialize_sufficient_statistics() | {
            "post_sum": np.zeros(self.n_components),
            "post_mix_sum": np.zeros(self._gaussians()),
            "m_n": self._prior_sums(),
            "c_n": np.zeros(self._parameter_shape("c")),
        }

    def _sequence_sums(self, X: Array, posteriors: Floats) -> Statistics:
        gaussians, origin = self._gaussians(), self._engine_origin()
        weights, means, covariances = self._to_engine(origin)[1]
        # A model with a state for each Gaussian gives their densities.
        count = weights.size
        arrays = np.full(count, 1 / count), np.eye(count), np.ones(count), means, covariances
        apart = _native.Markov("full" if self._has_matrices() else "diag", [*map(np.ravel, arrays)])
        data = self._engine_data(_measured(X, origin), np.array([len(X)]))
        with np.errstate(divide="ignore", under="ignore"):
            logs = apart.log_likelihoods(data).reshape(-1, *gaussians) + np.log(weights)
            shares = np.exp(logs - logs.max(2, keepdims=True))
            shares *= (posteriors / shares.sum(2))[..., None]
        squares = np.empty(covariances.shape)
        for at in np.ndindex(gaussians):
            offsets = X - origin - means[at]
            weighted = offsets.T * shares[:, at[0], at[1]]
            squares[at] = (
                weighted @ offsets if self._has_matrices() else (weighted * offsets.T).sum(1)
            )
        pooled = {"tied": (1,), "spherical": (2,)}.get(self.covariance_type, ())
        return {
            "post_sum": posteriors.sum(0),
            "post_mix_sum": shares.sum(0),
            "m_n": np.tensordot(shares, X, (0, 0)),
            "c_n": squares.sum(pooled),
        }

    def _emission_sums(self, stats: Statistics) -> list[ArrayLike]:
        frames = stats["post_mix_sum"]
        sums = stats["m_n"] - self._prior_sums() - frames[..., None] * self._parameter("m")
        return [frames, sums, self._spread(stats["c_n"]) / self._sharers()]
