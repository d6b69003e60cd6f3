"""Writes values.json: what librosa, pysptk and SciPy make of a short synthetic clip."""

import json
from pathlib import Path

import librosa
import numpy as np
import pysptk
import scipy.signal

RATE, FRAME, HOP, FFT = 16_000, 400, 160, 512

# Steeply coloured, like a ship, and in whole numbers so that the file holds it exactly.
noise = np.random.default_rng(1).standard_normal(1_800)
hum = 9_000 * np.sin(2 * np.pi * 310 / RATE * np.arange(len(noise)))
counts = np.round(scipy.signal.lfilter([30], np.poly([0.95, 0.8]), noise) + hum)
clip = counts / 2**15


def mel_levels(**bank: float) -> np.ndarray:
    # librosa centres the window in the FFT's length; the padding lines its frames up with ours.
    padded = np.pad(clip, (FFT - FRAME) // 2)
    spectrum = librosa.stft(padded, n_fft=FFT, win_length=FRAME, hop_length=HOP, center=False)
    weights = librosa.filters.mel(sr=RATE, n_fft=FFT, **bank)  # type: ignore[arg-type]
    return librosa.power_to_db(weights @ abs(spectrum) ** 2, amin=1e-14, top_db=None)


mfcc = librosa.feature.mfcc(S=mel_levels(n_mels=26), n_mfcc=13)
frames = librosa.util.frame(clip, frame_length=FRAME, hop_length=HOP, axis=0)
tapered = frames * scipy.signal.get_window("hamming", FRAME)
values = {
    "counts": counts,
    "mfcc": mfcc.T,
    "deltas": librosa.feature.delta(mfcc, width=5, mode="nearest").T,
    "htk_levels": mel_levels(n_mels=10, fmin=100, fmax=3_000, htk=True).T,
    "lpcc": pysptk.lpc2c(pysptk.lpc(tapered, 12), 12),
    "long_lpcc": pysptk.lpc2c(pysptk.lpc(tapered, 20), 29),
    "hilbert_even": scipy.signal.hilbert(clip[:20]).imag,
    "hilbert_odd": scipy.signal.hilbert(clip[:21]).imag,
}
lines = (f'"{name}": {json.dumps(v.ravel().round(6).tolist())}' for name, v in values.items())
Path(__file__).with_name("values.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
