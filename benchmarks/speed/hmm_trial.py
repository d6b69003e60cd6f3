"""One trial of the detection paper's GA-HMM: a genetic search, Baum-Welch, then Viterbi.

Each contender draws its own random numbers, so their final log-likelihoods are only close.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from . import hmm_peers
from .harness import Array, Inputs, Work

LEVELS, SAMPLES, GENES, GENERATIONS, MUTATION = 150, 150, 200, 10, 0.01

Models = tuple[Array, Array, Array]


def scene(scale: float, share: float) -> Inputs:
    """30 channels that hear one pulse at 8 dB, each scaled by its own peak and quantised."""
    samples = np.random.default_rng(0).standard_normal((round(30 * scale * share), SAMPLES))
    samples[:, 60:90] += 10 ** (8 / 20) * np.sin(0.7 * np.arange(30))
    samples /= abs(samples).max(1, keepdims=True)
    sequences = np.minimum((samples + 1) / 2 * LEVELS, LEVELS - 1).astype(np.uint32)
    sizes = {"levels": LEVELS, "genes": GENES, "generations": GENERATIONS, "iterations": 500}
    return {"sequences": sequences, **sizes}


def expressed(genes: Array) -> Models:
    """The two-state models that genes of numbers from 0 to 1 stand for."""
    start = np.stack([genes[:, 0], 1 - genes[:, 0]], 1)
    leave = genes[:, 1:3, None] / 2
    table = genes[:, 3:].reshape(-1, 2, LEVELS)
    return start, np.where(np.eye(2), 1 - leave, leave), table / table.sum(2, keepdims=True)


def search(score: Callable[[Models], Any]) -> Models:
    """The best model of the last generation."""
    random = np.random.default_rng(0)
    genes = random.random((GENES, 3 + 2 * LEVELS))
    for generation in range(GENERATIONS):
        if generation:
            first, second = genes[random.integers(GENES // 4, size=(2, GENES))]
            cuts = random.integers(genes.shape[1], size=(GENES, 1))
            genes = np.where(np.arange(genes.shape[1]) < cuts, first, second)
            mutated = random.random(genes.shape) < MUTATION
            genes[mutated] = random.random(mutated.sum())
        genes = genes[np.argsort(-np.asarray(score(expressed(genes))))]
    start, transitions, emissions = expressed(genes[:1])
    return start[0], transitions[0], emissions[0]


def hmmlearn(inputs: Inputs) -> Work:
    module, data = hmm_peers.hmmlearn_module(), hmm_peers.stacked(inputs)

    def model(*parameters: Array) -> Any:
        named = dict(zip(("start", "transitions", "emissions"), parameters, strict=True))
        return hmm_peers.estimator(module, inputs | named)

    def run() -> Any:
        best = search(lambda all: [model(*one).score(*data) for one in zip(*all, strict=True)])
        fitted = model(*best).fit(*data)
        fitted.decode(*data)
        return fitted

    return Work(run, lambda fitted: fitted.score(*data))


def dynamax(inputs: Inputs) -> Work:
    import jax

    from .hmm_jax import Model, compiled, discrete_em, discrete_forward, discrete_viterbi

    symbols = jax.numpy.asarray(inputs["sequences"])

    def total(model: Model, symbols: Any) -> Any:
        return discrete_forward(model, symbols).sum()

    def finish(start: Model, symbols: Any) -> tuple[Model, Any]:
        model = discrete_em(inputs["iterations"], start, symbols)
        return model, discrete_viterbi(model, symbols)

    population = expressed(np.ones((GENES, 3 + 2 * LEVELS)))
    score = compiled(jax.vmap(total, (0, None)), population, symbols)
    refine = compiled(finish, tuple(part[0] for part in population), symbols)

    def run() -> Any:
        return refine(search(lambda models: score(models, symbols)), symbols)[0]

    def check(model: Model) -> Any:
        named = zip(("start", "transitions", "emissions"), model, strict=True)
        exact = {name: np.asarray(part, float) for name, part in named}
        return hmm_peers.hmmlearn("forward", inputs | exact).run()

    return Work(run, check)
