"""echosift.hmm against hmmlearn, from the same starting parameters."""

import _thread
import copy
import inspect
import pickle
import threading

import numpy as np
import pytest
from hmmlearn import hmm as peer
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from echosift import hmm

KINDS = ["CategoricalHMM", "GaussianHMM", "GMMHMM"]
FITTED = ["startprob_", "transmat_", "emissionprob_", "weights_", "means_", "covars_"]
LENGTHS = [1, 200, *range(30, 48), 2]


class TextbookGMMHMM(peer.GMMHMM):
    """hmmlearn's, with the sums of squares moved from the old means to the new."""

    def _init(self, X, lengths=None):
        self._check_and_set_n_features(X)  # Its k-means would go unused.

    def _do_mstep(self, stats):
        if {"m", "c"} <= set(self.params):
            frames, pull = stats["post_mix_sum"][..., None], self.means_weight[..., None]
            shift = stats["m_n"] / (frames + pull) - self.means_
            offsets = stats["m_n"] - pull * self.means_prior - frames * self.means_
            stats["c_n"] += frames * shift**2 - 2 * shift * offsets
        super()._do_mstep(stats)


def pair(kind, states=4, seed=0, dimensions=3, **options):
    """Ours and hmmlearn's, with the same random parameters."""
    random = np.random.default_rng(seed)

    def rows(*shape):
        return random.dirichlet(np.full(shape[-1], 2.0), shape[:-1])

    values = {"startprob_": rows(states), "transmat_": rows(states, states)}
    shape = (states, 2, dimensions) if kind == "GMMHMM" else (states, dimensions)
    if kind == "CategoricalHMM":
        values["emissionprob_"] = rows(states, 9)
    else:
        values |= {"means_": random.normal(0, 1.5, shape), "covars_": random.uniform(0.5, 2, shape)}
    if kind == "GMMHMM":
        values["weights_"], options["n_mix"] = rows(states, 2), 2
    models = []
    for model in getattr(hmm, kind), TextbookGMMHMM if kind == "GMMHMM" else getattr(peer, kind):
        models.append(model(states, init_params="", **options))
        for name, value in values.items():
            setattr(models[-1], name, value.copy())
    return models


def observations(kind, count=None, **shape):
    return pair(kind, seed=1, **shape)[0].sample(count or sum(LENGTHS), random_state=2)[0]


def joint(peer_model, X, path, lengths):
    """The log-probability of a path, in float64."""
    steps = np.r_[1, peer_model.transmat_[path[:-1], path[1:]]]
    starts = np.cumsum([0, *(lengths or [])[:-1]])
    steps[starts] = peer_model.startprob_[path[starts]]
    emissions = peer_model._compute_log_likelihood(X)[np.arange(len(X)), path]
    return np.log(steps).sum() + emissions.sum()


def assert_same_inference(ours, theirs, X, lengths=None):
    found, expected = ours.score_samples(X, lengths), theirs.score_samples(X, lengths)
    assert_allclose([found[0], ours.score(X, lengths)], expected[0], rtol=1e-6)
    assert_allclose(found[1], expected[1], rtol=1e-4, atol=1e-6)
    found, expected = ours.decode(X, lengths), theirs.decode(X, lengths)
    assert_allclose(found[0], expected[0], rtol=1e-6)
    # Repeated symbols make paths tie exactly, and then rounding chooses between them.
    joints = [joint(theirs, X, path, lengths) for path in (found[1], expected[1])]
    assert_allclose(*joints, rtol=1e-11)
    if not isinstance(ours, hmm.CategoricalHMM):
        assert np.mean(found[1] != expected[1]) < 1e-5


def assert_same_fit(ours, theirs, X, lengths=None):
    ours.fit(X, lengths), theirs.fit(X, lengths)
    assert_allclose(ours.monitor_.history, theirs.monitor_.history, rtol=1e-6)
    for name in filter(lambda name: hasattr(theirs, name), FITTED):
        assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-4, 1e-6, err_msg=name)


@pytest.mark.parametrize("kind", KINDS)
def test_arguments_are_hmmlearns(kind):
    ours, theirs = (
        list(inspect.signature(getattr(m, kind)).parameters.values()) for m in (hmm, peer)
    )
    assert [(it.name, it.kind, it.default) for it in ours[: len(theirs)]] == [
        (it.name, it.kind, it.default) for it in theirs
    ]


@pytest.mark.parametrize("states", [2, 11])
@pytest.mark.parametrize("kind", KINDS)
def test_inference_matches(kind, states):
    (ours, theirs), X = pair(kind, states), observations(kind)
    assert_same_inference(ours, theirs, X, LENGTHS)
    assert_array_equal(ours.decode(X, LENGTHS, "map")[1], theirs.decode(X, LENGTHS, "map")[1])
    for method in "aic", "bic":
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), rtol=1e-6)
    assert_allclose(ours.get_stationary_distribution(), theirs.get_stationary_distribution())


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        *((kind, {"n_iter": count}) for kind in KINDS for count in (1, 8)),
        ("CategoricalHMM", {"n_iter": 99, "tol": 2}),
        ("CategoricalHMM", {"params": "te", "transmat_prior": 1 + 9 * np.eye(4)}),
        ("CategoricalHMM", {"startprob_prior": 3, "emissionprob_prior": np.arange(1, 10)}),
        ("GaussianHMM", {"params": "sm", "means_prior": np.arange(3), "means_weight": 20}),
        ("GaussianHMM", {"means_weight": 9, "covars_prior": 5, "covars_weight": 12}),
        (
            "GMMHMM",
            {"params": "cw", "weights_prior": [9, 2], "covars_prior": 3, "covars_weight": 4},
        ),
        ("GMMHMM", {"means_prior": -1.0, "means_weight": [5, 30]}),
    ],
)
def test_training_matches(kind, options):
    assert_same_fit(*pair(kind, **{"n_iter": 3} | options), observations(kind), LENGTHS)


