"""Whole commands, from the start of the process to its exit, and what a second thread gains."""

import functools
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from .harness import best_of, duration, figure, ratio
from .machine import SCRATCH, echosift
from .sounds import classes, noise, pings

SPEED_UP_TARGET = 1.7
SPEED_UP_COLUMNS = ["Command", "Input", "One thread", "Two threads", "Speed-up", "Target"]
COMMAND_COLUMNS = ["Command", "Input", "Time", "Times real time"]


@dataclass(frozen=True)
class Job:
    name: str
    command: str
    """The arguments, with a word in capitals for each path that `paths` makes."""
    input: str
    paths: Callable[[], list[Path]] = list
    audio_s: float | None = None

    def runner(self) -> Callable[[int], str]:
        paths = iter(self.paths())
        words = [next(paths) if word.isupper() else word for word in shlex.split(self.command)]
        return lambda threads: echosift(*words, threads=threads)


def speed_up(job: Job, budget_s: float) -> Iterator[list[str]]:
    run = job.runner()
    # A longer budget than usual, since two noisy times go into the figure.
    one, two = (best_of(functools.partial(run, threads), 5 * budget_s)[0] for threads in (1, 2))
    times = duration(one), duration(two), ratio(one / two, SPEED_UP_TARGET)
    yield [f"`{job.command}`", job.input, *times, f"{SPEED_UP_TARGET:g}"]


def end_to_end(job: Job, budget_s: float) -> Iterator[list[str]]:
    seconds = best_of(functools.partial(job.runner(), 2), budget_s)[0]
    pace = figure(job.audio_s / seconds) if job.audio_s else "-"
    yield [f"`{job.command}`", job.input, duration(seconds), pace]


@functools.cache
def folder(files: int, seconds: int, rate: int = 48_000) -> Path:
    path = SCRATCH / f"folder-{files}"
    path.mkdir()
    for index in range(files):
        samples = noise(seconds * rate, 7_919 * index)
        soundfile.write(path / f"take-{index}.wav", samples, rate, "PCM_16")
    return path


@functools.cache
def model() -> Path:
    echosift("train", classes(3, 6), "-o", "given.model", threads=2)
    return SCRATCH / "given.model"


@functools.cache
def table(events: int) -> Path:
    """Events spread over the ten-minute recording."""
    path, name = SCRATCH / f"events-{events}.csv", pings(600).name
    starts = np.linspace(1, 598, events)
    rows = (f"{name},1,{t:.4f},{t + 0.003:.4f},4500,5500,{t % 7:.3f}\n" for t in starts)
    path.write_text("file,channel,start_s,end_s,low_hz,high_hz,score\n" + "".join(rows))
    return path


def on_file(
    name: str,
    command: str,
    seconds: float,
    rate: int = 48_000,
    channels: int = 1,
    suffix: str = "wav",
) -> Job:
    length = f"{seconds / 60:g} min" if seconds >= 60 else f"{seconds:g} s"
    kind = f"{length} {suffix.upper()}, {rate / 1000:g} kHz"
    kind += f", {channels} channels" if channels > 1 else ""
    return Job(name, command, kind, lambda: [pings(seconds, rate, channels, suffix)], seconds)


def on_clips(name: str, command: str, count: int, clips: int) -> Job:
    kind = f"{count} classes of {clips} clips, 5 s at 44.1 kHz"

    def paths() -> list[Path]:
        return [model(), classes(count, clips)] if "MODEL" in command else [classes(count, clips)]

    return Job(name, command, kind, paths, 5 * count * clips)


def on_table(name: str, command: str, events: int) -> Job:
    return Job(name, command, f"{events:,} events", lambda: [table(events)] * 2)


SPEED_UPS = [
    on_clips("threads-train", "train DATA -o out.model --method hmm", 10, 10),
    on_clips("threads-train-auto", "train DATA -o out.model", 10, 10),
    Job("threads-folder", "detect FOLDER", "30 files of 20 s, 48 kHz", lambda: [folder(30, 20)]),
    on_file("threads-file", "detect FILE", 600),
]

COMMANDS = [
    on_file("command-start-info", "info FILE", 0.01),
    on_file("command-start-detect", "detect FILE", 0.01),
    Job("command-info", "info FOLDER", "2,000 files", lambda: [folder(2_000, 1, 2_000)]),
    on_file("command-detect-short", "detect FILE", 10),
    on_file("command-detect-long", "detect FILE", 600),
    on_file("command-detect-band", "detect FILE --band 50:350", 600),
    on_file("command-detect-flac", "detect FILE", 600, suffix="flac"),
    on_file("command-detect-384k", "detect FILE", 60, 384_000),
    on_file("command-detect-array", "detect FILE", 20, channels=64),
    on_file("command-detect-cfar", "detect FILE --method cfar", 60),
    on_file("command-detect-ga-hmm", "detect FILE --method ga-hmm", 1),
    on_file("command-features-short", "features FILE -o out.npy", 2),
    on_file("command-features-long", "features FILE -o out.npy", 600),
    on_clips("command-train-small", "train DATA -o out.model", 3, 6),
    on_clips("command-train-large", "train DATA -o out.model", 10, 40),
    on_clips("command-classify-small", "classify MODEL FOLDER", 3, 6),
    on_clips("command-classify-large", "classify MODEL FOLDER", 10, 40),
    on_clips("command-evaluate", "evaluate DATA", 3, 6),
    on_table("command-score-small", "score EVENTS TRUTH", 100),
    on_table("command-score-large", "score EVENTS TRUTH", 100_000),
    on_file("command-plot-short", "plot FILE -o out.png", 10),
    on_file("command-plot-long", "plot FILE -o out.png", 600),
    on_table("command-report-small", "report EVENTS -o out.html", 100),
    on_table("command-report-large", "report EVENTS -o out.html", 100_000),
    Job("command-simulate", "simulate calls -o calls.wav", "none"),
    Job("command-demo", "demo", "none"),
]
