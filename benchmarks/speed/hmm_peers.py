"""The HMM libraries, and echosift's package, which has hmmlearn's interface.

Each contender takes a task: "em", whose check is the new transition matrix; "forward", checked by
the total log-likelihood; or "viterbi", checked by the path.
"""

import importlib
import logging
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from .harness import Inputs, Work, spread

COVARIANCES = ["diag", "spherical", "full", "tied"]
# The inputs that are an emission's one table, with its class and attribute.
TABLES = {
    "emissions": ("CategoricalHMM", "emissionprob_"),
    "shares": ("MultinomialHMM", "emissionprob_"),
    "rates": ("PoissonHMM", "lambdas_"),
}


def shared_axes(inputs: Inputs) -> tuple[int, ...]:
    """Of the variances, by state, Gaussian and dimensions: the axes along which they are one."""
    tied = (0, 1) if inputs["weights"].shape[1] == 1 else (1,)
    return {"spherical": (2,), "tied": tied}.get(COVARIANCES[inputs["covariance"]], ())


def hmmlearn_module() -> ModuleType:
    from hmmlearn import hmm

    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    module: ModuleType = hmm
    return module


def estimator(module: ModuleType, inputs: Inputs) -> Any:
    """A model with hmmlearn's interface, at the given parameters."""
    states = len(inputs["start"])
    options = {"n_iter": inputs["iterations"], "tol": -np.inf, "init_params": ""}
    if module.__name__.startswith("hmmlearn"):
        options["implementation"] = "scaling"
    if table := next((name for name in TABLES if name in inputs), None):
        kind, attribute = TABLES[table]
        model = getattr(module, kind)(states, **options)
        setattr(model, attribute, inputs[table])
        model.n_features = inputs[table].shape[1]
    else:
        options["covariance_type"] = COVARIANCES[inputs["covariance"]]
        components, shared = inputs["weights"].shape[1], shared_axes(inputs)
        if components == 1:
            model = module.GaussianHMM(states, covars_prior=0, **options)
            model.means_, shared = inputs["means"][:, 0], (1, *shared)
        else:
            model = module.GMMHMM(states, n_mix=components, **options)
            model.weights_, model.means_ = inputs["weights"], inputs["means"]
        first = tuple(0 if axis in shared else slice(None) for axis in range(3))
        model.covars_ = inputs["variances"][first]
    model.startprob_, model.transmat_ = inputs["start"], inputs["transitions"]
    return model


def stacked(inputs: Inputs) -> tuple[Any, list[int]]:
    """The sequences as hmmlearn takes them."""
    count, length = inputs["sequences"].shape[:2]
    rows = inputs["sequences"].reshape(count * length, -1)
    return rows.astype(int) if inputs.keys() & {"rates", "shares"} else rows, [length] * count


def like_hmmlearn(module: ModuleType, task: str, inputs: Inputs) -> Work:
    data, model = stacked(inputs), estimator(module, inputs)
    if task == "forward":
        return Work(partial(model.score, *data), np.sum)
    if task == "viterbi":
        return Work(partial(model.decode, *data), lambda result: spread(result[1]))
    return Work(lambda: estimator(module, inputs).fit(*data), lambda fitted: fitted.transmat_)


def package(task: str, inputs: Inputs) -> Work:
    logging.getLogger("echosift").setLevel(logging.ERROR)
    return like_hmmlearn(importlib.import_module("echosift.hmm"), task, inputs)


def hmmlearn(task: str, inputs: Inputs) -> Work:
    module = hmmlearn_module()
    work = like_hmmlearn(module, task, inputs)
    if task != "em" or np.shape(inputs.get("weights", [[1]]))[1] == 1:
        return work

    def set_up(model: Any, frames: Any, _lengths: object = None) -> None:
        """All of GMMHMM's set-up but the k-means, which it runs even when it has no use for it."""
        model._check_and_set_n_features(frames)
        model._init_covar_priors()
        model._fix_priors_shape()

    def fit() -> Any:
        model = estimator(module, inputs)
        model._init = partial(set_up, model)
        return model.fit(*stacked(inputs))

    return Work(fit, work.check)


def deeptime(task: str, inputs: Inputs) -> Work:
    from deeptime.markov import hmm

    model = hmm.HiddenMarkovModel(inputs["transitions"], inputs["emissions"], inputs["start"])
    sequences = list(inputs["sequences"].astype(np.int32))
    if task == "forward":
        return Work(partial(model.compute_observation_likelihood, sequences), np.sum)
    if task == "viterbi":
        return Work(partial(model.compute_viterbi_paths, sequences), spread)

    def fit(iterations: int) -> Any:
        options = {"lagtime": 1, "reversible": False, "accuracy": -np.inf, "maxit": iterations}
        fitted = hmm.MaximumLikelihoodHMM(model, **options).fit(sequences).fetch_model()
        return fitted.transition_model.transition_matrix

    # Its fit ends with a Viterbi pass, which is not the work being compared.
    count = inputs["iterations"]
    return Work(partial(fit, count + 1), lambda _: fit(count), partial(fit, 1))
