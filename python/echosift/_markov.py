"""What the estimators of ``echosift.hmm`` share: hmmlearn's methods, on the Rust engine."""

from __future__ import annotations

import inspect
import operator
import sys
from collections import deque
from collections.abc import Mapping
from typing import Any, ClassVar, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arguments import keywords
from ._estimator import Estimator

Floats: TypeAlias = NDArray[np.float64]
States: TypeAlias = NDArray[np.int64]
Sequences: TypeAlias = tuple[NDArray[Any], list[int], int | None]
Seed: TypeAlias = "int | np.random.RandomState | np.random.Generator | None"
Search: TypeAlias = "bool | Mapping[str, float]"
Self = TypeVar("Self", bound="BaseHMM")

_CHOICES = {
    "algorithm": ("viterbi", "map"),
    "covariance_type": ("diag",),
    "implementation": ("log", "scaling"),
    "topology": ("ergodic", "left-right", "circular"),
}


class ConvergenceMonitor:
    """Records each iteration's log-likelihood in ``history``, and says when training is done."""

    def __init__(self, tol: float, n_iter: int, verbose: bool) -> None:
        self.tol, self.n_iter, self.verbose = tol, n_iter, verbose
        self.history: deque[float] = deque()
        self.iter = 0

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value}" for name, value in sorted(vars(self).items()))
        return f"{type(self).__name__}({fields})"

    def _reset(self) -> None:
        self.history.clear()
        self.iter = 0

    def report(self, log_prob: float) -> None:
        """Take note of one more iteration."""
        self.iter += 1
        if self.verbose:
            gain = log_prob - self.history[-1] if self.history else np.nan
            print(f"{self.iter:10d} {log_prob:16.8f} {gain:+16.8f}", file=sys.stderr)
        self.history.append(log_prob)

    @property
    def converged(self) -> bool:
        """Whether the last iteration gained less than ``tol``, or was number ``n_iter``."""
        stalled = len(self.history) > 1 and self.history[-1] - self.history[-2] < self.tol
        return stalled or self.iter == self.n_iter


def _choose(name: str, value: object) -> None:
    if value not in _CHOICES[name]:
        raise ValueError(f"{name} must be {' or '.join(map(repr, _CHOICES[name]))}, not {value!r}")


def _seed(random_state: Seed) -> int:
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


