"""The bag of acoustic words, as a scikit-learn transformer."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from . import _native, features
from ._arguments import as_frames, defaults, is_path, required_rate
from ._estimator import Estimator
from ._recordings import read

_TRAINING = defaults("train")


class BagOfWords(Estimator):
    """Describes each sound by the share of its frames that each of ``words`` acoustic words takes.

    A sound is a path or an array at ``rate``, whose MFCC are then its frames. With no ``rate``, an
    array of (frames, features) is taken as the frames themselves. There are fewer words if fewer
    frames are distinct.

    >>> fleet = echosift.simulate("fleet", classes=2, vessels=3, recordings=6, seconds=8)
    >>> echosift.BagOfWords(32, rate=fleet.rate).fit_transform(fleet.clips).shape
    (6, 32)
    """

    _defaults: ClassVar[dict[str, Any]] = {
        "words": _TRAINING["words"],
        "rate": None,
        "seed": 0,
        "threads": None,
    }
    words: int
    rate: float | None
    seed: int
    threads: int | None

    def __init__(
        self,
        words: int = _TRAINING["words"],
        *,
        rate: float | None = None,
        seed: int = 0,
        threads: int | None = None,
    ) -> None:
        self._keep({"words": words, "rate": rate, "seed": seed, "threads": threads})

    def _frames(self, X: Iterable[Any], rates: set[float]) -> list[NDArray[np.float32]]:
        """Each sound's frames. ``rates`` gains the rate of each that is given as samples."""
        if is_path(X):
            raise ValueError("sounds must be a list; put a single one in a list")
        sounds = []
        for sound in X:
            if self.rate is None and np.ndim(sound) == 2:
                sounds.append(np.require(sound, np.float32, "A"))
                continue
            samples, rate = read(sound) if is_path(sound) else (sound, required_rate(self.rate))
            rates.add(rate)
            if len(rates) > 1:
                raise ValueError(f"words fit one rate, and the sounds have {sorted(rates)} Hz")
            channels = as_frames(samples).T
            sounds.append(
                np.vstack([features.mfcc(it, rate, threads=self.threads) for it in channels])
            )
        return sounds

    def _learn(self, X: Iterable[Any]) -> list[NDArray[np.float32]]:
        rates: set[float] = set()
        sounds = self._frames(X, rates)
        self._vocabulary = _native.Vocabulary.fit(sounds, self.words, self.seed, self.threads)
        self._rates, self.n_words_ = rates, self._vocabulary.size
        return sounds

    def fit(self, X: Iterable[Any], y: object = None) -> BagOfWords:
        """Learn the words by k-means on standardised frames."""
        self._learn(X)
        return self

    def transform(self, X: Iterable[Any]) -> NDArray[np.float32]:
        """A row for each sound, which sums to 1."""
        vocabulary: _native.Vocabulary = self._fitted("_vocabulary")
        return vocabulary.histograms(self._frames(X, set(self._rates)), self.threads)

    def fit_transform(self, X: Iterable[Any], y: object = None) -> NDArray[np.float32]:
        """Learn the words, and describe the same sounds with them."""
        sounds = self._learn(X)
        return self._vocabulary.histograms(sounds, self.threads)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """The names of the columns."""
        return np.array([f"word{index}" for index in range(self._fitted("n_words_"))], object)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags, TransformerTags

        return Tags(None, TargetTags(required=False), transformer_tags=TransformerTags())
