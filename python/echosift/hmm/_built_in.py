"""What the five estimators share whose emissions the engine has.

Their work stays in the engine from start to end, except where a user has overridden a hook.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import _native
from .._arguments import keywords
from .._markov import Array, BaseHMM, Sequences, Statistics
from .._markov_arguments import Floats, States, draw_seed

Search: TypeAlias = "bool | Mapping[str, float]"

_LIKELIHOOD_HOOKS = "_compute_log_likelihood", "_compute_likelihood"
_TRAINING_HOOKS = (
    *_LIKELIHOOD_HOOKS,
    *("_initialize_sufficient_statistics", "_accumulate_sufficient_statistics"),
    *("_do_estep", "_do_mstep"),
)
# Scripts often give one class the letters of another, and hmmlearn passes over those.
_LETTERS = "stemcwl"


class BuiltInHMM(BaseHMM):
    genetic: Search = False

    # Each emission supplies these, and those of the base class that it needs.

    def _engine_origin(self) -> Any:
        return None

    def _engine_rows(self, X: Array, origin: Any) -> Array:
        """Observations as the engine reads them."""
        raise NotImplementedError

    def _engine_start(self, X: Array, lengths: States, seed: int) -> dict[str, Floats]:
        """A starting value for each letter."""
        raise NotImplementedError

    def _emission_scalars(self) -> dict[str, int]:
        raise NotImplementedError

    def _sequence_sums(self, X: Array, posteriors: Floats) -> Statistics:
        """What one sequence adds to hmmlearn's statistics, for a user's hooks to work with."""
        raise NotImplementedError

    def _engine_sample(
        self, count: int, first: int | None, seed: tuple[int, int]
    ) -> tuple[Array, States]:
        raise NotImplementedError

    def _engine_frames(self, X: Array, lengths: States) -> tuple[Sequences, Any]:
        """The sequences, and their origin."""
        origin = None if X.dtype == np.float32 else self._engine_origin()
        return self._engine_data(self._engine_rows(X, origin), lengths), origin

    def _check_columns(self, X: Array, letter: str) -> None:
        columns, name = self._parameter_shape(letter)[-1], self._ATTRIBUTES[letter]
        if X.shape[1] != columns:
            raise ValueError(f"X has {X.shape[1]} features, and {name} has {columns}")

    def _columns_of(self, name: str) -> int:
        """The number of features, which is that of an attribute's columns once it has a value."""
        self.n_features = np.atleast_1d(self._fitted(name)).shape[-1]
        return int(self.n_features)

    def _start_parameters(self, X: Array, lengths: States, letters: str) -> None:
        if not self._overrides("_init", *_TRAINING_HOOKS):
            for name in ("params", "init_params"):
                if not set(getattr(self, name)) <= set(_LETTERS):
                    raise ValueError(f"{name} has letters beyond {''.join(self._ATTRIBUTES)!r}")
        if not (letters or self.genetic):
            return
        seed = draw_seed(self.random_state)
        for letter, value in self._engine_start(X, lengths, seed).items():
            if letter in letters:
                setattr(self, self._ATTRIBUTES[letter], value)
        if self.genetic:
            searched = "".join(it for it in "stem" if it in self._ATTRIBUTES)
            if not set(searched) <= set(letters):
                raise ValueError(f"the genetic start sets {searched!r}, so init_params must too")
            if self._overrides(*_LIKELIHOOD_HOOKS):
                raise ValueError("the genetic start cannot use a likelihood of your own")
            settings = keywords(self.genetic if isinstance(self.genetic, Mapping) else {})
            data, origin = self._engine_frames(X, lengths)
            best = self._engine_model(origin).search(data, self._engine_topology(), settings, seed)
            self._store_parameters(self._from_engine(best.parameters(), origin), searched)

    def _first_model(
        self, rows: Array, lengths: States, kind: str, width: int, seed: int
    ) -> list[Floats]:
        """The start, transitions and emission that the engine starts from.

        ``width`` is the number of symbols, or of Gaussians a state.
        """
        data, count = self._engine_data(rows, lengths), self.n_components
        shape = count, width, rows.shape[1]
        model = _native.Markov.start(data, kind, shape, self._engine_topology(), seed)
        start, transitions, *emission = model.parameters()
        return [start, transitions.reshape(count, count), *emission]

    def _engine_inputs(self, X: Array, lengths: States) -> tuple[_native.Markov, Sequences, float]:
        if self._overrides(*_LIKELIHOOD_HOOKS):
            return super()._engine_inputs(X, lengths)
        self._users_check()
        data, origin = self._engine_frames(X, lengths)
        return self._engine_model(origin), data, 0.0

    def _baum_welch(self, X: Array, lengths: States) -> None:
        # A property may constrain a parameter each time that it is set.
        kind = type(self)
        guarded = any(
            isinstance(getattr(kind, it, 0), property) for it in self._ATTRIBUTES.values()
        )
        if guarded or self._overrides(*_TRAINING_HOOKS):
            return super()._baum_welch(X, lengths)
        self._users_check()
        data, origin = self._engine_frames(X, lengths)
        fitted = self._engine_model(origin).fit(data, self._engine_training(origin), self._report)
        self._store_parameters(self._from_engine(fitted.parameters(), origin), self.params)

    def _draw(self, count: int, first: int | None, seed: tuple[int, int]) -> tuple[Array, States]:
        if self._overrides("_generate_sample_from_state"):
            return super()._draw(count, first, seed)
        self._users_check()
        return self._engine_sample(count, first, seed)

    def _users_check(self) -> None:
        """The built-in checks are made anyway, as the engine's model is."""
        if self._overrides("_check"):
            self._check()

    def _compute_log_likelihood(self, X: Array) -> Floats:
        X = self._observations(X)
        data, origin = self._engine_frames(X, np.array([len(X)]))
        return self._engine_model(origin).log_likelihoods(data).reshape(len(X), -1)

    def _generate_sample_from_state(self, state: int, random_state: Any = None) -> ArrayLike:
        sample: Array = self._engine_sample(1, state, (draw_seed(random_state), 0))[0][0]
        return sample

    def _accumulate_sufficient_statistics(
        self,
        stats: Statistics,
        X: Array,
        lattice: Floats,
        posteriors: Floats,
        fwdlattice: Floats,
        bwdlattice: Floats,
    ) -> None:
        super()._accumulate_sufficient_statistics(
            stats, X, lattice, posteriors, fwdlattice, bwdlattice
        )
        for name, sums in self._sequence_sums(X, posteriors).items():
            stats[name] += sums

    def _get_n_fit_scalars_per_param(self) -> dict[str, int]:
        free = self._allowed_steps().sum(1) - 1
        return {"s": int(free[0]), "t": int(free[1:].sum())} | self._emission_scalars()
