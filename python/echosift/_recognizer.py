"""Naming the source of a sound from labelled examples."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arguments import (
    Path,
    Table,
    as_frames,
    defaults,
    is_path,
    keywords,
    lists_options,
    required_rate,
)
from ._estimator import Estimator

_TRAINING = defaults("train")
_READING = defaults("read")
# A model names its classes in text, and notes which of these kinds of NumPy value they were.
_LABEL_TYPES = {"b": "boolean", "i": "integer", "u": "integer", "f": "float"}
_PARSERS: dict[str, Callable[[str], Any]] = {
    "text": str,
    "boolean": "True".__eq__,
    "integer": int,
    "float": float,
}


def as_sounds(clips: Iterable[Any], rate: float | None) -> list[Any]:
    """Each clip as its path, or as its samples and their rate."""
    sounds = [] if is_path(clips) else list(clips)
    if not sounds or isinstance(sounds[0], (int, float, np.number)):
        raise ValueError("clips must be a list of paths or of arrays; put a single clip in a list")
    return [clip if is_path(clip) else (as_frames(clip), required_rate(rate)) for clip in sounds]


def _as_data(X: Any) -> list[Path]:
    """The manifests, folders and event tables in ``X``, or none if it holds clips."""
    if is_path(X):
        return [X]
    tables = (".csv", ".tsv", ".txt", ".jsonl", ".parquet")
    listed = isinstance(X, (list, tuple)) and all(map(is_path, X))
    is_data = listed and all(
        os.path.isdir(it) or os.fspath(it).lower().endswith(tables) for it in X
    )
    return list(X) if is_data else []


def _one_each(name: str, values: ArrayLike, count: int) -> NDArray[Any]:
    array = np.asarray(values)
    if array.shape != (count,):
        raise ValueError(f"{name} must have one value for each of {count} clips, not {array.shape}")
    if any(value is None or value != value for value in array.tolist()):
        raise ValueError(f"{name} has a missing value")
    return array


@lists_options("train", "read")
class Recognizer(Estimator):
    """A classifier of sounds, for scikit-learn or by itself, that ``echosift train`` would make.

    Clips are paths, or arrays at ``rate``, and may differ in length and channels. `predict` always
    gives the nearest class, as scikit-learn expects; `is_unknown` and `classify` also say which
    clips are unlike every class.

    >>> fleet = echosift.simulate("fleet", classes=2, vessels=3, recordings=6, seconds=8)
    >>> recognizer = echosift.Recognizer(fleet.rate).fit(fleet.clips, fleet.labels, fleet.groups)
    >>> recognizer.predict_proba(fleet.clips).shape
    (6, 2)
    >>> recognizer.save("two.model")  # for echosift classify, too
    >>> len(echosift.Recognizer.load("two.model").classes_)
    2
    """

    _defaults: ClassVar[dict[str, Any]] = {**_READING, **_TRAINING, "threads": None}
    _metadata: ClassVar[dict[str, dict[str, bool | None]]] = {
        "fit": {"groups": True, "fit_groups": True},
        "score": {"sample_weight": None},
    }
    # How scikit-learn before 1.6 knows a classifier.
    _estimator_type = "classifier"
    rate: float | None
    threads: int | None
    classes_: NDArray[Any]

    def __init__(
        self, rate: float | None = None, *, threads: int | None = None, **options: Any
    ) -> None:
        self._keep({"rate": rate, "threads": threads, **options})

    def fit(
        self,
        X: Path | Iterable[Any],
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        fit_groups: ArrayLike | None = None,
        **annotations: Any,
    ) -> Recognizer:
        """Train on clips ``X`` with labels ``y``, or on what ``echosift train`` takes as DATA.

        Give ``groups`` where clips share a vessel or a tape: the default method tunes itself with
        whole groups held out. ``fit_groups`` is the same, under a name that a search passes on:
        without metadata routing, scikit-learn keeps ``groups`` for its splitter.

        With an event table go ``audio``, ``fully_annotated`` and ``effort``. What the training
        chose is then in ``findings_``.
        """
        groups = groups if fit_groups is None else fit_groups
        given = {name: getattr(self, name) for name in (*_TRAINING, *_READING)}
        if y is None and groups is None and (data := _as_data(X)):
            options = keywords({**given, **annotations})
            return self._adopt(*_native.Model.train(data, options, self.threads))
        for name in annotations:
            raise TypeError(f"unexpected keyword argument {name!r}")
        if y is None:
            raise ValueError("clips need their labels, y")
        sounds = as_sounds(X, self.rate)  # type: ignore[arg-type]
        classes, codes = np.unique(_one_each("y", y, len(sounds)), return_inverse=True)
        names = [str(label) for label in classes]
        owners: list[str | None] = [None] * len(sounds)
        if groups is not None:
            owners = [str(group) for group in _one_each("groups", groups, len(sounds))]
        rows = list(zip(sounds, (names[code] for code in codes), owners, strict=True))
        label_type = _LABEL_TYPES.get(np.array(classes.tolist()).dtype.kind, "text")
        options = keywords({**given, "label_type": label_type})
        model, files = _native.Model.train(rows, options, self.threads)
        return self._adopt(model, files, classes[np.isin(names, model.classes)])

    def _adopt(
        self, model: _native.Model, files: list[Path], classes: NDArray[Any] | None = None
    ) -> Recognizer:
        self._model, self._files, self.findings_ = model, files, model.findings
        parse = _PARSERS[json.loads(model.label_type)]
        # The model sorts its classes as text, and NumPy may sort them as numbers.
        place = {parse(name): column for column, name in enumerate(model.classes)}
        self.classes_ = np.array(sorted(place)) if classes is None else classes
        self._columns = [place[parse(str(label))] for label in self.classes_]
        return self

    def _reading(self, **more: object) -> str:
        given = {name: vars(self)[name] for name in _READING if vars(self)[name] is not None}
        return keywords({**given, **more})

    def _answers(self, X: Iterable[Any]) -> tuple[list[list[float]], list[bool]]:
        model: _native.Model = self._fitted("_model")
        return model.answers(as_sounds(X, self.rate), self._reading(), self.threads)

    def predict_proba(self, X: Iterable[Any]) -> NDArray[np.float64]:
        """The probability of each class in ``classes_``, a row a clip."""
        shares = np.array(self._answers(X)[0])[:, self._columns]
        return np.asarray(shares / shares.sum(1, keepdims=True))

    def predict(self, X: Iterable[Any]) -> NDArray[Any]:
        """The nearest class of each clip."""
        nearest = self.predict_proba(X).argmax(1)
        return np.asarray(self.classes_[nearest])

    def is_unknown(self, X: Iterable[Any]) -> NDArray[np.bool_]:
        """Whether each clip is unlike every class."""
        return np.array(self._answers(X)[1])

    def classify(
        self, X: Iterable[Any], segment: float | None = None, channels: Iterable[int] = ()
    ) -> Table:
        """The table of ``echosift classify``: a row a clip, or one every ``segment`` seconds."""
        model: _native.Model = self._fitted("_model")
        return model.labels(
            as_sounds(X, self.rate),
            self._reading(segment=segment, channels=list(channels)),
            self.threads,
        )

    def score(
        self, X: Iterable[Any], y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """The share of the clips whose nearest class is right."""
        predicted = self.predict(X)
        truth = _one_each("y", y, len(predicted))
        numeric = predicted.dtype.kind in "biuf" and truth.dtype.kind in "biuf"
        right = predicted == truth if numeric else predicted.astype(str) == truth.astype(str)
        weights = None if sample_weight is None else np.asarray(sample_weight, float)
        return float(np.average(right, weights=weights))

    def save(self, path: Path, *, force: bool = False) -> None:
        """Write the model's file, which the command line reads too."""
        self._fitted("_model").save(path, self._files, force)

    @classmethod
    def load(cls, path: Path, rate: float | None = None) -> Recognizer:
        """Read a model's file. ``rate`` is that of the arrays that it will be given."""
        model = _native.Model.load(path)
        return cls(rate, **json.loads(model.options))._adopt(model, [])

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags())


@lists_options("train", "read")
def evaluate(data: Path, *, threads: int | None = None, **options: Any) -> dict[str, Any]:
    """Cross-validate on a manifest or folder, and give what ``echosift evaluate --json`` does.

    ``folds`` and ``paper_protocol`` are options too.

    >>> result = echosift.evaluate("fleet/manifest.csv", method="moments")
    >>> 0 <= result["balanced_accuracy"] <= 1
    True
    """
    result: dict[str, Any] = json.loads(_native.evaluate(data, keywords(options), threads))
    return result
