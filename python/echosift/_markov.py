"""The base of every estimator in ``echosift.hmm``: hmmlearn's methods and hooks, on the engine."""

from __future__ import annotations

import inspect
import logging
import operator
import os
import string
from collections.abc import Iterator
from typing import Any, ClassVar, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arguments import keywords, unmasked
from ._estimator import Estimator
from ._markov_arguments import (
    CHOICES,
    Floats,
    Seed,
    States,
    checked_lengths,
    choose,
    draw_seed,
    prior,
)
from ._monitor import ConvergenceMonitor

Array: TypeAlias = NDArray[Any]
Sequences: TypeAlias = tuple[Array, list[int], int | None]
Statistics: TypeAlias = dict[str, Any]
Self = TypeVar("Self", bound="BaseHMM")

_log = logging.getLogger("echosift.hmm")

# The letters of `params` that each of the engine's switches stands for.
_UPDATES = {"start": "s", "transitions": "t", "weights": "ew", "means": "ml", "variances": "c"}
# Steps of hmmlearn that are no documented hooks, and that the engine does in its own way.
_NOT_HOOKS = (
    *("_score", "_score_log", "_score_scaling", "_fit_log", "_fit_scaling"),
    *("_decode_viterbi", "_decode_map", "_compute_posteriors_log", "_compute_posteriors_scaling"),
    *("_accumulate_sufficient_statistics_log", "_accumulate_sufficient_statistics_scaling"),
    *("_estep_begin", "_compute_lower_bound", "_compute_log_weighted_gaussian_densities"),
)
# A method that was written anywhere else is a user's.
_PACKAGE = os.path.join(os.path.dirname((lambda: None).__code__.co_filename), "")


def _each_sequence(X: Array, lengths: States) -> Iterator[Array]:
    return (part for part in np.split(X, np.cumsum(lengths[:-1])) if len(part))


def _below_peaks(logs: Floats) -> tuple[NDArray[np.float32], Floats]:
    """Each row less its largest value, so that float32 keeps the differences; and those values."""
    peaks = np.ascontiguousarray(logs.T).max(0)
    peaks[~np.isfinite(peaks)] = 0
    with np.errstate(over="ignore", under="ignore"):
        return (logs - peaks[:, None]).astype(np.float32, order="C"), peaks


def _scaled(logs: Floats, forward: Floats, backward: Floats) -> tuple[Floats, Floats, Floats]:
    """The lattices of Rabiner's scaling, from their logarithms."""
    so_far = np.logaddexp.reduce(forward, 1, keepdims=True)
    to_come = so_far[-1] - np.vstack([0, so_far[:-1]])
    with np.errstate(over="ignore", under="ignore"):
        return np.exp(logs), np.exp(forward - so_far), np.exp(backward - to_come)


