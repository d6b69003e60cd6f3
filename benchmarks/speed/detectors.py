"""The rows that go from a WAV file to a table of events.

echosift's command line is timed as a whole process; the peers and the package, once imported. The
check is the share of the pings that were found, and the number of events for each ping.
"""

import csv
import io
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from . import machine, sounds
from .harness import Array, Inputs, Peer, Row, Work

RATE, FFT, HOP, BAND = 48_000, 1_024, 512, (2_000, 10_000)


def recording(scale: float, share: float) -> Inputs:
    seconds = 600 * scale * share
    return {"path": sounds.pings(seconds), "pings": sounds.ping_times(seconds)}


def detection(
    inputs: Inputs, run: Callable[[], Any], starts: Callable[[Any], Iterable[Any]]
) -> Work:
    def check(result: Any) -> list[float]:
        times, pings = np.array([float(start) for start in starts(result)]), inputs["pings"]
        return [(abs(times - pings[:, None]) < 0.2).any(1).mean(), len(times) / len(pings)]

    return Work(run, check)


def command_line(options: list[str], inputs: Inputs) -> Work:
    run = partial(machine.echosift, "detect", inputs["path"], *options)
    return detection(
        inputs, run, lambda text: (row["start_s"] for row in csv.DictReader(io.StringIO(text)))
    )


def package(options: dict[str, Any], inputs: Inputs) -> Work:
    import pandas

    import echosift

    run = partial(echosift.detect, inputs["path"], **options)
    return detection(inputs, run, lambda events: pandas.DataFrame(events)["start_s"])


def events(level: Array, threshold: float) -> Array:
    """The start and end, in seconds, of each run of frames above a multiple of the median."""
    edges = np.flatnonzero(np.diff(level > threshold * np.median(level), prepend=0, append=0))
    return edges.reshape(-1, 2) * HOP / RATE


def auvux_energy(inputs: Inputs) -> Work:
    """Blocks that stay in the cache, from the file to the band's energy."""
    from auvux import dsp

    dsp.set_num_threads(1)
    stft = dsp.STFT(sr=RATE, n_fft=FFT, hop_length=HOP, center=False, backend="cpu")
    band = slice(*(round(hz / RATE * FFT) for hz in BAND))

    def run() -> Array:
        energy = []
        for block in soundfile.blocks(inputs["path"], 129 * HOP, FFT - HOP, dtype="float32"):
            if len(block) >= FFT:
                parts = stft(block).T[:, band].view(np.float32)
                energy.append(np.vecdot(parts, parts))
        return events(np.concatenate(energy), 3)

    return detection(inputs, run, lambda table: table[:, 0])


def pcen_events(path: Path, frames: int = -1) -> Array:
    """Every bin against its own running level, at one resolution."""
    import librosa

    samples, rate = soundfile.read(path, frames, dtype="float32")
    magnitude = abs(librosa.stft(samples, n_fft=FFT, hop_length=HOP))
    return events(librosa.pcen(magnitude * 2**31, sr=rate, hop_length=HOP).max(0), 2)


def librosa_pcen(inputs: Inputs) -> Work:
    run = partial(pcen_events, inputs["path"])
    run(RATE)  # Loads and compiles what it uses.
    return detection(inputs, run, lambda table: table[:, 0])


ROWS = [
    Row(
        "detect-energy",
        "`detect --method energy`, 10 min",
        recording,
        [Peer("soundfile and auvux-dsp", auvux_energy, 2)],
        rust=partial(command_line, ["--method", "energy", "--band", "{}:{}".format(*BAND)]),
        python=partial(package, {"method": "energy", "band": BAND}),
        absolute=0.2,
    ),
    Row(
        "detect-auto",
        "`detect`, 10 min",
        recording,
        [Peer("soundfile and librosa's PCEN", librosa_pcen, 2, largest=1)],
        rust=partial(command_line, []),
        python=partial(package, {}),
        absolute=0.2,
    ),
]