class BaseHMM(Estimator):
    """A hidden Markov model whose parameters are its attributes, which may be set by hand."""

    _ATTRIBUTES: ClassVar[dict[str, str]]
    """The attribute that each letter of ``params`` stands for."""

    n_components: int
    n_features: Any
    n_iter: int
    tol: float
    verbose: bool
    algorithm: str
    params: str
    init_params: str
    random_state: Seed
    startprob_prior: ArrayLike
    transmat_prior: ArrayLike
    topology: str
    jumps: int | None
    genetic: Search
    threads: int | None
    startprob_: Any
    transmat_: Any

    def __init_subclass__(cls) -> None:
        arguments = list(inspect.signature(cls.__init__).parameters.values())[1:]
        own = {it.name: it.default for it in arguments if it.default is not it.empty}
        cls._defaults = getattr(cls, "_defaults", {}) | own

    def _set_up(self, arguments: dict[str, Any]) -> None:
        vars(self).update({name: arguments[name] for name in self._defaults.keys() & arguments})
        self.monitor_ = ConvergenceMonitor(self.tol, self.n_iter, self.verbose)
        self._check_choices()

    def _check_choices(self) -> None:
        for name in _CHOICES.keys() & vars(self):
            _choose(name, vars(self)[name])

    # Each kind of emission supplies the following. An origin is what continuous frames and means
    # are measured from on their way to the engine.

    def _shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of each letter's attribute."""
        return {"s": (self.n_components,), "t": (self.n_components, self.n_components)}

    def _encode(self, X: ArrayLike, fitting: bool) -> tuple[NDArray[Any], Any]:
        """Observations as the engine's rows, and their origin."""
        raise NotImplementedError

    def _decode_values(self, values: NDArray[Any], origin: Any) -> NDArray[Any]:
        raise NotImplementedError

    def _origin(self) -> Any:
        return None

    def _to_engine(self, origin: Any) -> list[Floats]:
        return [self._array(letter) for letter in self._ATTRIBUTES]

    def _from_engine(self, arrays: list[Floats], origin: Any) -> dict[str, Floats]:
        return dict(zip(self._ATTRIBUTES, arrays, strict=True))

    def _engine_shape(self) -> tuple[int, int, int | None]:
        raise NotImplementedError

    def _first_guesses(self, rows: NDArray[Any]) -> dict[str, Floats]:
        """Starting values that are not the engine's."""
        return {}

    def _training(self, origin: Any) -> dict[str, Any]:
        """The emission's part of the engine's training options."""
        raise NotImplementedError

    def _array(self, letter: str) -> Floats:
        name = self._ATTRIBUTES[letter]
        array, shape = np.asarray(self._fitted(name), float), self._shapes()[letter]
        if array.shape != shape:
            raise ValueError(f"{name.lstrip('_')} must have shape {shape}, not {array.shape}")
        return array

    def _model(self, origin: Any) -> _native.Markov:
        """The engine's model, which is kept for as long as the attributes hold the same values."""
        self._check_choices()
        arrays = [array.ravel() for array in self._to_engine(origin)]
        key = [array.tobytes() for array in arrays]
        kept: tuple[list[bytes], _native.Markov] | None = vars(self).get("_kept")
        if kept is None or kept[0] != key:
            kept = self._kept = key, _native.Markov(arrays)
        return kept[1]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_kept"}

    def _store(self, values: dict[str, Floats], letters: str) -> None:
        for letter in letters:
            setattr(self, self._ATTRIBUTES[letter], values[letter].reshape(self._shapes()[letter]))

    def _data(self, rows: NDArray[Any], lengths: ArrayLike | None) -> Sequences:
        if lengths is None:
            return rows.ravel(), [rows.size], self.threads
        counts = np.asarray(lengths)
        if counts.ndim != 1 or counts.dtype.kind not in "iu" or counts.min() < 0:
            raise ValueError("lengths must be a list of whole numbers")
        if counts.sum() != len(rows):
            raise ValueError(f"lengths sum to {counts.sum()}, but there are {len(rows)} samples")
        return rows.ravel(), (counts.astype(np.int64) * rows.shape[1]).tolist(), self.threads

    def _ready(self, X: ArrayLike, lengths: ArrayLike | None) -> tuple[_native.Markov, Sequences]:
        self._fitted("startprob_")
        rows, origin = self._encode(X, fitting=False)
        return self._model(origin), self._data(rows, lengths)

    def _topology(self) -> str:
        if self.topology != "ergodic":
            jumps = 1 if self.jumps is None else operator.index(self.jumps)
            if jumps < 1:
                raise ValueError(f"jumps must be at least 1, not {jumps}")
            return keywords({self.topology: {"jumps": jumps}})
        if self.jumps is not None:
            raise ValueError("jumps needs the topology 'left-right' or 'circular'")
        return '"ergodic"'

    def _allowed(self) -> NDArray[np.bool_]:
        """What the topology allows: a row for the start, then one for each state."""
        allowed = _native.Markov.allowed(self.n_components, self._topology())
        return np.array(allowed).reshape(-1, self.n_components)

    def _start(self, rows: NDArray[Any], data: Sequences, origin: Any) -> None:
        unset = [it for it, name in self._ATTRIBUTES.items() if name not in vars(self)]
        wanted, topology = "".join({*self.init_params, *unset}), self._topology()
        if wanted or self.genetic:
            seed = _seed(self.random_state)
            model = _native.Markov.start(data, self._engine_shape(), topology, seed)
            guesses = self._from_engine(model.parameters(), origin) | self._first_guesses(rows)
            self._store(guesses, wanted)
        if self.genetic:
            searched = "".join(it for it in "stem" if it in self._ATTRIBUTES)
            if not set(searched) <= set(wanted):
                raise ValueError(f"the genetic start sets {searched!r}, so init_params must too")
            settings = keywords(self.genetic if isinstance(self.genetic, Mapping) else {})
            best = self._model(origin).search(data, topology, settings, seed)
            self._store(self._from_engine(best.parameters(), origin), searched)
        if self.topology != "ergodic":
            chain = np.vstack([self._array("s"), self._array("t")])
            if chain[~self._allowed()].any():
                raise ValueError(f"startprob_ or transmat_ does not fit a {self.topology} topology")

    def fit(self: Self, X: ArrayLike, lengths: ArrayLike | None = None) -> Self:
        """Set the parameters named by ``init_params``, then train those named by ``params``.

        ``X`` holds the sequences one after another, a row a sample, and ``lengths`` their lengths.
        """
        self._check_choices()
        for name in ("params", "init_params"):
            if not set(getattr(self, name)) <= self._ATTRIBUTES.keys():
                raise ValueError(f"{name} may only hold letters of {''.join(self._ATTRIBUTES)!r}")
        for name, least in (("n_components", 1), ("n_mix", 1), ("n_iter", 0)):
            if operator.index(getattr(self, name, least)) < least:
                raise ValueError(f"{name} must be at least {least}, not {getattr(self, name)}")
        rows, origin = self._encode(X, fitting=True)
        data = self._data(rows, lengths)
        self._start(rows, data, origin)

        shapes, learns = self._shapes(), set(self.params)
        training = self._training(origin)
        training["iterations"] = self.n_iter
        training["priors"]["start"] = prior(
            "startprob_prior", self.startprob_prior, shapes["s"], -1
        )
        training["priors"]["transitions"] = prior(
            "transmat_prior", self.transmat_prior, shapes["t"], -1
        )
        groups = {"start": "s", "transitions": "t", "weights": "ew", "means": "m", "variances": "c"}
        training["update"] = {name: not learns.isdisjoint(it) for name, it in groups.items()}
        if type(self.monitor_) is ConvergenceMonitor:
            self.monitor_ = ConvergenceMonitor(self.tol, self.n_iter, self.verbose)
        self.monitor_._reset()

        def converged(log_likelihood: float) -> bool:
            self.monitor_.report(log_likelihood)
            return self.monitor_.converged

        fitted = self._model(origin).fit(data, keywords(training), converged)
        self._store(self._from_engine(fitted.parameters(), origin), self.params)
        return self

    def score(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """The log-likelihood of all the sequences."""
        model, data = self._ready(X, lengths)
        return model.score(data)

    def score_samples(self, X: ArrayLike, lengths: ArrayLike | None = None) -> tuple[float, Floats]:
        """The log-likelihood, and each state's posterior probability at each sample."""
        model, data = self._ready(X, lengths)
        log_likelihood, posteriors = model.posteriors(data)
        return log_likelihood, posteriors.reshape(-1, self.n_components)

    def decode(
        self, X: ArrayLike, lengths: ArrayLike | None = None, algorithm: str | None = None
    ) -> tuple[float, States]:
        """The most probable path with its log-probability, for ``"viterbi"``.

        ``"map"`` gives each sample's most probable state and, as in hmmlearn, the sum of their
        probabilities.
        """
        algorithm = algorithm or self.algorithm
        _choose("algorithm", algorithm)
        if algorithm == "map":
            posteriors = self.predict_proba(X, lengths)
            return float(posteriors.max(1).sum()), posteriors.argmax(1)
        model, data = self._ready(X, lengths)
        return model.decode(data)

    def predict(self, X: ArrayLike, lengths: ArrayLike | None = None) -> States:
        """The state of each sample, by ``algorithm``."""
        return self.decode(X, lengths)[1]

    def predict_proba(self, X: ArrayLike, lengths: ArrayLike | None = None) -> Floats:
        """Each state's posterior probability at each sample."""
        return self.score_samples(X, lengths)[1]

    def sample(
        self, n_samples: int = 1, random_state: Seed = None, currstate: int | None = None
    ) -> tuple[NDArray[Any], States]:
        """Draw a sequence, from state ``currstate`` if given: the samples and their states."""
        self._fitted("startprob_")
        if currstate is not None and not 0 <= currstate < self.n_components:
            raise ValueError(f"there is no state {currstate}")
        if not 0 < n_samples < 2**31:
            raise ValueError(f"n_samples must be from 1 to {2**31 - 1}, not {n_samples}")
        origin = self._origin()
        seed = _seed(self.random_state if random_state is None else random_state)
        values, states = self._model(origin).sample(n_samples, currstate, seed)
        return self._decode_values(values.reshape(n_samples, -1), origin), states

    def get_stationary_distribution(self) -> Floats:
        """The share of its time that the chain spends in each state, in the long run."""
        balance = np.vstack(
            [self._array("t").T - np.eye(self.n_components), np.ones(self.n_components)]
        )
        shares: Floats = np.linalg.lstsq(balance, np.eye(len(balance))[-1], rcond=None)[0]
        return shares

    def _free_parameters(self) -> int:
        free = int((self._allowed().sum(1) - 1).sum())
        for letter, shape in self._shapes().items():
            # hmmlearn counts the weights of one state only, and criteria must compare with its.
            rows = {"e": self.n_components * (shape[-1] - 1), "w": shape[-1] - 1, "s": 0, "t": 0}
            free += rows.get(letter, int(np.prod(shape)))
        return free

    def aic(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """Akaike's information criterion. Lower is better."""
        return -2 * self.score(X, lengths) + 2 * self._free_parameters()

    def bic(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """The Bayesian information criterion. Lower is better."""
        deviance = -2 * self.score(X, lengths)
        return deviance + self._free_parameters() * float(np.log(np.shape(X)[0]))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags("density_estimator", TargetTags(required=False))