class BaseHMM(Estimator):
    """A hidden Markov model with an emission of your own. It has hmmlearn's hooks.

    To score and decode, override ``_compute_log_likelihood`` or ``_compute_likelihood``. To train
    the emission too, extend ``_init``, ``_initialize_sufficient_statistics``,
    ``_accumulate_sufficient_statistics`` and ``_do_mstep``.

    >>> class Exponential(BaseHMM):
    ...     def _compute_log_likelihood(self, X):
    ...         return np.log(self.rates_) - X * self.rates_
    >>> model = Exponential(2)
    >>> model.startprob_, model.transmat_ = [0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]]
    >>> model.rates_ = np.array([10, 0.5])
    >>> model.predict([[0.1], [0.05], [0.1], [3], [0.2], [4]])
    array([0, 0, 0, 1, 1, 1])
    """

    _ATTRIBUTES: ClassVar[dict[str, str]] = {"s": "startprob_", "t": "transmat_"}
    """The attribute that each letter of ``params`` stands for."""

    n_components: int
    n_features: Any
    n_iter: int
    tol: float
    verbose: bool
    algorithm: str
    params: str
    init_params: str
    implementation: str
    random_state: Seed
    startprob_prior: ArrayLike
    transmat_prior: ArrayLike
    topology: str
    jumps: int | None
    threads: int | None
    startprob_: Any
    transmat_: Any
    # The model's own whole-number seed, and how many samples have been drawn with it.
    _samples_drawn: tuple[int | None, int] = None, 0

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        algorithm: str = "viterbi",
        random_state: Seed = None,
        n_iter: int = 10,
        tol: float = 0.01,
        verbose: bool = False,
        params: str = string.ascii_letters,
        init_params: str = string.ascii_letters,
        implementation: str = "log",
        *,
        topology: str = "ergodic",
        jumps: int | None = None,
        threads: int | None = None,
    ) -> None:
        self._set_up(locals())

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for name in filter(lambda name: hasattr(cls, name), _NOT_HOOKS):
            raise TypeError(f"{cls.__name__}.{name} would never be called: it is not a hook")
        cls._read_defaults()

    @classmethod
    def _read_defaults(cls) -> None:
        arguments = list(inspect.signature(cls.__init__).parameters.values())[1:]
        named = {it.name: it.default for it in arguments if not str(it).startswith("*")}
        passes_on = any(it.kind is it.VAR_KEYWORD for it in arguments)
        cls._defaults = cls._defaults | named if passes_on else named

    def _set_up(self, arguments: dict[str, Any]) -> None:
        vars(self).update({name: value for name, value in arguments.items() if name != "self"})
        self.monitor_ = ConvergenceMonitor(self.tol, self.n_iter, self.verbose)
        self._check_choices()

    def _check_choices(self) -> None:
        for name in CHOICES.keys() & vars(self):
            choose(name, vars(self)[name])

    def _overrides(self, *hooks: str) -> bool:
        """Whether the user has replaced any of these methods, in a subclass or on this object."""
        codes = (getattr(getattr(self, hook), "__code__", None) for hook in hooks)
        return not all(code and code.co_filename.startswith(_PACKAGE) for code in codes)

    # hmmlearn's hooks.

    def _init(self, X: Array, lengths: ArrayLike | None = None) -> None:
        """Set the parameters that ``init_params`` names, and those that have no value."""
        X = self._observations(X)
        self._check_and_set_n_features(X)
        wanted = [it for it, name in self._ATTRIBUTES.items() if self._needs_init(it, name)]
        self._start_parameters(X, checked_lengths(lengths, len(X)), "".join(wanted))
        try:
            scalars = self._get_n_fit_scalars_per_param() or {}
        except NotImplementedError:
            return
        if X.size < (free := sum(scalars.get(letter, 0) for letter in self.params)):
            _log.warning("%d values give %d parameters a degenerate solution", X.size, free)

    def _needs_init(self, code: str, name: str) -> bool:
        """Whether ``_init`` should set the attribute ``name``, whose letter is ``code``."""
        if code in self.init_params and hasattr(self, name):
            _log.warning("%s will be overwritten, as init_params has %r", name.lstrip("_"), code)
        return code in self.init_params or not hasattr(self, name)

    def _check_and_set_n_features(self, X: Array) -> None:
        self.n_features = X.shape[1]

    def _check(self) -> None:
        """Raise a ValueError unless the parameters describe a model. Lists become arrays."""
        self._engine_model(None)
        for name in self._ATTRIBUTES.values():
            if not isinstance(getattr(self, name), np.ndarray):
                setattr(self, name, np.asarray(getattr(self, name), float))

    def _compute_log_likelihood(self, X: Array) -> Floats:
        """``ln p(sample | state)`` for one sequence, in the shape (n_samples, n_components)."""
        if not self._overrides("_compute_likelihood"):
            raise NotImplementedError("override _compute_log_likelihood or _compute_likelihood")
        with np.errstate(divide="ignore"):
            return np.log(self._compute_likelihood(X))

    def _compute_likelihood(self, X: Array) -> Floats:
        """The same without the logarithm."""
        with np.errstate(under="ignore"):
            return np.exp(self._compute_log_likelihood(X))

    def _generate_sample_from_state(self, state: int, random_state: Any) -> ArrayLike:
        """One sample of ``state``, drawn with a `numpy.random.RandomState`."""
        return ()

    def _initialize_sufficient_statistics(self) -> Statistics:
        """The sums of the E-step, at zero."""
        count = self.n_components
        return {"nobs": 0, "start": np.zeros(count), "trans": np.zeros((count, count))}

    def _accumulate_sufficient_statistics(
        self,
        stats: Statistics,
        X: Array,
        lattice: Floats,
        posteriors: Floats,
        fwdlattice: Floats,
        bwdlattice: Floats,
    ) -> None:
        """Add one sequence to the sums. The lattices are logarithms if ``implementation`` is."""
        stats["nobs"] += 1
        stats["start"] += posteriors[0]
        stats["trans"] += stats["sequence_trans"]

    def _do_estep(self, X: Array, lengths: ArrayLike | None) -> tuple[Statistics, float]:
        """The sums over all the sequences, and their log-likelihood."""
        stats, total, chain = self._initialize_sufficient_statistics(), 0.0, self._engine_chain()
        for part in _each_sequence(X, checked_lengths(lengths, len(X))):
            logs = self._log_likelihoods(part)
            rows, peaks = _below_peaks(logs)
            score, *flat = chain.smooth(self._engine_data(rows, np.array([len(rows)])))
            stats["sequence_trans"], posteriors, forward, backward = (
                it.reshape(-1, self.n_components) for it in flat
            )
            taken = np.cumsum(peaks)[:, None]
            lattices = logs, forward + taken, backward + (taken[-1] - taken)
            scaling = self.implementation == "scaling"
            logs, forward, backward = _scaled(*lattices) if scaling else lattices
            self._accumulate_sufficient_statistics(stats, part, logs, posteriors, forward, backward)
            total += score + float(taken[-1, 0])
        return stats, total

    def _do_mstep(self, stats: Statistics) -> None:
        """Estimate the parameters that ``params`` names from the sums."""
        sums = [stats["start"], stats["trans"], *self._emission_sums(stats)]
        flat = [np.asarray(it, float).ravel() for it in sums]
        model = self._engine_model(None).maximise(flat, self._engine_training(None))
        self._store_parameters(self._from_engine(model.parameters(), None), self.params)

    def _get_n_fit_scalars_per_param(self) -> dict[str, int]:
        """How many free parameters each letter stands for. `aic` and `bic` need it."""
        raise NotImplementedError("override _get_n_fit_scalars_per_param")

    # What the built-in emissions replace. An origin is what continuous frames and means are
    # measured from on their way to the engine.

    def _observations(self, X: ArrayLike) -> Array:
        array = unmasked(X)
        if array.ndim != 2 or array.size == 0:
            raise ValueError(f"X must have the shape (n_samples, n_features), not {array.shape}")
        if array.dtype.kind == "c":
            raise ValueError("X must be real")
        return array if array.dtype.kind in "biuf" else array.astype(float)

    def _parameter_shape(self, letter: str) -> tuple[int, ...]:
        return (self.n_components,) * (1 if letter == "s" else 2)

    def _to_engine(self, origin: Any) -> tuple[str, list[Floats]]:
        """The engine's name for the emission, and its arrays."""
        return "supplied", []

    def _from_engine(self, arrays: list[Floats], origin: Any) -> dict[str, Floats]:
        return dict(zip(self._ATTRIBUTES, arrays, strict=True))

    def _emission_training(self, origin: Any) -> dict[str, Any]:
        """The emission's part of the engine's training options."""
        return {"priors": {}}

    def _emission_sums(self, stats: Statistics) -> list[ArrayLike]:
        """hmmlearn's statistics as the engine's frames, sums and squares."""
        return [(), (), ()]

    def _start_parameters(self, X: Array, lengths: States, letters: str) -> None:
        if letters:
            data: Sequences = np.zeros(0, np.float32), [], None
            shape, seed = (self.n_components, 0, 0), draw_seed(self.random_state)
            model = _native.Markov.start(data, "supplied", shape, self._engine_topology(), seed)
            self._store_parameters(self._from_engine(model.parameters(), None), letters)

    def _engine_inputs(self, X: Array, lengths: States) -> tuple[_native.Markov, Sequences, float]:
        """A model, its sequences, and what to add to their log-likelihood."""
        self._check()
        logs = np.concatenate([self._log_likelihoods(it) for it in _each_sequence(X, lengths)])
        rows, peaks = _below_peaks(logs)
        return self._engine_chain(), self._engine_data(rows, lengths), float(peaks.sum())

    def _baum_welch(self, X: Array, lengths: States) -> None:
        self._check()
        for _ in range(self.n_iter):
            stats, log_likelihood = self._do_estep(X, lengths)
            self._do_mstep(stats)
            if self._report(log_likelihood):
                break

    def _draw(self, count: int, first: int | None, seed: tuple[int, int]) -> tuple[Array, States]:
        self._check()
        states = self._engine_chain().sample(count, first, seed, 0)[1]
        random = np.random.RandomState(np.random.MT19937(seed))
        samples = [self._generate_sample_from_state(it, random_state=random) for it in states]
        return np.atleast_2d(np.array(samples)), states

    # Between the attributes and the engine.

    def _log_likelihoods(self, X: Array) -> Floats:
        """By whichever of the two hooks the user has written."""
        if self._overrides("_compute_log_likelihood"):
            logs = np.asarray(self._compute_log_likelihood(X), float)
        elif self._overrides("_compute_likelihood"):
            logs = np.asarray(BaseHMM._compute_log_likelihood(self, X), float)
        else:
            logs = self._compute_log_likelihood(X)
        if logs.shape != (shape := (len(X), self.n_components)):
            raise ValueError(f"the likelihoods must have the shape {shape}, not {logs.shape}")
        return logs

    def _parameter(self, letter: str) -> Floats:
        name = self._ATTRIBUTES[letter]
        array, shape = np.asarray(self._fitted(name), float), self._parameter_shape(letter)
        if array.shape != shape:
            raise ValueError(f"{name.lstrip('_')} must have shape {shape}, not {array.shape}")
        return array

    def _store_parameters(self, values: dict[str, Floats], letters: str) -> None:
        for letter, name in self._ATTRIBUTES.items():
            if letter in letters:
                setattr(self, name, values[letter].reshape(self._parameter_shape(letter)))

    def _engine_model(self, origin: Any) -> _native.Markov:
        self._fitted("startprob_")
        self._check_choices()
        return self._engine_with(*self._to_engine(origin))

    def _engine_chain(self) -> _native.Markov:
        """The model whose observations are log-likelihoods."""
        return self._engine_with("supplied", [])

    def _engine_with(self, kind: str, emission: list[Floats]) -> _native.Markov:
        """The engine's model, which is kept for as long as the attributes hold the same values."""
        arrays = [it.ravel() for it in (self._parameter("s"), self._parameter("t"), *emission)]
        key = [array.tobytes() for array in arrays]
        kept: dict[str, tuple[list[bytes], _native.Markov]] = vars(self).setdefault("_kept", {})
        found = kept.get(kind)
        if found is None or found[0] != key:
            found = kept[kind] = key, _native.Markov(kind, arrays)
        return found[1]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_kept"}

    def _engine_data(self, rows: Array, lengths: States) -> Sequences:
        return rows.ravel(), (lengths * rows.shape[1]).tolist(), self.threads

    def _engine_topology(self) -> str:
        if self.topology != "ergodic":
            jumps = 1 if self.jumps is None else operator.index(self.jumps)
            if jumps < 1:
                raise ValueError(f"jumps must be at least 1, not {jumps}")
            return keywords({self.topology: {"jumps": jumps}})
        if self.jumps is not None:
            raise ValueError("jumps needs the topology 'left-right' or 'circular'")
        return '"ergodic"'

    def _allowed_steps(self) -> NDArray[np.bool_]:
        """What the topology allows: a row for the start, then one for each state."""
        allowed = _native.Markov.allowed(self.n_components, self._engine_topology())
        return allowed.reshape(-1, self.n_components)

    def _engine_training(self, origin: Any) -> str:
        training, count = self._emission_training(origin), self.n_components
        training["iterations"] = self.n_iter
        training["priors"] |= {
            "start": prior("startprob_prior", self.startprob_prior, (count,), -1),
            "transitions": prior("transmat_prior", self.transmat_prior, (count, count), -1),
        }
        learnt = self._ATTRIBUTES.keys() & self.params
        training["update"] = {name: not learnt.isdisjoint(it) for name, it in _UPDATES.items()}
        return keywords(training)

    def _report(self, log_likelihood: float) -> bool:
        """Whether training is done, after one more iteration."""
        self.monitor_.report(log_likelihood)
        return self.monitor_.converged

    def _prepared(
        self, X: ArrayLike, lengths: ArrayLike | None
    ) -> tuple[_native.Markov, Sequences, float]:
        self._fitted("startprob_")
        X = self._observations(X)
        return self._engine_inputs(X, checked_lengths(lengths, len(X)))

    # What users call.

    def fit(self: Self, X: ArrayLike, lengths: ArrayLike | None = None) -> Self:
        """Set the parameters named by ``init_params``, then train those named by ``params``.

        ``X`` holds the sequences one after another, a row a sample, and ``lengths`` their lengths.
        """
        self._check_choices()
        for name, least in (("n_components", 1), ("n_mix", 1), ("n_iter", 0)):
            if operator.index(getattr(self, name, least)) < least:
                raise ValueError(f"{name} must be at least {least}, not {getattr(self, name)}")
        X = self._observations(X)
        counts = checked_lengths(lengths, len(X))
        self._init(X, counts)
        if self._engine_topology() != '"ergodic"':
            chain = np.vstack([self._parameter("s"), self._parameter("t")])
            if chain[~self._allowed_steps()].any():
                raise ValueError(f"startprob_ or transmat_ does not fit a {self.topology} topology")
        if type(self.monitor_) is ConvergenceMonitor:
            self.monitor_ = ConvergenceMonitor(self.tol, self.n_iter, self.verbose)
        self.monitor_._reset()
        self._baum_welch(X, counts)
        return self

    def score(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """The log-likelihood of all the sequences."""
        model, data, taken = self._prepared(X, lengths)
        return model.score(data) + taken

    def score_samples(self, X: ArrayLike, lengths: ArrayLike | None = None) -> tuple[float, Floats]:
        """The log-likelihood, and each state's posterior probability at each sample."""
        model, data, taken = self._prepared(X, lengths)
        log_likelihood, posteriors = model.posteriors(data)
        return log_likelihood + taken, posteriors.reshape(-1, self.n_components)

    def decode(
        self, X: ArrayLike, lengths: ArrayLike | None = None, algorithm: str | None = None
    ) -> tuple[float, States]:
        """The most probable path with its log-probability, for ``"viterbi"``.

        ``"map"`` gives each sample's most probable state and, as in hmmlearn, the sum of their
        probabilities.
        """
        algorithm = algorithm or self.algorithm
        choose("algorithm", algorithm)
        if algorithm == "map":
            posteriors = self.predict_proba(X, lengths)
            return float(posteriors.max(1).sum()), posteriors.argmax(1)
        model, data, taken = self._prepared(X, lengths)
        log_probability, path = model.decode(data)
        return log_probability + taken, path

    def predict(self, X: ArrayLike, lengths: ArrayLike | None = None) -> States:
        """The state of each sample, by ``algorithm``."""
        return self.decode(X, lengths)[1]

    def predict_proba(self, X: ArrayLike, lengths: ArrayLike | None = None) -> Floats:
        """Each state's posterior probability at each sample."""
        return self.score_samples(X, lengths)[1]

    def sample(
        self, n_samples: int = 1, random_state: Seed = None, currstate: int | None = None
    ) -> tuple[Array, States]:
        """Draw a sequence, from state ``currstate`` if given: the samples and their states.

        Each call draws a new one, unless it is given the same ``random_state`` again. Models with
        the same seed draw the same series of sequences.
        """
        self._fitted("startprob_")
        if currstate is not None and not 0 <= currstate < self.n_components:
            raise ValueError(f"there is no state {currstate}")
        if not 0 < n_samples < 2**31:
            raise ValueError(f"n_samples must be from 1 to {2**31 - 1}, not {n_samples}")
        if random_state is not None:
            return self._draw(n_samples, currstate, (draw_seed(random_state), 0))
        seed, (last, count) = draw_seed(self.random_state), self._samples_drawn
        count = count if seed == last else 0
        self._samples_drawn = seed, count + 1
        return self._draw(n_samples, currstate, (seed, count))

    def get_stationary_distribution(self) -> Floats:
        """The share of its time that the chain spends in each state, in the long run."""
        count = self.n_components
        balance = np.vstack([self._parameter("t").T - np.eye(count), np.ones(count)])
        shares: Floats = np.linalg.lstsq(balance, np.eye(count + 1)[-1], rcond=None)[0].clip(0)
        return shares / float(shares.sum())

    def aic(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """Akaike's information criterion. Lower is better."""
        return -2 * self.score(X, lengths) + 2 * sum(self._get_n_fit_scalars_per_param().values())

    def bic(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """The Bayesian information criterion. Lower is better."""
        deviance, scalars = -2 * self.score(X, lengths), self._get_n_fit_scalars_per_param()
        return deviance + sum(scalars.values()) * float(np.log(np.shape(X)[0]))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "startprob_")

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags("density_estimator", TargetTags(required=False))


BaseHMM._read_defaults()
