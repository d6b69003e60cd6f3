"""Recognisers in scikit-learn, and shared with the command line."""

import pickle
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import echosift
from echosift import BagOfWords, Recognizer

RATE = 4000
# As text these sort in another order than as numbers.
LABELS = np.repeat([2, 10, 33], 6)
GROUPS = np.tile(np.arange(6) // 2, 3)


@pytest.fixture(scope="module")
def clips():
    """Beeps of unequal length, at a pitch that goes with the label."""
    random = np.random.default_rng(0)

    def beeps(label):
        time = np.arange(random.integers(RATE, 2 * RATE)) / RATE
        tone = np.sin(2 * np.pi * (200 + 40 * label) * time) * (np.sin(20 * time) > 0)
        return tone + 0.1 * random.standard_normal(len(time))

    return [beeps(label) for label in LABELS]


@pytest.mark.parametrize("method", ["auto", "texture", "hmm", "boaw", "moments"])
def test_every_method_learns_and_pickles(clips, method):
    recognizer = Recognizer(RATE, method=method).fit(clips[::2], LABELS[::2])
    copy = pickle.loads(pickle.dumps(recognizer))
    assert copy.classes_.tolist() == [2, 10, 33]
    assert copy.predict(clips[1::2]).tolist() == LABELS[1::2].tolist()
    assert np.array_equal(copy.predict_proba(clips), recognizer.predict_proba(clips))
    assert copy.predict_proba(clips).sum(1) == pytest.approx(1)


def test_a_grid_search_by_group(clips):
    recognizer = Recognizer(RATE, method="boaw", band=(100, 1900))
    assert is_classifier(recognizer)
    assert clone(recognizer).get_params() == recognizer.get_params()
    search = GridSearchCV(recognizer, {"words": [2, 16]}, cv=GroupKFold(3), error_score="raise")
    search.fit(clips, LABELS, groups=GROUPS)
    assert (search.best_params_, search.best_score_) == ({"words": 16}, 1)


@pytest.mark.parametrize("way", ["routed", "renamed", "unrouted"])
def test_groups_reach_every_fit_of_a_search(clips, monkeypatch, way):
    seen, train = [], echosift._native.Model.train

    def spy(rows, *rest):
        seen.append({group for _, _, group in rows})
        return train(rows, *rest)

    monkeypatch.setattr("echosift._recognizer._native", Mock(**{"Model.train": spy}))
    recognizer = Recognizer(RATE, method="moments")
    extra = {"routed": {}, "renamed": {"vessels": GROUPS}, "unrouted": {"fit_groups": GROUPS}}[way]
    with config_context(enable_metadata_routing=way != "unrouted"):
        if way == "renamed":
            recognizer = clone(recognizer.set_fit_request(groups="vessels"))
        search = GridSearchCV(recognizer, {"seed": [1]}, cv=GroupKFold(3), error_score="raise")
        search.fit(clips, LABELS, groups=GROUPS, **extra)
    assert sorted(map(sorted, seen)) == [["0", "1"], ["0", "1", "2"], ["0", "2"], ["1", "2"]]


@pytest.mark.parametrize(
    "labels", [LABELS, LABELS / 4, LABELS > 5, -LABELS, np.array([*map(str, LABELS)])]
)
def test_labels_keep_their_type_in_a_file(clips, tmp_path, labels):
    recognizer = Recognizer(RATE, method="moments").fit(clips, labels)
    recognizer.save(tmp_path / "kept.model")
    loaded = Recognizer.load(tmp_path / "kept.model", RATE)
    assert repr(loaded.classes_) == repr(recognizer.classes_)
    assert np.array_equal(loaded.predict_proba(clips), recognizer.predict_proba(clips))
    assert loaded.predict_proba(clips).sum(1) == pytest.approx(1, abs=1e-14)
    assert loaded.score(clips, labels) == loaded.score(clips, labels.astype(str)) == 1


def test_words_in_a_pipeline(clips):
    pipeline = make_pipeline(BagOfWords(16, rate=RATE), SVC())
    assert cross_val_score(pipeline, clips, LABELS, groups=GROUPS, cv=GroupKFold(3)).min() == 1
    words = pickle.loads(pickle.dumps(pipeline.fit(clips, LABELS)[0]))
    frames = [echosift.features.mfcc(clip, RATE) for clip in clips]
    assert np.array_equal(BagOfWords(16).fit_transform(frames), words.transform(clips))


def test_models_and_labels_are_the_command_lines(cli, samples):
    manifest = pd.read_csv("fleet/manifest.csv")
    paths = ("fleet/" + manifest.path).tolist()
    expected = cli("classify", "ships.model", *paths).rows

    Recognizer().fit("fleet/manifest.csv").save("python.model")
    assert (samples / "python.model").read_bytes() == (samples / "ships.model").read_bytes()

    arrays = [echosift.read(path)[0] for path in paths]
    loaded = Recognizer.load("ships.model", rate=8000)
    trained = Recognizer(8000).fit(arrays, manifest.label, manifest.group)
    tables = loaded.classify(paths), loaded.classify(arrays), echosift.classify(loaded, paths)
    for table in tables:
        assert table.label.tolist() == [row["label"] for row in expected]
        assert table.probability.tolist() == [float(row["probability"]) for row in expected]
    assert trained.predict(paths).tolist() == [row["nearest"] for row in expected]
    assert loaded.is_unknown(paths).tolist() == [row["label"] == "unknown" for row in expected]


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda x: Recognizer(RATE, n_components=3), TypeError, "n_components"),
        (lambda x: Recognizer(RATE).set_params(C=1), ValueError, "'C'"),
        (lambda x: Recognizer(RATE).predict(x), NotFittedError, "not fitted"),
        (lambda x: BagOfWords(rate=RATE).transform(x), NotFittedError, "not fitted"),
        (lambda x: Recognizer().fit(x, LABELS), ValueError, "rate"),
        (lambda x: Recognizer(RATE).fit(x, LABELS[1:]), ValueError, "18 clips"),
        (lambda x: Recognizer(RATE).fit(x, [1] * 18), ValueError, "class"),
        (lambda x: Recognizer(RATE).fit(x, [np.nan, *LABELS[1:]]), ValueError, "missing"),
        (lambda x: Recognizer(RATE).fit(x[0], LABELS), ValueError, "in a list"),
        (lambda x: BagOfWords(0, rate=RATE).fit(x), ValueError, "words"),
    ],
)
def test_errors_fit_their_cause(clips, call, error, cause):
    with pytest.raises(error, match=cause):
        call(clips)
