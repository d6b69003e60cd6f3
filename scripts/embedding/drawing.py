"""Drawn sounds, as the patches that `likeness/patch.rs` would make of them.

A patch has 32 columns of time by 32 rows of frequency, and holds power over the background's. Time
runs from 0 to 1 across the sound's box, and so does height, from the bottom of its band to the top.
"""

from __future__ import annotations

import math

import torch
from torch import Tensor

SIZE = 32
TIME_MARGIN, BAND_MARGIN, KNEE = 0.25, 0.125, 0.25
PARTS = 3
STEPS = (torch.arange(SIZE) + 0.5) / SIZE
TIME = STEPS * (1 + 2 * TIME_MARGIN) - TIME_MARGIN
HEIGHT = STEPS * (1 + 2 * BAND_MARGIN) - BAND_MARGIN
ROW = (1 + 2 * BAND_MARGIN) / SIZE
DISTANCES = torch.arange(SIZE)[:, None] - torch.arange(SIZE)[None]

Sounds = dict[str, Tensor]


def between(low: float, high: float, *shape: int) -> Tensor:
    return low + (high - low) * torch.rand(shape)


def log_between(low: float, high: float, *shape: int) -> Tensor:
    return between(math.log(low), math.log(high), *shape).exp()


def chance(share: float, *shape: int) -> Tensor:
    return (torch.rand(shape) < share).float()


def series(*shape: int, terms: int, fall: float) -> Tensor:
    """The coefficients of a random smooth curve."""
    return torch.randn(*shape, terms) / torch.arange(1, terms + 1) ** fall


def curve(coefficients: Tensor, at: Tensor) -> Tensor:
    orders = torch.arange(1, coefficients.shape[-1] + 1)
    return (coefficients[..., None, :] * torch.cos(math.pi * at[..., None] * orders)).sum(-1)


def invent(count: int) -> Sounds:
    """Sounds of up to three parts: whistles, harmonic stacks or noise, steady or pulsed."""
    shape = (count, PARTS, 1)
    start = between(0, 0.7, *shape) * chance(0.7, *shape)
    end = 1 - (0.85 - start) * torch.rand(shape) * chance(0.6, *shape)
    start[:, 0] = 0
    end = end / end.amax(1, keepdim=True)
    level_db = between(-15, 3, *shape) - 99 * chance(0.55, *shape)
    level_db[:, 0] = 0
    heard = level_db > -50
    end = (end / (end * heard).amax(1, keepdim=True)).clamp(max=1)
    whistle = chance(0.35, *shape)
    return {
        "bottom": between(0, 0.85, count, 1, 1) * torch.rand(count, 1, 1),
        "start": torch.minimum(start, end - 0.1),
        "end": end,
        "level_db": level_db,
        "attack": log_between(0.02, 0.5, *shape),
        "decay": log_between(0.02, 0.7, *shape),
        "swell": series(count, PARTS, terms=5, fall=1) * between(0, 5, *shape),
        "pulses": log_between(2, 14, *shape),
        "pulsing": chance(0.2, *shape) * between(1, 5, *shape),
        "whistle": whistle,
        "pitch": between(0.2, 0.8, *shape) * whistle + between(-0.1, 0.4, *shape) * (1 - whistle),
        "glide": between(-0.9, 0.9, *shape) * torch.rand(shape) ** (1.5 - whistle),
        "bend": series(count, PARTS, terms=6, fall=1.3) * 0.25 * torch.rand(shape) ** 2,
        "width": log_between(0.005, 0.25, *shape) * chance(0.4, *shape),
        "hiss_db": between(-35, 0, *shape) + 25 * chance(0.3, *shape),
        "formants": series(count, PARTS, terms=8, fall=0.7) * between(1, 8, *shape),
        "drift": torch.randn(shape) * 0.25 * chance(0.5, *shape),
    }


