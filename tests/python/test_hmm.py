"""echosift.hmm against hmmlearn, from the same starting parameters."""

import _thread
import copy
import inspect
import pickle
import subprocess
import sys
import threading
from functools import partial

import numpy as np
import pytest
from hmmlearn import hmm as peer
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from echosift import hmm

KINDS = ["CategoricalHMM", "GaussianHMM", "GMMHMM"]
COVARIANCES = ["spherical", "full", "tied"]
# A class, and after a hyphen its covariance_type.
EMISSIONS = [*KINDS, "PoissonHMM", "MultinomialHMM"]
EMISSIONS += [f"{kind}-{covariance}" for kind in KINDS[1:] for covariance in COVARIANCES]
FITTED = ["lambdas_", "startprob_", "transmat_", "emissionprob_", "weights_", "means_", "covars_"]
LENGTHS = [1, 200, *range(30, 48), 2]


class PeerGMMHMM(peer.GMMHMM):
    def _init(self, X, lengths=None):
        self._check_and_set_n_features(X)  # Its k-means would go unused.

    def _do_mstep(self, stats):
        """With "diag", the sums of squares move from the old means to the new."""
        if {"m", "c"} <= set(self.params) and self.covariance_type == "diag":
            frames, pull = stats["post_mix_sum"][..., None], self.means_weight[..., None]
            shift = stats["m_n"] / (frames + pull) - self.means_
            offsets = stats["m_n"] - pull * self.means_prior - frames * self.means_
            stats["c_n"] += shift * (frames * shift - 2 * offsets)
        super()._do_mstep(stats)


def pair(kind, states=4, seed=0, dimensions=3, mixin=None, **options):
    """Ours and hmmlearn's, with the same random parameters, and any methods of `mixin`."""
    kind, _, covariance = kind.partition("-")
    random = np.random.default_rng(seed)

    def rows(*shape):
        return random.dirichlet(np.full(shape[-1], 2.0), shape[:-1])

    values = {"startprob_": rows(states), "transmat_": rows(states, states)}
    shape = (states, 2, dimensions) if kind == "GMMHMM" else (states, dimensions)
    if kind == "CategoricalHMM":
        values["emissionprob_"] = rows(states, 9)
    elif kind == "MultinomialHMM":
        values["emissionprob_"], options["n_trials"] = rows(*shape), 12
    elif kind == "PoissonHMM":
        values["lambdas_"] = random.gamma(3, 2, shape)
    else:
        values |= {"means_": random.normal(0, 1.5, shape), "covars_": random.uniform(0.5, 2, shape)}
    if covariance:
        options["covariance_type"] = covariance
        roots = random.normal(0, 0.7, (*shape, dimensions))
        matrices = roots @ roots.swapaxes(-1, -2) + 0.3 * np.eye(dimensions)
        kinds = {"full": matrices, "tied": matrices[..., 0, :, :], "spherical": matrices[..., 0, 0]}
        values["covars_"] = kinds[covariance]
    if kind == "GMMHMM":
        values["weights_"], options["n_mix"] = rows(states, 2), 2
    models = []
    for model in getattr(hmm, kind), PeerGMMHMM if kind == "GMMHMM" else getattr(peer, kind):
        model = type(kind, (mixin, model), {}) if mixin else model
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
    if X.dtype.kind == "f":
        assert np.mean(found[1] != expected[1]) < 1e-5


def assert_same_fit(ours, theirs, X, lengths=None):
    ours.fit(X, lengths), theirs.fit(X, lengths)
    assert_allclose(ours.monitor_.history, theirs.monitor_.history, rtol=1e-6)
    for name in filter(lambda name: hasattr(theirs, name), FITTED):
        # hmmlearn reads a trained spherical covariance as too many matrices.
        name = "_covars_" if name == "covars_" and hasattr(theirs, "_covars_") else name
        assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-4, 1e-6, err_msg=name)


@pytest.mark.parametrize("kind", [*EMISSIONS[:5], "BaseHMM"])
def test_arguments_are_hmmlearns(kind):
    ours, theirs = (
        list(inspect.signature(getattr(m, kind)).parameters.values()) for m in (hmm, peer)
    )
    assert [(it.name, it.kind, it.default) for it in ours[: len(theirs)]] == [
        (it.name, it.kind, it.default) for it in theirs
    ]


