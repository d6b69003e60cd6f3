"""The speed of beams, the Doppler bank and tracking, and their accuracy on real arrays.

python benchmarks/sonar.py speed
python benchmarks/sonar.py real DATA    # a folder that holds talkers/ and fish-array/
"""

from __future__ import annotations

import csv
import sys
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import fft, optimize, signal

import echosift


def seconds(job: Callable[[], object]) -> float:
    return min(timeit.repeat(job, number=1, repeat=3))


def compare(name: str, ours: Callable[[], Any], peer: Callable[[], Any]) -> None:
    agreement = np.corrcoef(np.ravel(ours()), np.ravel(peer()))[0, 1]
    own, other = seconds(ours), seconds(peer)
    print(f"{name}: {own:.4f} s, NumPy {other:.4f} s, {other / own:.1f} times", end="")
    print(f"; the results correlate by {agreement:.4f}")


def beams(channels: int, conventional: bool) -> None:
    """The same frames, bins and beams, in single precision, with the steering made beforehand."""
    scene = echosift.simulate("sources", channels=channels, spacing=1.5, seconds=120)
    samples, rate, places = scene.samples, scene.rate, np.asarray(scene.positions)

    def ours() -> Any:
        return echosift.bearing_time_record(samples, rate, array=places, conventional=conventional)

    record, crossing = ours(), np.ptp(places[:, 0]) / 1500
    highest = max(channels / 2, 12) / crossing
    length = 2 ** int(np.ceil(np.log2(rate * max(4 * crossing, 64 / highest))))
    bins = np.arange(2, int(highest / rate * length) + 1)
    leads = np.outer(places[:, 0], np.sin(np.radians(record.bearings_deg))) / 1500
    steering = np.exp(2j * np.pi * bins[:, None, None] * rate / length * leads).astype("c8")
    window, step = (
        signal.get_window("hann", length).astype("f4"),
        round(2 * record.times_s[0] * rate),
    )

    def level(block: Any) -> Any:
        frames = np.lib.stride_tricks.sliding_window_view(block, length, axis=0)[:: length // 2]
        spectra = np.ascontiguousarray(fft.rfft(frames * window, workers=-1)[..., bins].T)
        spectra /= np.linalg.norm(spectra, axis=2, keepdims=True)
        matrix = spectra @ spectra.conj().swapaxes(1, 2) + 3e-3 * np.eye(channels, dtype="f4")
        matrix = matrix if conventional else np.linalg.inv(matrix)
        powers = np.log(np.einsum("fmb,fmb->fb", steering.conj(), matrix @ steering).real).mean(0)
        return powers if conventional else -powers

    def peer() -> Any:
        return [level(samples[at : at + step]) for at in range(0, len(samples) - step + 1, step)]

    name = f"{'conventional' if conventional else 'MVDR'}, {channels} channels"
    compare(name, lambda: ours().levels_db, peer)


def bank(sweep: float, pings: int = 20) -> None:
    """The peer's replicas and their transforms are made beforehand, and it too keeps only the
    pulse's band. echosift's times hold all of its set-up."""
    pulse = {"rate": 48000, "frequency": 7000, "sweep": sweep, "pulse_seconds": 0.5}
    scene = echosift.simulate("targets", pings=pings, ping_interval=10, reverberation=-20, **pulse)
    samples, rate, replica = np.ravel(scene.samples), scene.rate, np.asarray(scene.replica).ravel()
    each = samples.reshape(pings, -1)
    options: Any = {"replica": replica, "speeds": (-15, 15), "gate": (0, 7000)}

    ping = echosift.range_doppler(each[0], rate, **options)
    step = round((ping.ranges_m[1] - ping.ranges_m[0]) / 750 * rate)
    kept = fft.next_fast_len(each.shape[1] // step + 1, real=True)
    bins = round(7000 / rate * kept * step) - kept // 2 + np.arange(kept)
    scales = (1500 + ping.speeds_m_s) / (1500 - ping.speeds_m_s)
    fine = signal.resample(replica, 16 * len(replica))
    times = 16 * np.outer(scales, np.arange(round(1.03 * len(replica))))
    replicas = np.interp(times, np.arange(len(fine)), fine, right=0).astype("f4")

    def transforms() -> Any:
        return fft.rfft(replicas, kept * step, workers=-1)[:, bins].conj()

    def powers(samples: Any, responses: Any) -> Any:
        spectrum = fft.rfft(samples, kept * step)[bins]
        echoes = fft.ifft(responses * spectrum, workers=-1, overwrite_x=True)
        echoes = echoes[:, : len(ping.ranges_m)]
        return echoes.real**2 + echoes.imag**2

    def echoes(powers: Any) -> Any:
        """Cells far over the median of 257 independent ones, which is taken at every 42nd."""
        stride = int(np.ceil(rate / step / max(sweep, 3)))
        cells = powers[:, ::stride]
        windows = np.lib.stride_tricks.sliding_window_view(cells, min(257, cells.shape[1]), axis=1)
        middle = windows.shape[2] // 2
        medians = np.partition(windows[:, ::42], middle)[..., middle]
        nearest = (np.arange(powers.shape[1]) // stride - middle + 21) // 42
        return np.nonzero(powers > (30 * medians)[:, nearest.clip(0, medians.shape[1] - 1)])

    name, responses = f"bank of {len(scales)} speeds, sweep of {sweep} Hz", transforms()
    compare(
        f"{name}, one map with the replicas' transforms",
        lambda: echosift.range_doppler(each[0], rate, **options).levels_db,
        lambda: 10 * np.log10(powers(each[0], transforms())),
    )
    own = seconds(lambda: echosift.detect(samples, rate, ping_interval=10, **options))
    alone = seconds(lambda: [powers(it, responses).max() for it in each])
    whole = seconds(lambda: [echoes(powers(it, responses)) for it in each])
    print(f"  the echoes of {pings} pings: {own:.3f} s, NumPy {whole:.3f} s,", end=" ")
    print(f"{whole / own:.1f} times; its bank alone {alone:.3f} s, {alone / own:.1f} times")


def speed() -> None:
    for channels, conventional in [(24, False), (24, True), (64, False)]:
        beams(channels, conventional)
    for sweep in (0, 1000):
        bank(sweep)
    samples = np.random.default_rng(0).standard_normal((36 * 48000, 64), dtype="f4")
    for spacing in (0.03, 0.75):
        places = np.outer(spacing * np.arange(64), [1, 0, 0])
        taken = timeit.timeit(partial(echosift.track, samples, 48000, array=places), number=1)
        print(f"64 channels {spacing} m apart at 48 kHz: {36 / taken:.1f} times real time")


def talkers(folder: Path) -> None:
    with open(folder / "truth.csv") as file:
        truth = list(csv.DictReader(file))
    for name in dict.fromkeys(row["file"] for row in truth):
        points = echosift.track(folder / name, array=folder / "geometry.csv", sound_speed=343)
        tracks = [points[points.track == number] for number in np.unique(points.track)]
        tracks.sort(key=lambda track: -np.nansum(10 ** (track.snr_db / 10)))
        print(
            [float(row["bearing_deg"]) for row in truth if row["file"] == name],
            [(round(float(np.median(it.bearing_deg)), 1), len(it)) for it in tracks],
        )


def knocks(folder: Path) -> None:
    """Knocks found by their level, timed by cross-correlation, and placed by SciPy."""
    [path], geometry = folder.glob("*.flac"), folder / "geometry.csv"
    samples, rate = echosift.read(path)
    places = np.loadtxt(geometry, delimiter=",", skiprows=1)[:, 1:]
    events = echosift.detect(path, array=geometry, sound_speed=1484, locate=True)
    band = signal.butter(4, (100, 1200), "bandpass", fs=rate, output="sos")
    samples = signal.sosfiltfilt(band, samples, axis=0)
    envelope = abs(signal.hilbert(samples[:, 3]))
    peaks, _ = signal.find_peaks(envelope, distance=rate // 10)
    distances = []
    for peak in sorted(sorted(peaks, key=lambda peak: -envelope[peak])[:13]):
        knock = samples[peak - rate // 100 : peak + rate // 50]
        fine = signal.resample(knock, 16 * len(knock))
        lags = [signal.correlate(it, fine[:, 3]).argmax() + 1 - len(fine) for it in fine.T]
        paths = np.array(lags) / 16 / rate * 1484

        def residuals(at: Any, paths: Any = paths) -> Any:
            errors = np.linalg.norm(places - at, axis=1) - paths
            return errors - errors.mean()

        fits = [optimize.least_squares(residuals, start + 0.1) for start in places]
        best = min(fits, key=lambda fit: fit.cost).x
        own = events[(events.start_s < peak / rate + 0.005) & (events.end_s > peak / rate - 0.005)]
        event = own[own.score.argmax()] if len(own) else None
        found = [np.nan] * 4 if event is None else [event.x_m, event.y_m, event.z_m, event.error_m]
        distances.append(np.linalg.norm(best - found[:3]))
        print(f"{peak / rate:.2f} s: {best.round(2)} {np.round(found, 2)} {distances[-1]:.3f} m")
    print(f"{np.sum(np.array(distances) < 0.15)} of 13 lie within 0.15 m")


if __name__ == "__main__":
    if sys.argv[1] == "speed":
        speed()
    else:
        talkers(Path(sys.argv[2], "talkers"))
        knocks(Path(sys.argv[2], "fish-array"))