def vary(sounds: Sounds) -> Sounds:
    """The same calls, made again."""
    count = len(sounds["start"])
    amount, shape = between(0.2, 1.3, count, 1, 1), (count, PARTS, 1)

    def wobble(spread: float) -> Tensor:
        return amount * spread * torch.randn(shape)

    return sounds | {
        "level_db": sounds["level_db"] + wobble(3),
        "attack": sounds["attack"] * wobble(0.3).exp(),
        "decay": sounds["decay"] * wobble(0.3).exp(),
        "swell": sounds["swell"] + amount * 2 * series(count, PARTS, terms=5, fall=0.5),
        "pulses": sounds["pulses"] * wobble(0.08).exp(),
        "pitch": sounds["pitch"] + wobble(0.09) * (0.3 + sounds["whistle"]),
        "glide": sounds["glide"] * wobble(0.28).exp() + wobble(0.03),
        "bend": sounds["bend"] * wobble(0.25).exp()
        + amount * 0.015 * series(count, PARTS, terms=6, fall=1),
        "hiss_db": sounds["hiss_db"] + wobble(3),
        "formants": sounds["formants"] + amount * 2 * series(count, PARTS, terms=8, fall=0.5),
    }


def draw(sounds: Sounds) -> Tensor:
    """Clean patches, with a peak of 1, in boxes whose edges were set by eye or by a detector."""
    count = len(sounds["start"])
    loose = torch.rand(count, 1, 1) ** 2
    early, late = (loose * between(-0.3, 0.45, count, 1, 1) for _ in range(2))
    time = TIME * (1 + early + late) - early
    time = time + 0.04 * torch.randn(count, 1, 1) * torch.sin(math.pi * time)
    height = HEIGHT + loose * 0.06 * torch.randn(count, 1, 1)
    height = 0.5 + (height - 0.5) * (loose * 0.15 * torch.randn(count, 1, 1)).exp()

    own = (time - sounds["start"]) / (sounds["end"] - sounds["start"])
    envelope = (own / sounds["attack"]).clamp(0, 1) * ((1 - own) / sounds["decay"]).clamp(0, 1)
    own = own.clamp(0, 1)
    beat = torch.cos(2 * math.pi * sounds["pulses"] * own) - 1
    level_db = sounds["level_db"] + curve(sounds["swell"], own) + 2 * sounds["pulsing"] * beat
    envelope = envelope**2 * 10 ** (level_db / 10)

    # Frequency is in units of the band's top, and rows are even in the logarithm of it plus a knee.
    bottom, whistle = sounds["bottom"] + KNEE, sounds["whistle"]
    span = ((1 + KNEE) / bottom).log()
    frequency = bottom * (span * height).exp() - KNEE
    contour = sounds["glide"] * (own - 0.5) + curve(sounds["bend"], own)
    line = bottom * (span * (sounds["pitch"] + contour)).exp() - KNEE
    stack = (bottom * (span * sounds["pitch"]).exp() - KNEE).clamp(min=0.03) * (1.3 * contour).exp()
    pitch = (whistle * line + (1 - whistle) * stack).clamp(min=0.01)
    slope = torch.gradient(pitch, dim=-1)[0]

    row = (span * ROW * (frequency + KNEE))[:, :, None]
    order = (frequency[:, :, None] / pitch[..., None]).round().clamp(min=1)
    order = torch.minimum(order, (99 - 98 * whistle)[..., None])
    spread = row**2 * (0.15 + (sounds["width"] / ROW) ** 2)[..., None]
    spread = spread + (0.4 * order * slope[..., None]) ** 2
    miss = (frequency[:, :, None] - order * pitch[..., None]) ** 2 / spread
    hiss = (10 ** (sounds["hiss_db"].clamp(max=20) / 10) * (1 - whistle))[..., None]
    comb = ((-0.5 * miss.clamp(max=60)).exp() * row / spread.sqrt() + hiss) / (1 + hiss)

    def formants(shift: Tensor) -> Tensor:
        shape_db = curve(sounds["formants"], height - shift) * (1 - 0.7 * whistle)
        return 10 ** ((shape_db - shape_db.amax(-1, keepdim=True)) / 10)

    first, last = (formants(side * sounds["drift"] / 2)[:, :, None] for side in (-1, 1))
    power = (envelope[..., None] * comb * torch.lerp(first, last, own[..., None])).sum(1)
    power = power * (frequency > 0)
    return power / (power.amax((1, 2), keepdim=True) + 1e-9)


