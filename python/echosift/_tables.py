"""Event tables: reading, writing and scoring."""

from __future__ import annotations

import json
from typing import Any

from . import _native
from ._arguments import Path, Table, keywords, lists_options
from ._files import with_files


def read_events(path: Path) -> Table:
    """The events of a CSV, Raven, Audacity or JSON Lines table, as a record array.

    >>> echosift.read_events("sea.truth.csv").label.tolist()
    ['sweep', 'sweep', 'sweep']
    """
    return _native.read_events(path)


def write_events(events: Any, path: Path) -> None:
    """Save events, whole or not at all, in the format of the extension of ``path``.

    The formats are .csv, .tsv, .txt (Raven), .labels.txt (Audacity), .jsonl and .parquet. The
    events may be a record array, a data frame, a list of dicts or the path of another table.

    >>> echosift.write_events(echosift.detect("sea.wav"), "raven.txt")
    >>> len(echosift.read_events("raven.txt"))
    3
    """
    with with_files({"events": events}) as files:
        _native.convert_events(files["events"], path)


@lists_options("score")
def score(
    events: Any, truth: Any, *, effort: Any = None, audio: Path | None = None, **options: Any
) -> dict[str, Any]:
    """Compare events with annotations, and give what ``echosift score --json`` does.

    Each table is a path, a record array, a data frame or a list of dicts. ``effort`` lists the
    stretches that are fully annotated (file, start_s, end_s), and ``audio`` is the folder of the
    recordings. False alarm rates need one of them, unless the recordings are found by name.

    >>> result = echosift.score(echosift.detect("sea.wav"), "sea.truth.csv")
    >>> result["precision"], result["recall"]
    (1.0, 1.0)
    """
    with with_files({"events": events, "truth": truth, "effort": effort}) as files:
        result: dict[str, Any] = json.loads(
            _native.score(keywords({**files, "audio": audio, **options}))
        )
    return result
