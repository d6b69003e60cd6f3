"""The rows for k-means, the SVM and nearest neighbours."""

import functools
from typing import Any

import numpy as np

from .harness import Array, Inputs, Peer, Row, Work, spread

CLASSES, WORDS, WORDS_A_PIECE = 12, 128, 200


def cloud(scale: float, share: float) -> Inputs:
    """Frames of 13 values around 300 hidden centres, to be cut into 128 words."""
    random, count = np.random.default_rng(0), round(576_000 * scale * share)
    points = random.standard_normal((count, 13), np.float32)
    points += random.standard_normal((300, 13), np.float32)[random.integers(300, size=count)]
    return {"points": points, "centres": points[:WORDS], "iterations": 3}


def faiss_kmeans(inputs: Inputs) -> Work:
    import faiss

    points, iterations = inputs["points"], inputs["iterations"]

    def fit(count: int) -> Any:
        model = faiss.Kmeans(
            points.shape[1], WORDS, niter=count, max_points_per_centroid=len(points)
        )
        model.train(points, init_centroids=inputs["centres"])
        return model.centroids

    return Work(lambda: fit(1 + iterations), lambda _: spread(fit(iterations)), lambda: fit(1))


@functools.cache
def histograms(count: int, seed: int) -> tuple[Array, Array]:
    """Bags of words, as shares of a piece, and their classes. Pieces vary within a class."""
    random = np.random.default_rng(0)
    profiles = random.dirichlet(400 * random.dirichlet(np.ones(WORDS)) + 0.01, CLASSES)
    random, labels = np.random.default_rng(seed), np.arange(count, dtype=np.int32) % CLASSES
    odds = random.gamma(100 * profiles[labels] + 0.01)
    counts = random.multinomial(WORDS_A_PIECE, odds / odds.sum(1, keepdims=True))
    return (counts / WORDS_A_PIECE).astype(np.float32), labels


def problem(train_count: float, test_count: float) -> Inputs:
    (train, labels), (test, _) = histograms(round(train_count), 1), histograms(round(test_count), 2)
    return {"train": train, "labels": labels, "test": test, "cost": 10, "neighbours": 10}


def to_fit(scale: float, _share: float) -> Inputs:
    return problem(2_880 * scale, 1_000)


def to_label(scale: float, share: float) -> Inputs:
    return problem(2_880 * scale, 9_510 * scale * share)


def opencv_svm(inputs: Inputs) -> Any:
    import cv2

    cv2.setNumThreads(1)
    svm = cv2.ml.SVM.create()
    svm.setKernel(cv2.ml.SVM_INTER)
    svm.setC(inputs["cost"])
    svm.train(inputs["train"], cv2.ml.ROW_SAMPLE, inputs["labels"])
    return svm


def opencv_fit(inputs: Inputs) -> Work:
    opencv_svm(problem(24, 1))  # Loads the library.
    return Work(lambda: opencv_svm(inputs), lambda svm: spread(svm.predict(inputs["test"])[1]))


def opencv_predict(inputs: Inputs) -> Work:
    svm = opencv_svm(inputs)
    return Work(lambda: svm.predict(inputs["test"])[1], spread)


def faiss_knn(inputs: Inputs) -> Work:
    import faiss

    def run() -> Array:
        nearest = faiss.knn(inputs["test"], inputs["train"], inputs["neighbours"])[1]
        ballots = inputs["labels"][nearest] + CLASSES * np.arange(len(nearest))[:, None]
        votes = np.bincount(ballots.ravel(), minlength=CLASSES * len(nearest))
        return np.asarray(votes.reshape(-1, CLASSES).argmax(1))

    return Work(run, spread)


ROWS = [
    Row(
        "kmeans",
        "k-means, 3 iterations",
        cloud,
        [Peer("faiss", faiss_kmeans, 2, largest=2)],
        rust="kmeans",
        absolute=0.02,
    ),
    Row(
        "svm-fit",
        "Intersection SVM, fit",
        to_fit,
        [Peer("OpenCV", opencv_fit, 3)],
        rust="svm-fit",
        outliers=0.02,
    ),
    Row(
        "svm-predict",
        "Intersection SVM, predict",
        to_label,
        [Peer("OpenCV", opencv_predict, 3, largest=1)],
        rust="svm-predict",
        outliers=0.02,
    ),
    Row("knn", "KNN", to_label, [Peer("faiss", faiss_knn, 2, largest=1)], "knn", outliers=0.02),
]
