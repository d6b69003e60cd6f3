"""The figures of docs/passages.md: python benchmarks/ships.py SCRATCH [--data FOLDER] [PART...]

Simulated scenes are kept in SCRATCH, and take 3.5 GB. FOLDER holds the real recordings: `ships`
with its manifest, and a folder of recordings for each set of animal sounds.
"""

import argparse
import csv
import io
import itertools
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from numpy.typing import NDArray
from scipy import signal

PROGRAM = Path(__file__).resolve().parents[1] / "target/release/echosift"
ANIMALS = ["humpback", "toadfish", "minke", "right-whale", "right-whale-2", "dolphins"]
BACKGROUND = "right-whale-2/NOPP6_EST_20090328_000000.flac"
Row = dict[str, str]
Reading = tuple[float, int] | None


def run(*arguments: object) -> list[Row]:
    done = subprocess.run([PROGRAM, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return list(csv.DictReader(io.StringIO(done.stdout)))


def read(path: Path) -> list[Row]:
    return list(csv.DictReader(path.read_text().splitlines()))


def reading(row: Row) -> Reading:
    return (float(row["shaft_hz"]), int(row["blades"])) if row["blades"] else None


def agree(first: Reading, second: Reading) -> bool:
    """Whether two readings are the same, if both are given."""
    return (
        not first or not second or (first[1] == second[1] and abs(first[0] / second[0] - 1) < 0.03)
    )


def demon(path: Path) -> Reading:
    return reading(run("features", path, "--features", "demon", "--hop", 600)[0])


def day(scratch: Path, passages: int, seed: int) -> None:
    """A row is right if its closest approach is within a minute of a vessel's that has no other."""
    scene = scratch / f"day-{passages}-{seed}.wav"
    if not scene.exists():
        run(
            "simulate",
            "traffic",
            "-o",
            scene,
            "--seconds",
            86400,
            "--passages",
            passages,
            "--seed",
            seed,
        )
    rows, truth = run("passages", scene), read(scene.with_suffix(".truth.csv"))
    left, errors, readings = list(rows), [], []
    for ship in truth:
        away = [abs(float(row["closest_s"] or "inf") - float(ship["closest_s"])) for row in left]
        if min(away, default=np.inf) > 60:
            print("  missed", *ship.values())
            continue
        errors.append(min(away))
        readings.append((reading(left.pop(int(np.argmin(away)))), reading(ship)))
    for row in left:
        print("  false", *row.values())
    print(f"Seed {seed}: {len(errors)} of {len(truth)} found, {len(left)} false rows")
    if errors:
        given, wrong = sum(bool(it) for it, _ in readings), sum(not agree(*it) for it in readings)
        print(
            f"  closest approach off by {np.median(errors):.1f} s in the median;",
            f"{given} read, {wrong} wrongly",
        )


def fleet(scratch: Path, seed: int) -> None:
    folder = scratch / f"fleet-{seed}"
    if not folder.exists():
        run("simulate", "fleet", "-o", folder, "--seed", seed)
    pairs = [(demon(folder / row["path"]), reading(row)) for row in read(folder / "manifest.csv")]
    given, wrong = sum(bool(it) for it, _ in pairs), [it for it in pairs if not agree(*it)]
    print(f"Fleet {seed}: {given} of {len(pairs)} read, {len(wrong)} wrongly", *wrong)


def readings(scratch: Path, data: Path) -> None:
    blades: dict[str, set[int]] = defaultdict(set)
    given, disagreeing = [0, 0], 0
    for row in read(data / "ships/manifest.csv"):
        samples, rate = soundfile.read(data / "ships" / row["path"])
        found = []
        for part in [samples, *np.array_split(samples, 2)]:
            soundfile.write(scratch / "part.wav", part, rate, "FLOAT")
            found.append(demon(scratch / "part.wav"))
        print(" ", row["path"], row["group"], *found)
        blades[row["group"]] |= {it[1] for it in found if it}
        given = [given[0] + bool(found[0]), given[1] + all(found)]
        disagreeing += not all(agree(first, second) for first in found for second in found)
    mixed = sum(len(counts) > 1 for counts in blades.values())
    print(
        f"Real ships: {given[0]} read, {given[1]} in both halves too;",
        f"{disagreeing} disagree; {mixed} vessels have two blade counts",
    )


def looped(ship: NDArray[Any], rate: int, length: int) -> NDArray[Any]:
    """The recording again and again, with half a second's cross-fade."""
    fade, hop = np.sin(np.linspace(0, np.pi / 2, rate // 2)), len(ship) - rate // 2
    piece = ship * np.concatenate([fade, np.ones(len(ship) - 2 * len(fade)), fade[::-1]])
    sound = np.zeros(length + len(ship))
    for start in range(0, length, hop):
        sound[start : start + len(piece)] += piece
    return sound[:length]


def lineless(ship: NDArray[Any], rate: int) -> NDArray[Any]:
    """Gaussian noise with the recording's spectrum, smoothed over 30 Hz."""
    hertz, power = signal.welch(ship, rate, nperseg=rate // 16)
    noise = np.fft.rfft(np.random.default_rng(len(ship) + ship.argmax()).standard_normal(len(ship)))
    gains = np.interp(np.fft.rfftfreq(len(ship), 1 / rate), hertz, np.sqrt(power))
    return np.fft.irfft(noise * gains, len(ship))


def faded(scratch: Path, data: Path) -> None:
    """Each real ship in a real background, and `rise_db` over it above 30 Hz at the middle."""
    background, rate = soundfile.read(data / BACKGROUND)
    high_pass = signal.butter(4, 30, "highpass", fs=rate, output="sos")
    times, scene = (np.arange(len(background)) - len(background) / 2) / rate, scratch / "faded.wav"
    for name, rise_db in itertools.product(["looped", "once", "Hann", "noise alone"], [20, 10]):
        counts = []
        for number, row in enumerate(read(data / "ships/manifest.csv")):
            ship, own_rate = soundfile.read(data / "ships" / row["path"])
            ship = signal.resample_poly(ship - ship.mean(), rate, own_rate)
            ship = lineless(ship, rate) if name == "noise alone" else ship
            ship *= 10 ** (rise_db / 20) * np.divide(
                *(signal.sosfilt(high_pass, it).std() for it in (background, ship))
            )
            if name == "looped":
                sound = looped(ship, rate, len(background)) / np.hypot(1, times / 40) ** 1.5
            else:
                before = round((100 + 33.3 * number) * rate)
                sound = np.pad(
                    ship * signal.windows.tukey(len(ship), 1 if name == "Hann" else 0.4),
                    (before, len(background) - len(ship) - before),
                )
            soundfile.write(scene, background + sound, rate, "FLOAT")
            counts.append(len(run("passages", scene)))
        print(f"{name}, {rise_db} dB: {counts.count(1)} of {len(counts)} give one row", counts)


def animals(data: Path) -> None:
    for name in ANIMALS:
        rows = run("passages", data / name)
        print(f"{name}: {len(rows)} rows")
        for row in rows:
            print(" ", *row.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("parts", nargs="*", help="day, weather, fleet, readings, faded or animals")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    given.scratch.mkdir(exist_ok=True)
    parts = {
        "day": lambda: day(given.scratch, 40, given.seed),
        "weather": lambda: day(given.scratch, 0, given.seed),
        "fleet": lambda: fleet(given.scratch, given.seed),
        "readings": lambda: readings(given.scratch, given.data),
        "faded": lambda: faded(given.scratch, given.data),
        "animals": lambda: animals(given.data),
    }
    for name in given.parts or list(parts)[: None if given.data else 3]:
        parts[name]()


if __name__ == "__main__":
    main()
