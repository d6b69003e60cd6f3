"""When the training of an HMM is done."""

from __future__ import annotations

import sys
from collections import deque

import numpy as np


class ConvergenceMonitor:
    """Records each iteration's log-likelihood in ``history``, and says when training is done."""

    _template = "{iter:10d} {log_prob:16.8f} {delta:+16.8f}"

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
            line = self._template.format(iter=self.iter, log_prob=log_prob, delta=gain)
            print(line, file=sys.stderr)
        self.history.append(log_prob)

    @property
    def converged(self) -> bool:
        """Whether the last iteration gained less than ``tol``, or was number ``n_iter``."""
        stalled = len(self.history) > 1 and self.history[-1] - self.history[-2] < self.tol
        return stalled or self.iter == self.n_iter
