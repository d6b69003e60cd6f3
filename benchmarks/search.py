"""The figures of docs/search.md: python -m benchmarks.search DATA

DATA has a folder for each annotated set, with its recordings, truth.csv, perhaps effort.csv, and
set.json. That gives the set's `band`, its `target` label and the least `overlap` of a hit.
"""

import argparse
import csv
import io
import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from scipy import ndimage, signal
from sklearn.metrics import adjusted_mutual_info_score

from .speed import machine
from .speed.harness import best_of, duration, figure

Rows = list[dict[str, Any]]
EXAMPLES, VERDICTS, BUDGET_S = 5, 30, 1.0
#: The score from which `summary` counts a row under its label.
ALIKE = 0.5


def read(text: str, folder: Path = Path()) -> Rows:
    rows: Rows = list(csv.DictReader(io.StringIO(text)))
    for row in rows:
        row["file"] = str(folder / row["file"])
        row.update({it: float(row[it]) for it in ("start_s", "end_s", "score") if row.get(it)})
    return rows


def saved(rows: Rows, name: str) -> Path:
    path = Path(machine.SCRATCH, name)
    with open(path, "w", newline="") as file:
        writer = csv.DictWriter(file, list({it: None for row in rows for it in row}))
        writer.writeheader()
        writer.writerows(rows)
    return path


def overlap(a: dict[str, Any], b: dict[str, Any]) -> float:
    """The time in both over the time in either."""
    shared = min(a["end_s"], b["end_s"]) - max(a["start_s"], b["start_s"])
    either = max(a["end_s"], b["end_s"]) - min(a["start_s"], b["start_s"])
    return float(shared / either) if a["file"] == b["file"] else -1


