"""Seeded synthetic sound, in memory and in files."""

import functools
from pathlib import Path

import numpy as np
import soundfile

from .harness import Array
from .machine import SCRATCH

PING_HZ, PING_S, PING_EVERY_S, FIRST_PING_S = 5_000, 0.1, 10, 5


@functools.cache
def _red_noise() -> Array:
    import scipy.signal

    white = np.random.default_rng(0).standard_normal(4_000_037)
    return np.asarray(scipy.signal.lfilter([0.02], [1, -0.9], white), np.float32)


def noise(length: int, start: int = 0) -> Array:
    """Red noise. It repeats after four million samples, which no timed code can exploit."""
    start %= len(_red_noise())
    head = _red_noise()[start : start + length]
    return np.concatenate([head, np.resize(_red_noise(), length - len(head))])


def tone(hz: float, rate: int, length: int) -> Array:
    """A sine of a whole number of hertz."""
    second = np.sin(2 * np.pi * round(hz) / rate * np.arange(min(rate, length)))
    return np.resize(second.astype(np.float32), length)


def hum(seconds: float, rate: int) -> Array:
    """Red noise with two steady tones."""
    length = round(seconds * rate)
    samples = noise(length)
    samples += np.resize(0.05 * tone(120, rate, rate) + 0.02 * tone(1_450, rate, rate), length)
    return samples


def ping_times(seconds: float) -> Array:
    return np.arange(FIRST_PING_S, seconds - PING_S, PING_EVERY_S)


def pings(seconds: float, rate: int = 48_000, channels: int = 1, suffix: str = "wav") -> Path:
    """A 16-bit recording of `hum` with a ping every ten seconds, written once."""
    path = SCRATCH / f"pings-{seconds:g}s-{rate}Hz-{channels}.{suffix}"
    if path.exists():
        return path
    block = PING_EVERY_S * rate
    signal = 0.05 * tone(120, rate, block) + 0.02 * tone(1_450, rate, block)
    ping = 0.1 * tone(PING_HZ, rate, round(PING_S * rate))
    signal[FIRST_PING_S * rate :][: len(ping)] += ping
    with soundfile.SoundFile(path, "w", rate, channels, "PCM_16") as file:
        for start in range(0, round(seconds * rate), block):
            length = min(block, round(seconds * rate) - start)
            each = [noise(length, start + 61_000 * n) + signal[:length] for n in range(channels)]
            file.write((np.column_stack(each) * 2**15).astype(np.int16))
    return path


@functools.cache
def classes(count: int, clips: int, seconds: float = 5, rate: int = 44_100) -> Path:
    """A folder of class folders. Classes differ in a tone and in the beat of their noise."""
    folder, length = SCRATCH / f"classes-{count}x{clips}", round(seconds * rate)
    random = np.random.default_rng(0)
    for label in range(count):
        (folder / f"class-{label}").mkdir(parents=True)
        for clip in range(clips):
            samples = noise(length, int(random.integers(1 << 30)))
            samples *= 1 + 0.5 * tone(3 + label, rate, length)
            samples += 0.02 * tone(200 * (1 + label) * random.uniform(0.8, 1.2), rate, length)
            soundfile.write(folder / f"class-{label}" / f"{clip}.wav", samples, rate, "PCM_16")
    return folder
