"""`echosift levels` beside pypam and SciPy: python benchmarks/levels.py RECORDING [--no-timing]

It needs lifewatch-pypam. The recording is of one channel; its minutes are compared.
"""

import argparse
import csv
import io
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyhydrophone
import pypam
import soundfile
from numpy.typing import NDArray
from scipy import signal

PROGRAM = Path(__file__).resolve().parents[1] / "target/release/echosift"
EVERY_S, SENSITIVITY = 60, -170


def ours(path: Path, bands: str) -> str:
    options = ["--bands", bands, "--every", EVERY_S, "--sensitivity", SENSITIVITY, "--threads", 1]
    command = [str(word) for word in (PROGRAM, "levels", path, *options)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def theirs(path: Path, bands: str) -> Any:
    """pypam's density in each interval and band."""
    rate = soundfile.info(path).samplerate
    hydrophone = pyhydrophone.hydrophone.Hydrophone(
        "any", "any", 0, SENSITIVITY, 0, 2, "%Y%m%d_%H%M%S"
    )
    file = pypam.acoustic_file.AcuFile(path, hydrophone, 1.0, gridded=False)
    spectra = file.psd(binsize=EVERY_S, nfft=rate, fft_overlap=0.5, db=False)["band_density"]
    if bands == "millidecade":
        limits = pypam.utils.get_hybrid_millidecade_limits([0, rate / 2], rate)
    else:
        limits = pypam.utils.get_decidecade_limits([10, rate / 2], rate)
    return pypam.utils.spectra_ds_to_bands(spectra, *limits, fft_bin_width=1.0)


def welch(path: Path) -> list[NDArray[Any]]:
    """The spectra alone, in single precision, with no bands and no table."""
    rate = soundfile.info(path).samplerate
    blocks = soundfile.blocks(path, EVERY_S * rate, dtype="float32")
    return [signal.welch(block, rate, nperseg=rate)[1] for block in blocks if len(block) >= rate]


def compare(path: Path, bands: str) -> None:
    peer, rows = theirs(path, bands), list(csv.DictReader(io.StringIO(ours(path, bands))))
    # pypam adds a remainder to the last interval.
    rows = [row for row in rows if float(row["start_s"]) < EVERY_S * (len(peer) - 1)]
    start, low, high, level = (
        np.array([float(row[name]) for row in rows])
        for name in ("start_s", "low_hz", "high_hz", "level_db")
    )
    lows, highs = peer.lower_frequency.values, peer.upper_frequency.values
    band = np.searchsorted(lows, low - 0.01)
    edges = max(np.abs(lows[band] - low).max(), np.abs(highs[band] - high).max())
    errors = np.abs(
        peer.values[(start // EVERY_S).astype(int), band] + 10 * np.log10(high - low) - level
    )
    # pypam leaves a recording's offset in the band at 1 Hz, and one bin out of the topmost band.
    inner = errors[(low > 1) & (high < highs[-1])]
    print(f"{bands}: edges within {edges:.5f} Hz; {len(inner)} levels within {inner.max():.3f} dB")


def seconds(job: Callable[[], object]) -> float:
    times = []
    for _ in range(2):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def race(path: Path, bands: str) -> None:
    jobs = [lambda: ours(path, bands), lambda: theirs(path, bands), lambda: welch(path)]
    own, peer, scipy = map(seconds, jobs)
    print(f"{bands}: {own:.3f} s; pypam {peer / own:.1f} times that, SciPy {scipy / own:.1f} times")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path)
    parser.add_argument("--no-timing", action="store_true")
    given = parser.parse_args()
    for kind in ("decidecade", "millidecade"):
        compare(given.recording, kind)
        if not given.no_timing:
            race(given.recording, kind)
