"""The rows for spectra, MFCC, LPCC and resampling."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from . import sounds
from .harness import Array, Contender, Inputs, Peer, Row, Work, spread

RATE, FRAME, HOP, FFT, FILTERS, COEFFICIENTS = 16_000, 400, 160, 512, 26, 13


def clip(seconds: float, rate: int = RATE, **more: int) -> Callable[[float, float], Inputs]:
    def inputs(scale: float, share: float) -> Inputs:
        return {"samples": sounds.hum(seconds * scale * share, rate), "rate": rate, **more}

    return inputs


def package(name: str) -> Contender:
    def prepare(inputs: Inputs) -> Work:
        import echosift

        return Work(partial(getattr(echosift.features, name), inputs["samples"], RATE), spread)

    return prepare


def auvux_mfcc(inputs: Inputs) -> Work:
    from auvux import dsp

    dsp.set_num_threads(1)
    plan = dsp.MFCC(
        sr=RATE,
        n_mfcc=COEFFICIENTS,
        n_mels=FILTERS,
        n_fft=FFT,
        win_length=FRAME,
        hop_length=HOP,
        center=False,
        backend="cpu",
    )
    # It centres the window in the FFT's length; the padding lines its frames up with echosift's.
    return Work(partial(plan, np.pad(inputs["samples"], (FFT - FRAME) // 2)), lambda c: spread(c.T))


def numpy_lpcc(inputs: Inputs) -> Work:
    """Autocorrelation in float32, then Levinson's recursion across all frames at once."""
    window = np.hamming(FRAME + 1)[:-1].astype(np.float32)

    def run() -> Array:
        frames = sliding_window_view(inputs["samples"], FRAME)[::HOP] * window
        lags = range(COEFFICIENTS)
        r = np.array([np.vecdot(frames[:, : FRAME - lag], frames[:, lag:]) for lag in lags], float)
        a, error = np.zeros_like(r), r[0]
        a[0] = 1
        for m in lags[1:]:
            reflection = -np.einsum("kn,kn->n", a[:m], r[m:0:-1]) / error
            a[: m + 1] += reflection * a[m::-1]
            error = error * (1 - reflection**2)
        c = np.empty_like(r)
        c[0] = np.log(error) / 2
        for m in lags[1:]:
            c[m] = -a[m] - (np.arange(1, m) / m) @ (c[1:m] * a[m - 1 : 0 : -1])
        return c.T

    return Work(run, spread)


def soxr_resample(inputs: Inputs) -> Work:
    import soxr

    return Work(
        partial(soxr.resample, inputs["samples"], inputs["rate"], inputs["new_rate"]), spread
    )


# echosift also takes each frame's mean out, which moves its values a little.
mfcc = partial(
    Row,
    peers=[Peer("auvux-dsp", auvux_mfcc, 2)],
    rust="mfcc",
    python=package("mfcc"),
    absolute=0.5,
    outliers=0.02,
)
# The filters differ in the top 9% of the new band, which holds a little of the noise.
resampling = partial(Row, peers=[Peer("soxr", soxr_resample, None)], rust="resample", outliers=0.01)

ROWS = [
    Row(
        "stft",
        "Power spectrogram, 10 s",
        clip(10, 48_000, frame=1_024),
        [Peer("realfft", "realfft", None)],
        rust="stft",
        relative=1e-3,
        absolute=1e-6,
    ),
    mfcc("mfcc-long", "MFCC, 10 min", clip(600)),
    mfcc("mfcc-short", "MFCC, 2 s", clip(2)),
    Row(
        "lpcc",
        "LPCC, 1 min",
        clip(60),
        [Peer("NumPy by hand", numpy_lpcc, 3)],
        rust="lpcc",
        python=package("lpcc"),
        absolute=0.03,
        outliers=0.01,
    ),
    resampling(
        "resample-clip", "44.1 to 16 kHz, 5 s", clip(5, 44_100, new_rate=16_000), absolute=0.005
    ),
    resampling(
        "resample-far", "384 to 2 kHz, 5 s", clip(5, 384_000, new_rate=2_000), absolute=0.01
    ),
]