@pytest.mark.parametrize("states", [2, 11])
@pytest.mark.parametrize("kind", EMISSIONS)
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
        *((kind, {"n_iter": count}) for kind in EMISSIONS for count in (1, 8)),
        *(
            (f"GMMHMM-{it}", {"params": params})
            for it in COVARIANCES
            for params in ("stmw", "stcw")
        ),
        *(
            (f"{kind}-{it}", {"means_weight": 4, "covars_prior": 0.5, "covars_weight": 7})
            for kind in KINDS[1:]
            for it in COVARIANCES
        ),
        ("GaussianHMM-tied", {"covars_prior": 9 * np.eye(3), "means_prior": np.eye(4, 3)}),
        ("GaussianHMM-spherical", {"covars_prior": np.array([5, 9, 30])}),
        ("GMMHMM-full", {"covars_prior": 9 * np.eye(3), "covars_weight": [3, 20]}),
        ("GMMHMM-tied", {"covars_prior": 9 * np.eye(3), "covars_weight": [3, 20, 9, 1]}),
        ("GMMHMM-spherical", {"covars_prior": [3, 20], "covars_weight": [8, 1]}),
        ("PoissonHMM", {"lambdas_prior": np.array([90, 5, 700]), "lambdas_weight": 40}),
        ("MultinomialHMM", {"params": "e"}),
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


@pytest.mark.parametrize("kind", ["PoissonHMM", "MultinomialHMM"])
def test_large_counts_cost_no_digits(kind):
    models = pair(kind, n_iter=1)
    for model in models:
        if kind == "PoissonHMM":
            model.lambdas_ = 1e6 + 300 * model.lambdas_
        else:
            model.emissionprob_, model.n_trials = 0.333 + model.emissionprob_ / 1000, 3_000_000
    X = models[0].sample(500, random_state=0)[0]
    assert_same_inference(*models, X)
    assert_same_fit(*models, X)


@pytest.mark.parametrize("kind", ["PoissonHMM", "MultinomialHMM"])
def test_a_count_of_probability_zero_rules_a_state_out(kind):
    models, name = pair(kind, 2), "lambdas_" if kind == "PoissonHMM" else "emissionprob_"
    for model in models:
        setattr(model, name, np.array([[0.5, 0.5, 0], [0, 1, 0]]))
    assert_same_inference(*models, np.array([[0, 12, 0], [3, 9, 0], [0, 12, 0]]))
    assert models[0].score([[0, 12, 0], [0, 11, 1]]) == -np.inf


def test_features_that_are_much_alike_keep_their_narrow_direction():
    models = pair("GaussianHMM-full", n_iter=3, covars_prior=0)
    mixing = np.array([[1, 0, 0], [1, 3e-3, 0], [0, 0, 1]])
    X = observations("GaussianHMM-full") @ mixing.T
    for model in models:
        model.means_, model.covars_ = model.means_ @ mixing.T, mixing @ model._covars_ @ mixing.T
        model.fit(X)
    assert_allclose(*(np.linalg.eigvalsh(model.covars_) for model in models), rtol=1e-3)


@pytest.mark.parametrize("kind", EMISSIONS)
def test_samples_are_the_models(kind):
    """Training from the truth on a long sample stays there."""
    truth, model = (pair(kind, 2, n_iter=1)[0] for _ in range(2))
    model.fit(truth.sample(100_000, random_state=0)[0])
    for name in filter(lambda name: hasattr(truth, name) and name != "startprob_", FITTED):
        assert_allclose(getattr(model, name), getattr(truth, name), 0.03, 0.05, err_msg=name)


@pytest.mark.parametrize("kind", EMISSIONS)
def test_each_sample_is_new_and_a_seed_repeats_the_series(kind):
    model, twin = (pair(kind, random_state=7)[0] for _ in range(2))
    first, second = (model.sample(50)[0] for _ in range(2))
    assert not np.array_equal(first, second)
    assert_array_equal([twin.sample(50)[0], twin.sample(50)[0]], [first, second])
    assert_array_equal(*(model.sample(50, random_state=3)[0] for _ in range(2)))


