"""Hidden Markov models under hmmlearn's names: a script changes only its import.

>>> import numpy as np
>>> from echosift.hmm import GaussianHMM
>>> X = np.r_[np.zeros(50), np.full(30, 5.0), np.zeros(50)][:, None]
>>> X += np.random.default_rng(0).normal(0, 0.5, X.shape)
>>> model = GaussianHMM(2, random_state=0).fit(X)
>>> np.flatnonzero(np.diff(model.predict(X))) + 1
array([50, 80])

Beyond hmmlearn's arguments, the classes take these:

topology
    ``"ergodic"``, ``"left-right"`` or ``"circular"``.
jumps
    How many states ahead a step may land, for the last two. The default is 1.
genetic
    ``True`` to start training from a genetic search, or a dict of its settings: ``genes``,
    ``generations``, ``mutation``, ``crossover``, ``elite`` and ``min_stay``. Only for
    `CategoricalHMM`, `GaussianHMM` and `GMMHMM`.
threads
    How many to use. ``None`` is one a core. The results are the same.
"""

from .._markov import BaseHMM
from .._monitor import ConvergenceMonitor
from ._counts import CategoricalHMM, MultinomialHMM, PoissonHMM
from ._gaussian import GMMHMM, GaussianHMM

__all__ = [
    "GMMHMM",
    "BaseHMM",
    "CategoricalHMM",
    "ConvergenceMonitor",
    "GaussianHMM",
    "MultinomialHMM",
    "PoissonHMM",
]