class Set:
    def __init__(self, folder: Path) -> None:
        self.folder, self.about = folder, json.loads((folder / "set.json").read_text())
        self.truth = read((folder / "truth.csv").read_text(), folder)
        self.targets = [row for row in self.truth if row["label"] == self.about["target"]]
        band = dict(zip(("low_hz", "high_hz"), self.about["band"], strict=True))
        self.examples = [row if row["low_hz"] else row | band for row in self.targets[:EXAMPLES]]

    def search(self, *tables: Rows) -> Rows:
        likes = [it for n, rows in enumerate(tables) for it in ("--like", saved(rows, f"{n}.csv"))]
        return read(machine.echosift("detect", self.folder, *likes))

    def score(self, events: Rows, seen: Rows) -> dict[str, Any]:
        """Calls that were `seen` or are marked "possible" count neither way, like rows on them."""
        spare = seen + [row for row in self.truth if "possible" in row["label"]]
        wanted = [row for row in self.targets if not self.among(row, seen)]
        truth = saved(
            wanted + [row | {"label": "possible", "verdict": ""} for row in spare], "truth.csv"
        )
        effort = self.folder / "effort.csv"
        rule = ["--min-overlap", self.about["overlap"], "--dont-care", "possible", "--json"]
        rule += ["--effort", effort] if effort.exists() else []
        result: dict[str, Any] = json.loads(
            machine.echosift("score", saved(events, "events.csv"), truth, *rule)
        )
        return result

    def among(self, row: dict[str, Any], rows: Rows) -> bool:
        return any(overlap(row, other) >= self.about["overlap"] for other in rows)

    def precision(self, examples: Rows) -> float:
        return float(self.score(self.search(examples), examples)["average_precision"])

    def after_verdicts(self, example: dict[str, Any]) -> list[float]:
        """The average precision of the rows not yet judged, without the verdicts and with them."""
        ranked = sorted(self.search([example]), key=lambda row: -row["score"])
        judged = [dict(row) for row in ranked if not self.among(row, [example])][:VERDICTS]
        for row in judged:
            row["verdict"] = "accepted" if self.among(row, self.targets) else "rejected"
        rankings = ranked, self.search([example], judged)
        return [self.score(it, [example, *judged])["average_precision"] for it in rankings]

    def best_kind(self) -> float:
        """After `detect` with no hints, the F1 of the kind that matches the target best."""
        events = saved(read(machine.echosift("detect", self.folder)), "detected.csv")
        rows = read(machine.echosift("cluster", events))
        kinds = ([row for row in rows if row["kind"] == it] for it in {it["kind"] for it in rows})
        return max(self.score(kind, [])["f1"] or 0.0 for kind in kinds)

    def agreement(self) -> float:
        """The adjusted mutual information of the annotations' kinds and their labels."""
        hidden = saved([row | {"label": ""} for row in self.truth], "hidden.csv")
        kinds = [row["kind"] for row in read(machine.echosift("cluster", hidden))]
        return float(adjusted_mutual_info_score([row["label"] for row in self.truth], kinds))

    def match_template(self) -> list[Any]:
        """The peaks of the first example's normalised correlation with each log spectrogram."""
        example, pictures = self.examples[0], {}
        for path in sorted(it for it in self.folder.iterdir() if it.suffix in (".wav", ".flac")):
            samples, rate = soundfile.read(path, dtype="float32")
            size = 1 << round(np.log2((example["end_s"] - example["start_s"]) * rate / 8))
            hertz, times, power = signal.spectrogram(samples, rate, "hann", size, 3 * size // 4)
            power = power[(hertz >= self.about["band"][0]) & (hertz <= self.about["band"][1])]
            pictures[str(path)] = times, np.log1p(power / (np.median(power, 1)[:, None] + 1e-30))
        times, picture = pictures[example["file"]]
        template = picture[:, (times >= example["start_s"]) & (times <= example["end_s"])]
        peaks, width = [], template.shape[1]
        for _, picture in pictures.values():
            products = signal.oaconvolve(picture, template[:, ::-1] - template.mean(), "same", 1)
            mean, square = (
                ndimage.uniform_filter1d(it.mean(0), width) for it in (picture, picture**2)
            )
            trace = products.sum(0) / np.sqrt(np.maximum(square - mean**2, 1e-9))
            peaks.append(signal.find_peaks(trace, distance=width)[0])
        return peaks

    def accuracy(self) -> list[str]:
        one = np.mean([self.precision([example]) for example in self.examples])
        before, after = np.mean([self.after_verdicts(it) for it in self.examples], 0)
        figures = [one, self.precision(self.examples), before, after, self.best_kind()]
        has_kinds = len({row["label"] for row in self.truth}) > 3
        return [*(f"{it:.3f}" for it in figures), f"{self.agreement():.3f}" if has_kinds else ""]

    def threshold(self) -> list[str]:
        """Precision and recall of all the rows from one example, then of those that are alike."""
        searches = [(self.search([example]), [example]) for example in self.examples]
        figures = []
        for least in (-np.inf, ALIKE):
            scores = [
                self.score([row for row in rows if row["score"] >= least], seen)
                for rows, seen in searches
            ]
            figures += [np.mean([it[name] for it in scores]) for name in ("precision", "recall")]
        return [f"{it:.2f}" for it in figures]

    def speed(self) -> list[str]:
        detect = partial(machine.echosift, "detect", self.folder)
        search = partial(detect, "--like", saved(self.examples[:1], "example.csv"))
        with machine.one_core():
            times = [best_of(it, BUDGET_S)[0] for it in (search, detect, self.match_template)]
        return [*map(duration, times), figure(times[0] / times[1]), figure(times[2] / times[0])]


TABLES = {
    "accuracy": ["One example", "Five", "The rest", "With verdicts", "Best kind", "Agreement"],
    "threshold": ["All rows: precision", "Recall", f"From {ALIKE}: precision", "Recall"],
    "speed": ["Search", "Detection", "Templates", "Search over detection", "Templates over search"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=TABLES)
    arguments = parser.parse_args()
    machine.program("echosift")
    sets = [Set(it.parent) for it in sorted(arguments.data.resolve().glob("*/set.json"))]
    for name in [arguments.only] if arguments.only else TABLES:
        print(f"\n| Set | {' | '.join(TABLES[name])} |\n|---|{'---|' * len(TABLES[name])}")
        for data in sets:
            print(f"| {data.folder.name} | {' | '.join(getattr(data, name)())} |", flush=True)


if __name__ == "__main__":
    main()
