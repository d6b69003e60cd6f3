"""The HMM rows: their models, sequences, peers and targets."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from . import hmm_peers, hmm_trial
from .harness import Array, Inputs, Peer, Row, Work

STATES, SEQUENCES, LENGTH = 20, 240, 200


def distributions(random: np.random.Generator, *shape: int) -> Array:
    odds = 0.1 + random.random(shape)
    return np.asarray(odds / odds.sum(-1, keepdims=True))


def chain(random: np.random.Generator, states: int) -> Inputs:
    start, transitions = distributions(random, states), distributions(random, states, states)
    return {"start": start, "transitions": transitions}


def discrete(states: int, symbols: int, count: float, length: float) -> Inputs:
    random = np.random.default_rng(0)
    return chain(random, states) | {
        "emissions": distributions(random, states, symbols),
        "sequences": random.integers(symbols, size=(round(count), round(length)), dtype=np.uint32),
        "iterations": 3,
    }


def two_state(scale: float, share: float) -> Inputs:
    return discrete(2, 150, 1, 1e6 * scale * share)


def twenty_state(scale: float, share: float) -> Inputs:
    return discrete(STATES, 128, SEQUENCES * scale * share, LENGTH)


def mixture(dimensions: int, scale: float, share: float) -> Inputs:
    random, shape = np.random.default_rng(0), (round(SEQUENCES * scale * share), LENGTH)
    means = random.normal(0, 0.5, (STATES, 4, dimensions))
    model = chain(random, STATES) | {
        "weights": distributions(random, STATES, 4),
        "means": means,
        "variances": random.uniform(0.5, 1.5, means.shape),
    }
    frames = random.choice(means.reshape(-1, dimensions).astype(np.float32), shape)
    frames += random.standard_normal(frames.shape, np.float32)
    return model | {"sequences": frames, "iterations": 1}


def dynamax(task: str, inputs: Inputs) -> Work:
    from . import hmm_jax  # JAX takes seconds to load, so only the rows that need it do.

    return hmm_jax.work(task, inputs)


CONTENDERS = {
    "deeptime": hmm_peers.deeptime,
    "dynamax by hand": dynamax,
    "hmmlearn": hmm_peers.hmmlearn,
}
# The check's relative tolerance, and the share of a path that ties may change.
TOLERANCES = {"em": (1e-3, 0), "forward": (1e-5, 0), "viterbi": (0, 0.01)}


def row(
    name: str,
    title: str,
    inputs: Callable[[float, float], Inputs],
    peers: Sequence[tuple[str, float, float]],
) -> Row:
    """`name` ends in the task. Each peer comes with its target and its largest scale."""
    task = name.rpartition("-")[2]
    relative, outliers = TOLERANCES[task]
    return Row(
        name,
        title,
        inputs,
        [Peer(peer, partial(CONTENDERS[peer], task), *limits) for peer, *limits in peers],
        rust=f"{'mixture' if name.startswith('gmm') else 'discrete'}-{task}",
        python=partial(hmm_peers.package, task),
        relative=relative,
        outliers=outliers,
    )


DEEPTIME, DYNAMAX, HMMLEARN = CONTENDERS

ROWS = [
    Row(
        "ga-hmm",
        "GA-HMM trial",
        hmm_trial.scene,
        [Peer(DYNAMAX, hmm_trial.dynamax, 40, 2), Peer(HMMLEARN, hmm_trial.hmmlearn, 50, 1)],
        rust="genetic",
        relative=0.03,
    ),
    row("two-state-em", "2 states, 3 EM iterations", two_state, [(DEEPTIME, 5, 1)]),
    row("two-state-forward", "2 states, forward", two_state, [(DEEPTIME, 5, 10)]),
    row("two-state-viterbi", "2 states, Viterbi", two_state, [(DEEPTIME, 5, 10)]),
    row(
        "discrete-em",
        "20 states, 3 EM iterations",
        twenty_state,
        [(DYNAMAX, 5, 10), (HMMLEARN, 10, 1)],
    ),
    row("discrete-forward", "20 states, forward", twenty_state, [(DYNAMAX, 4, 10)]),
    row(
        "discrete-viterbi",
        "20 states, Viterbi",
        twenty_state,
        [(DEEPTIME, 8, 10), (DYNAMAX, 8, 10)],
    ),
]
for size in (13, 39):
    frames, title = partial(mixture, size), f"GMM-HMM, {size} dimensions"
    ROWS += [
        row(f"gmm{size}-em", f"{title}, EM", frames, [(DYNAMAX, 4, 10), (HMMLEARN, 50, 0.1)]),
        row(f"gmm{size}-forward", f"{title}, score", frames, [(DYNAMAX, 4, 10)]),
    ]