@pytest.mark.parametrize("kind", KINDS[:2])
def test_a_million_samples_match(kind):
    ours, theirs = pair(kind, 2, dimensions=1, n_iter=1, implementation="scaling")
    X = observations(kind, 1_000_000, dimensions=1)
    assert_same_inference(ours, theirs, X)
    assert_same_fit(ours, theirs, X)


def test_states_out_of_reach_match():
    models = pair("GaussianHMM", 6, dimensions=39)
    for model in models:
        model.startprob_, model.transmat_ = np.eye(6)[0], (np.eye(6) + np.roll(np.eye(6), 1, 1)) / 2
    X = pair("GaussianHMM", 6, dimensions=39)[0].sample(sum(LENGTHS), random_state=0)[0]
    assert_same_inference(*models, X, LENGTHS)


def test_a_large_offset_costs_no_digits():
    models = pair("GaussianHMM")
    for model in models:
        model.means_ += 1e9
    assert_same_inference(*models, observations("GaussianHMM") + 1e9)


def test_ties_are_broken_as_hmmlearn_breaks_them():
    ours, theirs = models = pair("CategoricalHMM")
    for model in models:
        model.startprob_, model.transmat_ = np.full(4, 0.25), np.full((4, 4), 0.25)
        model.emissionprob_ = np.full((4, 9), 1 / 9)
    assert_array_equal(ours.predict([[0], [1], [2]]), theirs.predict([[0], [1], [2]]))


@pytest.mark.parametrize("genetic", [False, {"genes": 20, "generations": 3}])
@pytest.mark.parametrize("topology", ["left-right", "circular"])
@pytest.mark.parametrize("kind", KINDS)
def test_starts_keep_the_topology_and_repeat(kind, topology, genetic):
    model = getattr(hmm, kind)(5, topology=topology, jumps=2, genetic=genetic, random_state=3)
    X, twin = observations(kind), clone(model).set_params(threads=1)
    ahead = np.arange(5) - np.arange(5)[:, None]
    ahead = ahead % 5 if topology == "circular" else ahead
    assert not model.fit(X, LENGTHS).transmat_[(ahead < 0) | (ahead > 2)].any()
    assert model.monitor_.history[-1] > model.monitor_.history[0]
    assert_array_equal(twin.fit(X, LENGTHS).transmat_, model.transmat_)


def test_its_own_start_does_as_well_as_hmmlearns():
    truth = pair("GaussianHMM", 5)[0]
    truth.means_ *= 3
    X = truth.sample(2000, random_state=0)[0]
    for seed in range(5):
        assert hmm.GaussianHMM(5, n_iter=50, random_state=seed).fit(X).score(X) > truth.score(X)


def test_any_dtype_and_order_and_edits_in_place():
    model, X = pair("GaussianHMM")[0], np.round(observations("GaussianHMM"))
    score = model.score(X)
    for form in (
        X.astype("f4"),
        X.astype(">f4"),
        X.astype("i2"),
        np.asfortranarray(X, "f4"),
        X.tolist(),
    ):
        assert_allclose(model.score(form), score, rtol=1e-6)
    assert pickle.loads(pickle.dumps(model)).score(X) == copy.deepcopy(model).score(X) == score
    model.transmat_[0] = [1, 0, 0, 0]
    assert model.score(X) < score - 1


def test_degenerate_data_stay_finite():
    model = hmm.GMMHMM(3, n_mix=2, random_state=0).fit(np.ones((20, 2)))
    assert np.isfinite(model.score([[5.0, -3.0]]))
    model = hmm.CategoricalHMM(3, n_features=4, random_state=0).fit([[0], [1], [1]])
    assert np.isfinite(model.score([[3]]))


@pytest.mark.parametrize(
    "options",
    [
        {"covariance_type": "full"},
        {"algorithm": "beam"},
        {"implementation": "fast"},
        {"topology": "ring"},
        {"jumps": 2},
        {"topology": "circular", "jumps": -1},
        {"params": "stx"},
        {"n_components": 0},
        {"n_components": 10**9},
        {"n_iter": -1},
        {"transmat_prior": [1, 2, 3]},
        {"genetic": {"mutation": 2}},
        {"genetic": {"population": 20}},
        {"n_init": 3},
    ],
)
def test_what_is_not_supported_raises(options):
    with pytest.raises((ValueError, TypeError)):
        hmm.GaussianHMM(**{"n_components": 2} | options).fit(observations("GaussianHMM"))


def test_bad_input_raises():
    table, gaussians = pair("CategoricalHMM")[0], pair("GaussianHMM")[0]
    for message, call in {
        "past the last": lambda: table.score([[9]]),
        "from 0 to": lambda: table.score([[-1]]),
        "integers": lambda: table.score([[0.5]]),
        "lengths sum": lambda: table.score([[0], [1]], [1]),
        "no state": lambda: table.sample(3, currstate=4),
        "NaN": lambda: gaussians.score([[0, np.nan, 0]]),
        "2 features": lambda: gaussians.score([[0, 0]]),
        "not fitted": lambda: hmm.GMMHMM().score([[0]]),
        "circular topology": lambda: table.set_params(topology="circular").fit([[0]]),
        "init_params": lambda: gaussians.set_params(genetic=True).fit([[0, 0, 0]]),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize("count", [100, 100_000])
def test_ctrl_c_ends_training(count):
    model = pair("CategoricalHMM", n_iter=10**9, tol=-np.inf)[0]
    X = observations("CategoricalHMM", count)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.05, _thread.interrupt_main).start()
        model.fit(X)
