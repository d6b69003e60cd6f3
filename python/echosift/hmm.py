"""Hidden Markov models under hmmlearn's names: a script changes only its import.

>>> from echosift.hmm import GaussianHMM
>>> X = np.r_[np.zeros(50), np.full(30, 5.0), np.zeros(50)][:, None]
>>> X += np.random.default_rng(0).normal(0, 0.5, X.shape)
>>> model = GaussianHMM(2, random_state=0).fit(X)
>>> np.flatnonzero(np.diff(model.predict(X))) + 1
array([50, 80])

Covariances are diagonal. Beyond hmmlearn's arguments, each class takes these:

topology
    ``"ergodic"``, ``"left-right"`` or ``"circular"``.
jumps
    How many states ahead a step may land, for the last two. The default is 1.
genetic
    ``True`` to start training from a genetic search, or a dict of its settings: ``genes``,
    ``generations``, ``mutation``, ``crossover``, ``elite`` and ``min_stay``.
threads
    How many to use. ``None`` is one a core. The results are the same.
"""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arguments import unmasked
from ._markov import BaseHMM, ConvergenceMonitor, Floats, Search, Seed, prior

__all__ = ["GMMHMM", "CategoricalHMM", "ConvergenceMonitor", "GaussianHMM"]


class CategoricalHMM(BaseHMM):
    """States emit symbols from 0 to ``n_features - 1``. ``X`` has the shape ``(n_samples, 1)``.

    Training sets ``startprob_``, ``transmat_`` and ``emissionprob_``.

    >>> X = np.array([0, 1] * 20 + [2] * 40)[:, None]
    >>> model = CategoricalHMM(2, n_iter=50, genetic=True, random_state=0).fit(X)
    >>> np.sort(model.emissionprob_[:, 2]).round(2)
    array([0., 1.])
    """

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

    def _shapes(self) -> dict[str, tuple[int, ...]]:
        if self.n_features is None:
            self.n_features = np.shape(self._fitted("emissionprob_"))[-1]
        return super()._shapes() | {"e": (self.n_components, self.n_features)}

    def _encode(self, X: ArrayLike, fitting: bool) -> tuple[NDArray[Any], None]:
        array = unmasked(X)
        if array.size == 0 or array.shape[1:] not in ((), (1,)):
            raise ValueError(f"symbols must have the shape (n_samples, 1), not {array.shape}")
        if array.dtype.kind not in "iu":
            raise ValueError(f"symbols must be integers, not {array.dtype}")
        if array.dtype != np.uint32 and not 0 <= int(np.bitwise_or.reduce(array, None)) < 2**32:
            raise ValueError(f"symbols must be from 0 to {2**32 - 1}")
        given = "e" not in self.init_params and "emissionprob_" in vars(self)
        if fitting and self.n_features is None and not given:
            self.n_features = int(array.max()) + 1
        return np.require(array, np.uint32, ["C", "A"]).reshape(-1, 1), None

    def _decode_values(self, values: NDArray[Any], origin: None) -> NDArray[Any]:
        return values.astype(np.int64)

    def _engine_shape(self) -> tuple[int, int, None]:
        return self.n_components, self._shapes()["e"][1], None

    def _training(self, origin: None) -> dict[str, Any]:
        counts = prior("emissionprob_prior", self.emissionprob_prior, self._shapes()["e"], -1)
        return {"priors": {"weights": counts}}