@pytest.mark.parametrize("kind", EMISSIONS)
def test_a_model_set_by_hand_answers_at_once_with_rows_that_numpy_draws_from(kind):
    X = observations(kind, 60)
    rows = [pair(kind)[0].get_stationary_distribution(), *pair(kind)[0].predict_proba(X)]
    assert_allclose(np.sum(rows, 1), 1, rtol=1e-14)
    assert np.isfinite(pair(kind)[0].bic(X))
    model = getattr(hmm, kind.partition("-")[0])(3)
    model.transmat_ = [[0.3, 0.7, 0], [0, 0.9, 0.1], [0, 0, 1]]
    assert np.random.default_rng(0).choice(3, p=model.get_stationary_distribution()) == 2


@pytest.mark.parametrize("kind", EMISSIONS[3:])
def test_own_starts_find_the_model(kind):
    truth = pair(kind, 3, dimensions=6)[0]
    X = truth.sample(3000, random_state=0)[0]
    model = clone(truth).set_params(init_params=truth.params, n_iter=100)
    scores = [model.set_params(random_state=seed).fit(X).score(X) for seed in range(5)]
    # k-means may deal a mixture's Gaussians to the wrong states, which costs a little.
    assert min(scores) > truth.score(X) - (0.25 * len(X) if "GMM" in kind else 0)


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


@pytest.mark.parametrize("covariance", ["diag", *COVARIANCES])
def test_degenerate_frames_stay_finite(covariance):
    line = np.arange(40.0)[:, None] * [1, 2, -3]
    for X in np.ones((20, 3)), line, line[:2]:
        for kind in hmm.GaussianHMM, partial(hmm.GMMHMM, n_mix=2):
            model = kind(3, covariance_type=covariance, random_state=0).fit(X)
            assert np.isfinite([model.score(X), model.score([[5.0, -3.0, 1e9]])]).all()


def test_what_training_never_saw_stays_finite():
    for kind in hmm.PoissonHMM, hmm.MultinomialHMM:
        assert np.isfinite(kind(2).fit([[0, 0], [0, 0], [0, 3]]).score([[7, 1]]))
    model = hmm.CategoricalHMM(3, n_features=4, random_state=0).fit([[0], [1], [1]])
    assert np.isfinite(model.score([[3]]))


