"""The chance of holding a simulated track against SNR: echosift, and thresholding with Stone Soup.

    python benchmarks/tracking.py [TRIALS]

Both get the same beams. The peer takes each step's peaks above a threshold as plots, and tracks
them with a Kalman filter and global nearest neighbours. Each side is made as sensitive as it can
be with no false track in the same hours of noise: echosift by `false_tracks_per_hour`, and the
peer by the fewest plots that a track must have.
"""

from __future__ import annotations

import sys
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import numpy as np
from stonesoup.dataassociator.neighbour import GNNWith2DAssignment
from stonesoup.deleter.time import UpdateTimeStepsDeleter
from stonesoup.hypothesiser.distance import DistanceHypothesiser
from stonesoup.initiator.simple import MultiMeasurementInitiator
from stonesoup.measures import Mahalanobis
from stonesoup.models.measurement.linear import LinearGaussian
from stonesoup.models.transition.linear import ConstantVelocity
from stonesoup.predictor.kalman import KalmanPredictor
from stonesoup.tracker.simple import MultiTargetTracker
from stonesoup.types.detection import Detection
from stonesoup.types.state import GaussianState
from stonesoup.types.update import Update
from stonesoup.updater.kalman import KalmanUpdater

import echosift

ARRAY = {"channels": 12, "spacing": 1.5, "rate": 1000}
SECONDS = 240
# A track is held if one number stays within half a beam of the source for this share of the time.
HELD, DEGREES = 0.7, 5
NOISE_HOURS = 3
START = datetime(2000, 1, 1)

# Each point's time and bearing, and how many were measured.
Track = tuple[Any, Any, int]


class Peer(NamedTuple):
    threshold: float  # In standard deviations of noise.
    error_deg: float
    process_noise: float
    gate: float
    tentative_misses: int
    misses: int


# The best of about 200 settings, at one SNR or another. The table gives the best of these at each.
PEERS = [Peer(1.9, 3, 1e-6, 3, 6, 24), Peer(1.3, 3, 1e-4, 2, 3, 8), Peer(1.45, 2, 1e-4, 3, 3, 8)]


def signed(degrees: Any) -> Any:
    return (degrees + 180) % 360 - 180


def ours(scene: echosift.Scene, **options: Any) -> list[Track]:
    points = echosift.track(scene.samples, scene.rate, array=scene.positions, **options)
    tracks = [points[points.track == number] for number in np.unique(points.track)]
    return [(it.time_s, signed(it.bearing_deg), len(it)) for it in tracks]


def peer(record: Any, settings: Peer) -> list[Track]:
    threshold, error_deg, process_noise, gate, tentative_misses, misses = settings
    sensor = LinearGaussian(2, (0,), np.array([[error_deg**2]]))
    updater = KalmanUpdater(sensor)
    predictor = KalmanPredictor(ConstantVelocity(process_noise))
    hypothesiser = DistanceHypothesiser(predictor, updater, Mahalanobis(), missed_distance=gate)
    scans = []
    for seconds, heights in zip(record.times_s, record.deflections, strict=True):
        time, middle = START + timedelta(seconds=seconds), heights[1:-1]
        is_plot = (middle > threshold) & (middle > heights[:-2]) & (middle >= heights[2:])
        bearings = signed(record.bearings_deg[1:-1][is_plot])
        scans.append((time, {Detection([[it]], time, sensor) for it in bearings}))
    # Tentative tracks take only the plots that confirmed ones leave.
    initiator = MultiMeasurementInitiator(
        prior_state=GaussianState([0, 0], np.diag([0, 0.2**2])),
        deleter=UpdateTimeStepsDeleter(time_steps_since_update=tentative_misses),
        data_associator=GNNWith2DAssignment(hypothesiser),
        updater=updater,
        measurement_model=sensor,
        min_points=3,
    )
    tracker = MultiTargetTracker(
        initiator=initiator,
        deleter=UpdateTimeStepsDeleter(time_steps_since_update=misses),
        detector=scans,
        data_associator=GNNWith2DAssignment(hypothesiser),
        updater=updater,
    )
    return [
        (
            np.array([(state.timestamp - START).total_seconds() for state in track]),
            np.array([state.state_vector[0, 0] for state in track]),
            sum(isinstance(state, Update) for state in track),
        )
        for track in {track for _, tracks in tracker for track in tracks}
    ]


def holds(tracks: list[Track], first: float, last: float, steps: int) -> bool:
    near = (abs(it[1] - first - (last - first) * it[0] / SECONDS) < DEGREES for it in tracks)
    return any(it.sum() >= HELD * steps for it in near)


def beams(scene: echosift.Scene) -> Any:
    return echosift.bearing_time_record(scene.samples, scene.rate, array=scene.positions, threads=1)


def thresholds() -> tuple[float, list[int]]:
    """Our highest rate that gives no track in the noise, and each peer's most plots there."""
    empty: Any = {"first": [], "last": [], "snr": [], "seconds": 3600 * NOISE_HOURS}
    noise = echosift.simulate("sources", **empty, **ARRAY)
    record, rates = beams(noise), (10 ** (-tenths / 10) for tenths in range(40))
    rate = next(it for it in rates if not ours(noise, false_tracks_per_hour=it))
    return rate, [max((track[2] for track in peer(record, it)), default=0) for it in PEERS]


def shares_held(snr: float, trials: int, rate: float, longest: list[int]) -> Any:
    """By echosift at that rate and at its default, and by each peer."""
    held = np.zeros(2 + len(PEERS))
    for seed in range(1, trials + 1):
        first, last = np.random.default_rng(seed).uniform(-45, 45, 2)
        course = {"first": [first], "last": [last], "snr": [snr], "seconds": SECONDS}
        scene = echosift.simulate("sources", seed=seed, **course, **ARRAY)
        record = beams(scene)
        found = [ours(scene, false_tracks_per_hour=rate), ours(scene)] + [
            [track for track in peer(record, settings) if track[2] > most]
            for settings, most in zip(PEERS, longest, strict=True)
        ]
        held += [holds(it, first, last, len(record.times_s)) for it in found]
    return (held / trials).round(2)


def main() -> None:
    trials, (rate, longest) = int(sys.argv[1]) if len(sys.argv) > 1 else 30, thresholds()
    print(f"no false track at {rate:.2g} an hour, or with more than {longest} plots")
    print("snr_db,echosift,echosift by default,peer,each peer")
    for snr in range(-28, -20):
        shares = shares_held(snr, trials, rate, longest)
        print(snr, *shares[:2], shares[2:].max(), shares[2:], sep=",", flush=True)


if __name__ == "__main__":
    main()
