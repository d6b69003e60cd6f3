import numpy as np
import pytest

RATE = 1000


@pytest.fixture(scope="session")
def sea():
    """Noise at 1 kHz with a one-second sweep at each of `starts`."""

    def make(seconds, starts, seed=0):
        samples = 0.01 * np.random.default_rng(seed).standard_normal(round(seconds * RATE))
        time = np.arange(RATE) / RATE
        for start in starts:
            first = round(start * RATE)
            samples[first : first + RATE] += 0.04 * np.sin(2 * np.pi * (100 + 50 * time) * time)
        return samples

    return make
