"""dynamax's recursions with tuned JAX around them, which is faster than its own model classes.

A model is (start, transitions, emission). All functions are compiled before they are timed.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from dynamax.hidden_markov_model import hmm_filter, hmm_posterior_mode, hmm_smoother

from . import hmm_peers
from .harness import Inputs, Work, spread

Tensor = Any
Model = tuple[Tensor, Tensor, Any]


def compiled(function: Callable[..., Any], *like: Any) -> Callable[..., Any]:
    """The function, compiled for arguments like these, and waiting for its result."""
    program = jax.jit(function).lower(*like).compile()
    wait: Callable[[Any], Any] = jax.block_until_ready
    return lambda *arguments: wait(program(*arguments))


def normalised(counts: Tensor) -> Tensor:
    return counts / counts.sum(-1, keepdims=True)


def over_sequences(recursion: Callable[..., Any], model: Model, densities: Tensor) -> Any:
    return jax.vmap(partial(recursion, model[0], model[1]))(densities)


def chain_update(posterior: Any) -> tuple[Tensor, Tensor]:
    return posterior.initial_probs.mean(0), normalised(posterior.trans_probs.sum(0))


def looked_up(model: Model, symbols: Tensor) -> Tensor:
    return jnp.log(model[2].T)[symbols]


def discrete_forward(model: Model, symbols: Tensor) -> Tensor:
    return over_sequences(hmm_filter, model, looked_up(model, symbols)).marginal_loglik


def discrete_viterbi(model: Model, symbols: Tensor) -> Tensor:
    return over_sequences(hmm_posterior_mode, model, looked_up(model, symbols))


def discrete_em(iterations: int, start: Model, symbols: Tensor) -> Any:
    def step(_: int, model: Model) -> Model:
        posterior = over_sequences(hmm_smoother, model, looked_up(model, symbols))
        shares = posterior.smoothed_probs.reshape(symbols.size, -1)
        counts = jnp.zeros_like(model[2].T).at[symbols.ravel()].add(shares)
        return *chain_update(posterior), normalised(counts.T)

    return jax.lax.fori_loop(0, iterations, step, start)


def component_densities(model: Model, frames: Tensor) -> tuple[Tensor, Tensor]:
    """Each frame with its products, and from one matrix product its weighted log-densities."""
    weights, means, variances = model[2]
    if variances.ndim == means.ndim:
        products, linear, quadratic = frames**2, means / variances, -0.5 / variances
        spread = jnp.log(2 * np.pi * variances).sum(-1)
    else:
        i, j = np.triu_indices(means.shape[-1])
        inverses, products = jnp.linalg.inv(variances), frames[..., i] * frames[..., j]
        linear = jnp.einsum("...ij,...j", inverses, means)
        quadratic = inverses[..., i, j] * np.where(i == j, -0.5, -1)
        spread = jnp.linalg.slogdet(2 * np.pi * variances)[1]
    powers = jnp.concatenate([frames, products], -1)
    slopes = jnp.concatenate([linear, quadratic], -1).reshape(weights.size, -1)
    offsets = jnp.log(weights) - ((means * linear).sum(-1) + spread) / 2
    return powers, (powers @ slopes.T + offsets.ravel()).reshape(frames.shape[:2] + weights.shape)


def mixture_forward(model: Model, frames: Tensor) -> Tensor:
    densities = jax.nn.logsumexp(component_densities(model, frames)[1], -1)
    return over_sequences(hmm_filter, model, densities).marginal_loglik


def mixture_step(shared: tuple[int, ...], model: Model, frames: Tensor) -> Model:
    powers, components = component_densities(model, frames)
    densities = jax.nn.logsumexp(components, -1)
    posterior = over_sequences(hmm_smoother, model, densities)
    shares = posterior.smoothed_probs[..., None] * jnp.exp(components - densities[..., None])
    (weights, old_means, old), size = model[2], frames.shape[-1]
    shares = shares.reshape(-1, weights.size)
    counts = shares.sum(0).reshape(weights.shape)
    sums = (shares.T @ powers.reshape(len(shares), -1)).reshape(*weights.shape, -1)
    means, squares = jnp.split(sums / counts[..., None], [size], -1)
    if old.ndim == old_means.ndim:
        variances = squares - means**2
    else:
        (i, j), places = np.triu_indices(size), np.zeros((size, size), int)
        places[i, j] = places[j, i] = np.arange(len(i))
        variances = squares[..., places] - means[..., None] * means[..., None, :]
    if shared:
        each = jnp.broadcast_to(counts.reshape(*counts.shape, *[1] * (old.ndim - 2)), old.shape)
        pooled = (variances * each).sum(shared, keepdims=True) / each.sum(shared, keepdims=True)
        variances = jnp.broadcast_to(pooled, old.shape)
    return *chain_update(posterior), (normalised(counts), means, variances)


def counts_step(poisson: bool, model: Model, frames: Tensor) -> Model:
    """It leaves out the factorials, which change no parameter."""
    densities = frames @ jnp.log(model[2].T + 1e-12) - model[2].sum(1)
    posterior = over_sequences(hmm_smoother, model, densities)
    sums = jnp.einsum("nts,ntd->sd", posterior.smoothed_probs, frames)
    table = sums / posterior.smoothed_probs.sum((0, 1))[:, None] if poisson else normalised(sums)
    return *chain_update(posterior), table


def repeated(step: Callable[..., Model], iterations: int, start: Model, frames: Tensor) -> Any:
    return jax.lax.fori_loop(0, iterations, lambda _, model: step(model, frames), start)


def work(task: str, inputs: Inputs) -> Work:
    functions: dict[str, Callable[..., Any]]
    if "emissions" in inputs:
        emission = inputs["emissions"]
        em = partial(discrete_em, inputs["iterations"])
        functions = {"em": em, "forward": discrete_forward, "viterbi": discrete_viterbi}
    elif "means" in inputs:
        emission = inputs["weights"], inputs["means"], inputs["variances"]
        step = partial(mixture_step, hmm_peers.shared_axes(inputs))
        functions = {
            "em": partial(repeated, step, inputs["iterations"]),
            "forward": mixture_forward,
        }
    else:
        emission, step = (
            inputs.get("rates", inputs.get("shares")),
            partial(counts_step, "rates" in inputs),
        )
        functions = {"em": partial(repeated, step, inputs["iterations"])}
    checks: dict[str, Callable[[Any], Any]] = {
        "em": lambda model: model[1],
        "forward": lambda scores: np.asarray(scores, float).sum(),
        "viterbi": lambda paths: spread(np.asarray(paths)),
    }
    arguments = (inputs["start"], inputs["transitions"], emission), inputs["sequences"]
    arguments = jax.tree.map(jnp.asarray, arguments)
    run = partial(compiled(functions[task], *arguments), *arguments)
    run()
    return Work(run, checks[task])
