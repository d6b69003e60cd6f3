"""Recordings whose truth is known."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arguments import Table, keywords, lists_options, whole_if_possible


class Scene(NamedTuple):
    """A simulated recording. It has ``positions`` with an array, and a ``replica`` with a ping."""

    samples: NDArray[np.float32]
    rate: float
    truth: Table
    positions: NDArray[np.float64] | None
    replica: NDArray[np.float32] | None


class Fleet(NamedTuple):
    """Simulated ship noise, with the class, vessel and propeller of each clip."""

    clips: list[NDArray[np.float32]]
    rate: float
    labels: NDArray[np.str_]
    groups: NDArray[np.str_]
    shaft_hz: NDArray[np.float64]
    blades: NDArray[np.int64]


@overload
def simulate(scene: Literal["fleet"], **options: Any) -> Fleet: ...
@overload
def simulate(
    scene: Literal["pulse", "tank", "calls", "traffic", "sources", "targets"], **options: Any
) -> Scene: ...
@lists_options("calls", "pulse", "tank", "traffic", "sources", "targets", "fleet")
def simulate(scene: str, **options: Any) -> Scene | Fleet:
    """Simulate what ``echosift simulate`` does.

    The scenes are "calls", "pulse", "tank", "traffic", "sources", "targets" and "fleet".

    >>> scene = echosift.simulate("pulse", snr=8, channels=30)
    >>> scene.samples.shape, scene.rate
    ((150, 30), 500)
    """
    if scene == "fleet":
        clips, rates, *columns = zip(*_native.simulate_fleet(keywords(options)), strict=True)
        return Fleet(list(clips), whole_if_possible(rates[0]), *map(np.array, columns))
    samples, rate, truth, positions, replica = _native.simulate_scene(scene, keywords(options))
    places = np.array(positions) if positions else None
    return Scene(samples, whole_if_possible(rate), truth, places, replica)
