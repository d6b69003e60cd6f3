"""Stores a tiny model of each method, and its answer for probe.wav, with the echosift on the PATH.

Run it when the format gains a version or a method. Models that are already here are kept.
"""

import json
import subprocess
import tempfile
import wave
from pathlib import Path

import numpy as np

VERSION, RATE = 2, 2000
HERE = Path(__file__).parent
SMALL = "--coefficients 4 --filters 8 --states 2 --jumps 1 --mixtures 2 --words 5"
PIPELINES = {
    "auto": "",
    "moments-linear": f"--method moments --classifier linear {SMALL}",
    "hmm-gmm": f"--method hmm {SMALL}",
    "hmm-discrete": f"--method hmm --emission discrete --topology left-right {SMALL}",
    "boaw-svm": f"--method boaw {SMALL}",
    "boaw-knn": f"--method boaw --classifier knn {SMALL}",
    "moments-svm": f"--method moments --multiclass one-against-all {SMALL}",
    "moments-lpcc": f"--method moments --features lpcc --kernel linear {SMALL}",
}


def write_tone(path: Path, hz: float, rate: int, seed: int) -> None:
    """A tone so faint that no model is certain of it."""
    noise = np.random.default_rng(seed).standard_normal(rate)
    samples = 0.1 * noise + 0.05 * np.sin(2 * np.pi * hz / rate * np.arange(rate))
    path.parent.mkdir(exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(np.round(samples * 32768).astype("<i2").tobytes())


def main(data: Path) -> None:
    for seed in range(12):
        label, hz = [("low", 200), ("middle", 450), ("high", 800)][seed % 3]
        write_tone(data / label / f"{seed}.wav", hz, RATE, seed)
    probe, answers_path = HERE / "probe.wav", HERE / "answers.json"
    if not probe.exists():
        write_tone(probe, 350, 3000, 99)
    answers = json.loads(answers_path.read_text()) if answers_path.exists() else []
    for name, options in PIPELINES.items():
        model = HERE / f"v{VERSION}-{name}.model"
        # Version 2 changed only the default method.
        if not model.exists() and name == "auto":
            subprocess.run(["echosift", "train", data, "-o", model, *options.split()], check=True)
            table = subprocess.check_output(["echosift", "classify", model, probe], text=True)
            nearest, probability = table.splitlines()[1].split(",")[-2:]
            answers.append([model.name, nearest, float(probability)])
    answers_path.write_text("[\n" + ",\n".join(map(json.dumps, answers)) + "\n]\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