class _Continuous(BaseHMM):
    """States emit frames from diagonal Gaussians.

    The engine reads float32. Other frames are first measured from the means' centre, so that a
    large offset costs them no digits.
    """

    covariance_type: str
    min_covar: float
    means_prior: ArrayLike
    means_weight: ArrayLike
    covars_prior: Any
    covars_weight: Any
    means_: Any

    def _origin(self) -> Floats:
        means = np.atleast_1d(np.asarray(self._fitted("means_"), float))
        self.n_features = means.shape[-1]
        return np.asarray(means.reshape(-1, self.n_features).mean(0))

    def _encode(self, X: ArrayLike, fitting: bool) -> tuple[NDArray[Any], Floats | None]:
        array = unmasked(X)
        if array.ndim != 2 or array.size == 0:
            raise ValueError(f"X must have the shape (n_samples, n_features), not {array.shape}")
        if array.dtype.kind == "c":
            raise ValueError("X must be real")
        afresh = fitting and ("m" in self.init_params or "means_" not in vars(self))
        self.n_features = array.shape[1] if afresh else np.shape(self._fitted("means_"))[-1]
        if array.shape[1] != self.n_features:
            raise ValueError(f"X has {array.shape[1]} features, and means_ has {self.n_features}")
        if array.dtype == np.float32:
            return np.require(array, requirements=["C", "A"]), None
        array = array.astype(float, copy=False)
        with np.errstate(all="ignore"):  # The engine names a value that is not finite.
            origin = array.mean(0) if afresh else self._origin()
            return np.subtract(array, origin, out=np.empty(array.shape, np.float32)), origin

    def _decode_values(self, values: NDArray[Any], origin: Floats) -> NDArray[Any]:
        return np.asarray(values + origin)

    def _to_engine(self, origin: Floats | None) -> list[Floats]:
        weights = self._array("w") if "w" in self._ATTRIBUTES else np.ones(self.n_components)
        means = self._array("m") if origin is None else self._array("m") - origin
        return [self._array("s"), self._array("t"), weights, means, self._array("c")]

    def _from_engine(self, arrays: list[Floats], origin: Floats | None) -> dict[str, Floats]:
        named = dict(zip("stwmc", arrays, strict=True))
        if origin is not None:
            named["m"] = named["m"].reshape(-1, self.n_features) + origin
        return named

    def _engine_shape(self) -> tuple[int, int, int]:
        return self.n_components, getattr(self, "n_mix", 1), self.n_features

    def _first_guesses(self, rows: NDArray[Any]) -> dict[str, Floats]:
        """hmmlearn's: they suit any means, the user's own too."""
        states, components, _ = self._engine_shape()
        variances = rows.var(0, float, ddof=min(1, len(rows) - 1)) + self.min_covar
        weights = np.full(states * components, 1 / components)
        return {"w": weights, "c": np.tile(variances, len(weights))}

    def _gaussian_training(self, origin: Floats | None, **priors: Floats) -> dict[str, Any]:
        shift = 0 if origin is None else -origin
        priors["mean"] = prior("means_prior", self.means_prior, self._shapes()["m"], shift)
        # hmmlearn has no floor, so this one is only there to keep constant data finite.
        return {"priors": priors, "min_variance_share": 1e-12}


class GaussianHMM(_Continuous):
    """Each state emits one diagonal Gaussian.

    Training sets ``startprob_``, ``transmat_``, ``means_`` and ``covars_``. As in hmmlearn,
    ``covars_`` is set with the diagonals, and read as whole matrices.

    >>> model = GaussianHMM(3, topology="left-right").fit(np.arange(30.0)[:, None] // 10)
    >>> model.means_.round(2).ravel() + 0
    array([0., 1., 2.])
    """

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
        diagonals = self._fitted("_covars_")
        return diagonals[:, :, None] * np.eye(diagonals.shape[1])

    @covars_.setter
    def covars_(self, diagonals: ArrayLike) -> None:
        array = np.array(diagonals, float)
        if array.ndim != 2 or not (array > 0).all():
            raise ValueError("covars_ must be positive, with the shape (n_components, n_features)")
        self._covars_ = array

    def _shapes(self) -> dict[str, tuple[int, ...]]:
        return super()._shapes() | dict.fromkeys("mc", (self.n_components, self.n_features))

    def _training(self, origin: Floats | None) -> dict[str, Any]:
        shape = self._shapes()["m"]
        return self._gaussian_training(
            origin,
            mean_frames=prior("means_weight", self.means_weight, shape),
            scatter=prior("covars_prior", self.covars_prior, shape),
            scatter_frames=np.maximum(prior("covars_weight", self.covars_weight, shape, -1), 0),
        )


class GMMHMM(_Continuous):
    """Each state emits a mixture of ``n_mix`` diagonal Gaussians.

    Training sets ``startprob_``, ``transmat_``, ``weights_``, ``means_`` and ``covars_``. New
    variances are taken about the new means, where hmmlearn 0.3.3 takes them about the old.

    >>> X = np.random.default_rng(0).normal(size=(400, 13))
    >>> model = GMMHMM(6, n_mix=2, topology="circular", jumps=2).fit(X, lengths=[200, 200])
    >>> model.means_.shape, int(np.count_nonzero(model.transmat_[:3, 5]))
    ((6, 2, 13), 0)
    """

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

    def _shapes(self) -> dict[str, tuple[int, ...]]:
        gaussians = self.n_components, self.n_mix
        moments = dict.fromkeys("mc", (*gaussians, self.n_features))
        return super()._shapes() | {"w": gaussians} | moments

    def _training(self, origin: Floats | None) -> dict[str, Any]:
        shapes = self._shapes()
        # hmmlearn's names for the shape and the scale of an inverse gamma prior.
        alpha = -1.5 if self.covars_prior is None else self.covars_prior
        beta = 0 if self.covars_weight is None else self.covars_weight
        pull = prior("means_weight", self.means_weight, shapes["w"])
        return self._gaussian_training(
            origin,
            weights=prior("weights_prior", self.weights_prior, shapes["w"], -1),
            mean_frames=pull if pull.size == 1 else pull.repeat(self.n_features),
            scatter=2 * prior("covars_weight", beta, shapes["m"]),
            scatter_frames=2 * prior("covars_prior", alpha, shapes["m"], 1.5),
        )