@pytest.mark.parametrize(
    "options",
    [
        {"covariance_type": "banded"},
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
        "whole numbers": lambda: pair("PoissonHMM")[0].score([[0, 0.5, 0]]),
        "below 16777216": lambda: pair("PoissonHMM")[0].score([[0, 2**24 + 1, 0]]),
        "numbers from 0": lambda: hmm.PoissonHMM(2).fit([[-1], [4]]),
        "n_trials": lambda: hmm.MultinomialHMM(2, 5).fit([[1, 4], [4, 4]]),
        "positive definite": lambda: setattr(
            hmm.GaussianHMM(1, "tied"), "covars_", [[1, 2], [2, 1]]
        ),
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


# A user's hooks.


class Tempered:
    def _compute_log_likelihood(self, X):
        return super()._compute_log_likelihood(X) / 2 - 1e6


class Floored:
    def _compute_likelihood(self, X):
        return super()._compute_likelihood(X) + 0.05


class Sticky:
    def _do_mstep(self, stats):
        stats["trans"] += 50 * np.eye(self.n_components)
        for name in {"obs", "m_n"} & stats.keys():
            stats[name] *= 0.98
        super()._do_mstep(stats)


@pytest.mark.parametrize(
    ("kind", "mixin"),
    [
        *((kind, Sticky) for kind in EMISSIONS),
        *((kind, Tempered) for kind in EMISSIONS[1:5]),
        ("CategoricalHMM", Floored),
    ],
)
def test_overrides_of_a_built_in_class_act_as_in_hmmlearn(kind, mixin):
    implementation = "scaling" if mixin is Floored else "log"
    models, X = pair(kind, mixin=mixin, n_iter=2, implementation=implementation), observations(kind)
    assert_allclose(*(model.score(X, LENGTHS) for model in models), rtol=1e-6)
    assert_allclose(*(model.predict_proba(X, LENGTHS) for model in models), 1e-4, 1e-6)
    assert_same_fit(*models, X, LENGTHS)


def exponential(base):
    class Exponential(base):
        def __init__(self, n_components, shortest=0.1, implementation="log"):
            super().__init__(n_components, params="str", implementation=implementation)
            self.shortest = shortest

        def _init(self, X, lengths=None):
            super()._init(X, lengths)
            self.startprob_, self.transmat_ = [0.5, 0.5], [[0.8, 0.2], [0.3, 0.7]]
            self.scales_ = np.array([self.shortest, X.mean()])

        def _get_n_fit_scalars_per_param(self):
            return {"s": 1, "t": 2, "r": 2}

        def _compute_log_likelihood(self, X):
            return -X / self.scales_ - np.log(self.scales_)

        def _generate_sample_from_state(self, state, random_state):
            return [random_state.exponential(self.scales_[state])]

        def _initialize_sufficient_statistics(self):
            return super()._initialize_sufficient_statistics() | {"post": 0, "obs": 0}

        def _accumulate_sufficient_statistics(self, stats, X, lattice, posteriors, *lattices):
            super()._accumulate_sufficient_statistics(stats, X, lattice, posteriors, *lattices)
            stats["post"] += posteriors.sum(0)
            stats["obs"] += posteriors.T @ X[:, 0]
            self.seen = lattice, posteriors, *lattices

        def _do_mstep(self, stats):
            super()._do_mstep(stats)
            self.scales_ = stats["obs"] / stats["post"]

    return Exponential


@pytest.mark.parametrize("implementation", ["log", "scaling"])
def test_an_emission_of_ones_own_trains_as_in_hmmlearn(implementation):
    X = np.random.default_rng(0).exponential(np.repeat([0.2, 3, 0.2, 3], 50))[:, None]
    ours, theirs = (exponential(it.BaseHMM)(2, 0.3, implementation) for it in (hmm, peer))
    assert_same_fit(ours := clone(ours), theirs, X, [1, 119, 80])
    assert_same_inference(ours, theirs, X)
    assert_allclose(ours.scales_, theirs.scales_, 1e-4)
    assert_allclose(ours.seen, theirs.seen, 1e-4, 1e-5)
    assert_allclose(ours.aic(X), theirs.aic(X))
    samples, states = ours.sample(4000, random_state=0)
    assert_allclose([samples[states == it].mean() for it in (0, 1)], ours.scales_, 0.15)


def test_no_override_is_ignored():
    model, X = pair("GaussianHMM")[0], observations("GaussianHMM", 9)
    model._compute_log_likelihood = lambda X: np.full((len(X), 4), -2.0)
    assert model.score(X) == pytest.approx(-18)
    model._generate_sample_from_state = lambda state, random_state: [state]
    samples, states = model.sample(20)
    assert_array_equal(samples[:, 0], states)
    with pytest.raises(TypeError, match="_fit_log"):
        type("Mine", (hmm.GaussianHMM,), {"_fit_log": print})
    with pytest.raises(NotImplementedError):
        hmm.BaseHMM(2).fit(X)


@pytest.mark.parametrize("kind", EMISSIONS[:5])
def test_scikit_learn_knows_an_unfitted_model(kind):
    model = getattr(hmm, kind)()
    asks = model.sample, model.get_stationary_distribution, partial(model.score, [[1]])
    for ask in *asks, partial(check_is_fitted, model):
        with pytest.raises(NotFittedError):
            ask()


def test_scikit_learn_is_optional():
    program = """if True:
        import sys
        sys.modules["sklearn"] = sys.modules["scipy"] = None
        from echosift import hmm
        hmm.PoissonHMM(2).fit([[1], [9], [8]])
        try:
            hmm.GaussianHMM().sample()
        except ValueError as error:
            print(type(error).__name__)
    """
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "NotFittedError\n"
