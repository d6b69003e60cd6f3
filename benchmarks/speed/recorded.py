"""The default detector beside PCEN, on one thread: python -m benchmarks.speed.recorded FOLDER..."""

import argparse
from functools import partial
from pathlib import Path

from . import machine
from .detectors import RATE, pcen_events
from .harness import best_of, duration, ratio

BUDGET_S = 3.0


def compare(folder: Path) -> list[str]:
    paths = sorted(
        it for it in folder.resolve().iterdir() if it.suffix.lower() in {".wav", ".flac"}
    )
    pcen_events(paths[0], RATE)  # Loads and compiles what it uses.
    theirs = best_of(lambda: [pcen_events(path) for path in paths], BUDGET_S)[0]
    ours = best_of(partial(machine.echosift, "detect", *paths), BUDGET_S)[0]
    return [folder.name, duration(theirs), duration(ours), ratio(theirs / ours, 1)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="of mono WAV or FLAC recordings")
    folders = parser.parse_args().folders
    machine.program("echosift")
    print("| Recordings | soundfile and librosa's PCEN | `detect` | Ratio |")
    print("| --- | --- | --- | --- |")
    for folder in folders:
        print("|", " | ".join(compare(folder)), "|", flush=True)


if __name__ == "__main__":
    main()
