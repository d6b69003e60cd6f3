"""The models and sequences of the HMM rows: seeded, or from a folder of recordings.

With recordings, a model is the one that echosift's package has reached after a few iterations.
"""

import functools
import importlib
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from . import hmm_peers
from .harness import Array, Inputs

SEQUENCES, LENGTH = 240, 200
# The recogniser's default chain, as states and jumps.
CIRCULAR = 20, 10
# A fully connected one, of a size that is usual with hmmlearn.
ERGODIC = 5, 4


def distributions(random: np.random.Generator, *shape: int) -> Array:
    odds = 0.1 + random.random(shape)
    return np.asarray(odds / odds.sum(-1, keepdims=True))


def chain(random: np.random.Generator, states: int, jumps: int) -> Inputs:
    ahead = (np.arange(states) - np.arange(states)[:, None]) % states
    odds = (distributions(random, states, states) + np.eye(states)) * (ahead <= jumps)
    return {"start": distributions(random, states), "transitions": odds / odds.sum(1)[:, None]}


@functools.cache
def _recorded(folder: Path) -> tuple[Array, Array]:
    """Magnitudes of samples, and standardised MFCC with two orders of deltas."""
    import echosift

    kinds = {".wav", ".flac", ".ogg"}
    paths = sorted(it for it in folder.rglob("*") if it.suffix.lower() in kinds)
    magnitudes, cepstra = [], []
    for at in np.random.default_rng(0).permutation(len(paths)):
        samples, rate = echosift.read(paths[at])
        samples = samples.reshape(len(samples), -1)[:, 0]
        magnitudes.append(abs(samples - samples.mean())[:200_000])
        cepstra.append(echosift.features.mfcc(samples, rate, deltas=2))
    frames = np.concatenate(cepstra)
    return np.concatenate(magnitudes), (frames - frames.mean(0)) / frames.std(0)


def _pieces(frames: Array, count: int) -> Array:
    """Sequences in a seeded order. Where the recordings have too few, they come round again."""
    whole = frames[: len(frames) // LENGTH * LENGTH].reshape(-1, LENGTH, *frames.shape[1:])
    return np.asarray(whole[np.resize(np.random.default_rng(0).permutation(len(whole)), count)])


@functools.cache
def _words(folder: Path, count: int) -> Array:
    from scipy.cluster.vq import kmeans2, vq

    frames = _recorded(folder)[1][:, :26]
    centres = kmeans2(frames[:: len(frames) // 20_000 + 1], count, minit="++", rng=0)[0]
    return np.asarray(vq(frames, centres)[0], np.uint32)


def _trained(inputs: Inputs, sequences: Array) -> Inputs:
    """The inputs, with the model that five iterations on these sequences give."""
    model = hmm_peers.estimator(importlib.import_module("echosift.hmm"), inputs | {"iterations": 5})
    for name in [it for it in vars(model) if it.endswith("_")]:
        if name not in ("startprob_", "transmat_", "monitor_"):
            delattr(model, name)
    # The recogniser's imagined counts, so that nothing becomes impossible.
    model.transmat_prior = model.startprob_prior = model.weights_prior = 1.1
    model.emissionprob_prior, model.random_state = 1.1, 0
    model.fit(*hmm_peers.stacked(inputs | {"sequences": sequences}))
    inputs = inputs | {"start": model.startprob_, "transitions": model.transmat_}
    if "means" not in inputs:
        name = next(it for it in hmm_peers.TABLES if it in inputs)
        return inputs | {name: getattr(model, hmm_peers.TABLES[name][1])}
    shape = inputs["variances"].shape
    shared = hmm_peers.shared_axes(inputs)
    kept = [1 if axis in shared else length for axis, length in enumerate(shape)]
    variances = np.ravel(getattr(model, "_covars_", model.covars_))
    variances = variances[:: variances.size // np.prod(kept)].reshape(kept)
    # The recogniser's floor, which digital silence needs.
    floor = 0.01 * (np.eye(shape[-1]) if len(shape) == 4 else 1)
    return inputs | {
        "weights": getattr(model, "weights_", inputs["weights"]),
        "means": model.means_.reshape(inputs["means"].shape),
        "variances": np.broadcast_to(variances, shape) + floor,
    }


def two_state(folder: Path | None, scale: float, share: float) -> Inputs:
    random, length = np.random.default_rng(0), round(1e6 * scale * share)
    inputs = chain(random, 2, 1) | {"emissions": distributions(random, 2, 150), "iterations": 3}
    if folder is None:
        return inputs | {"sequences": random.integers(150, size=(1, length), dtype=np.uint32)}
    magnitudes = _recorded(folder)[0]
    levels = np.minimum(150 * magnitudes / np.quantile(magnitudes, 0.999), 149).astype(np.uint32)
    return _trained(inputs, levels[None]) | {"sequences": np.resize(levels, (1, length))}


def _with_sequences(inputs: Inputs, frames: Array, count: int) -> Inputs:
    return _trained(inputs, _pieces(frames, min(count, SEQUENCES))) | {
        "sequences": _pieces(frames, count)
    }


def discrete(folder: Path | None, scale: float, share: float) -> Inputs:
    random, count = np.random.default_rng(0), round(SEQUENCES * scale * share)
    table = distributions(random, CIRCULAR[0], 128)
    inputs = chain(random, *CIRCULAR) | {"emissions": table, "iterations": 3}
    if folder:
        return _with_sequences(inputs, _words(folder, 128), count)
    return inputs | {"sequences": random.integers(128, size=(count, LENGTH), dtype=np.uint32)}


def gaussians(
    shape: tuple[tuple[int, int], int, int],
    covariance: str,
    folder: Path | None,
    scale: float,
    share: float,
) -> Inputs:
    """`shape` is the chain, the Gaussians a state, and the dimensions."""
    random, count = np.random.default_rng(0), round(SEQUENCES * scale * share)
    (states, jumps), components, dimensions = shape
    means = random.normal(0, 0.5, (states, components, dimensions))
    variances = (
        random.uniform(0.5, 1.5, means.shape) if covariance == "diag" else np.ones(means.shape)
    )
    if covariance in ("full", "tied"):
        variances = variances[..., None] * np.eye(dimensions) + 0.1
    inputs = chain(random, states, jumps) | {
        "weights": distributions(random, states, components),
        "means": means,
        "variances": variances,
        "covariance": hmm_peers.COVARIANCES.index(covariance),
        # From the second on, hmmlearn's mixtures follow other variances than the textbook's.
        "iterations": 3 if components == 1 else 1,
    }
    if folder:
        return _with_sequences(inputs, _recorded(folder)[1][:, :dimensions], count)
    frames = random.choice(means.reshape(-1, dimensions).astype(np.float32), (count, LENGTH))
    return inputs | {"sequences": frames + random.standard_normal(frames.shape, np.float32)}


def counts(table: str, folder: Path | None, scale: float, share: float) -> Inputs:
    """How often each of 13 words comes in 20 frames. `table` is "rates" or "shares"."""
    random, count = np.random.default_rng(0), round(SEQUENCES * scale * share)
    shares = distributions(random, ERGODIC[0], 13)
    inputs = chain(random, *ERGODIC) | {"iterations": 3}
    inputs[table] = 20 * shares if table == "rates" else shares
    if folder:
        seen = np.eye(13, dtype=np.float32)[_words(folder, 13)]
        return _with_sequences(inputs, sliding_window_view(seen, 20, 0).sum(-1), count)
    drawn = random.multinomial(20, random.choice(shares, (count, LENGTH)))
    return inputs | {"sequences": drawn.astype(np.float32)}