def blurring(width: Tensor) -> Tensor:
    weights = (-0.5 * (DISTANCES / width) ** 2).clamp(min=-40).exp()
    return weights / weights.sum(-1, keepdim=True)


def record(clean: Tensor) -> Tensor:
    """The patches as heard from afar: with echoes, other sounds, and noise."""
    count = len(clean)
    one = (count, 1, 1)
    tail = (-DISTANCES / log_between(0.7, 8, *one)).clamp(-40, 0).exp() * (DISTANCES > 0)
    clean = clean + (tail * log_between(0.002, 0.3, *one) * chance(0.6, *one)) @ clean
    # Whitening lowers it wherever the background is loud, as under a ship's lines.
    masked = chance(0.06, count, 1, SIZE) * chance(0.4, *one) @ blurring(between(0.5, 1.5, *one))
    colour_db = curve(series(count, terms=4, fall=1), STEPS[None])[:, None] * between(0, 6, *one)
    clean = clean * 10 ** ((colour_db - 35 * masked) / 10)
    clean = clean / (clean.amax((1, 2), keepdim=True) + 1e-12)
    power = clean * 10 ** (between(6, 22, *one) / 10 + between(0, 2.5, *one) * chance(0.4, *one))
    peak = power.amax((1, 2), keepdim=True)

    # The calls before and after it, and now and then one on top of it.
    for low, high, share, most_db in ((21, 30, 0.3, 6), (-30, -21, 0.3, 6), (-16, 16, 0.15, -5)):
        moved = DISTANCES.eq(between(low, high, *one).round()).float()
        level = peak * 10 ** (between(-20, most_db, *one) / 10) * chance(share, *one)
        power = power + level * (moved @ clean[torch.randperm(count)])
    clicks = chance(0.03, count, SIZE, 1) * chance(0.3, *one) * log_between(1, 10, count, SIZE, 1)
    tones = chance(0.04, count, 1, SIZE) * chance(0.3, *one) * log_between(0.5, 4, count, 1, SIZE)
    swell_db = curve(series(count, terms=4, fall=1), STEPS[None])[:, :, None] * torch.rand(one)
    noise = (1 + clicks + tones) * 10 ** (swell_db / 10)

    # Where a pixel holds under one independent cell, neighbours share their signal and noise.
    cells = log_between(0.1, 16, *one)
    blur = blurring(0.3 / cells.clamp(max=1).sqrt())
    power = blur @ power @ blur.mT
    wide = blurring(0.42 / cells.clamp(max=1).sqrt())
    wide = wide / wide.norm(dim=-1, keepdim=True)
    real, imaginary = wide @ torch.randn(2, count, SIZE, SIZE) @ wide.mT / math.sqrt(2)
    # The first part of the signal is steady, and the rest scatters like the noise.
    steady = power * torch.rand(one)
    scattered = (power - steady + noise).sqrt()
    single = (steady.sqrt() + scattered * real) ** 2 + (scattered * imaginary) ** 2
    mean = power + noise
    heard = mean + (single - mean) / cells.clamp(min=1).sqrt()
    floor_db = torch.randn(one) + torch.randn(count, 1, SIZE) @ wide.mT * between(0, 1.2, *one)
    # A clip that was cut to its sound has no margins.
    missing = ((TIME < 0) | (TIME > 1))[:, None] * chance(0.1, *one)
    return torch.lerp(heard / 10 ** (floor_db / 10), torch.ones(1), missing)


def pairs(count: int) -> Tensor:
    """Two patches of each of so many sounds: all the first ones, then all the second."""
    sounds = invent(count)
    return torch.cat([record(draw(vary(sounds))) for _ in range(2)])
