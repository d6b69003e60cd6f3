"""Event tables: reading, writing, summing up and scoring."""

from __future__ import annotations

import json
from typing import Any

from . import _native
from ._arguments import Path, Table, keywords, lists_options
from ._files import with_files, with_tables


def read_events(path: Path) -> Table:
    """The events of a table in any format, or of a folder of tables, as a record array.

    >>> echosift.read_events("sea.truth.csv").label.tolist()
    ['sweep', 'sweep', 'sweep']
    """
    return _native.read_events(path)


def write_events(events: Any, path: Path, *, force: bool = False) -> None:
    """Save events, whole or not at all, in the format of the extension of ``path``.

    The formats are .csv, .tsv, .txt (Raven), .labels.txt (Audacity), .jsonl and .parquet. The
    events may be a record array, a data frame, a list of dicts or the path of another table.
    ``force`` replaces a file that has been changed, or that was not written in this way.

    >>> echosift.write_events(echosift.detect("sea.wav"), "raven.txt")
    >>> len(echosift.read_events("raven.txt"))
    3
    """
    convert(events, path, force=force)


@lists_options("convert")
def convert(tables: Any, output: Path, *, force: bool = False, **options: Any) -> int:
    """Join event tables and save them in any format, as ``echosift convert`` does.

    ``tables`` is one table or a list of them, each in any form that `score` takes. The effort
    beside each file is joined too. It returns the number of rows.

    >>> echosift.convert("sea.truth.csv", "truth.parquet")
    3
    """
    with with_tables(tables) as paths:
        return _native.convert(paths, output, force, keywords(options))


@lists_options("summary")
def summary(
    tables: Any, output: Path | None = None, *, force: bool = False, **options: Any
) -> Table:
    """Count events by period and label, as ``echosift summary`` does, and save them as ``output``.

    ``tables`` is one table or a list of them. Counts are NaN where nothing was searched.

    >>> import shutil
    >>> _ = echosift.survey(shutil.copy("sea.wav", "20240301T120000Z.wav"), "events.csv")
    >>> echosift.summary("events.csv", by="day", time_zone="America/Halifax").tolist()
    [('2024-03-01T00:00:00-04:00', '', 30.0, 3.0, 0.0, 0.0)]
    """
    with with_tables(tables) as paths, with_files(options) as given:
        return _native.summary(paths, output, force, keywords(given))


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
