"""Find signals in underwater recordings without training data, and name their source.

>>> import echosift
>>> scene = echosift.simulate("calls", kinds=["sweep"], count=3, seconds=30)
>>> events = echosift.detect(scene.samples, scene.rate)
>>> len(events)
3

Arrays are shaped ``(frames,)`` or ``(frames, channels)``. Tables are NumPy record arrays, which
``pandas.DataFrame`` takes as they are. Options are the command line's, as keywords.
"""

from __future__ import annotations

import importlib

from ._native import VERSION, EchosiftWarning

__version__ = VERSION
__all__ = [
    "BagOfWords",
    "EchosiftWarning",
    "Figure",
    "Fleet",
    "Info",
    "Recognizer",
    "Review",
    "Scene",
    "bearing_time_record",
    "blocks",
    "classify",
    "cluster",
    "convert",
    "detect",
    "embed",
    "evaluate",
    "features",
    "hmm",
    "info",
    "levels",
    "merge",
    "passages",
    "plot",
    "range_doppler",
    "read",
    "read_events",
    "report",
    "review",
    "score",
    "simulate",
    "states",
    "summary",
    "survey",
    "track",
    "write_events",
]

# The names are loaded on first use, so that the `echosift` command starts without NumPy.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._api import *


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'echosift' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module("._api", __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
