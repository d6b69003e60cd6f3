"""How alike sounds are: their embedding, and their kinds."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arguments import Path, Table, as_frames, is_path, keywords, lists_options, required_rate
from ._files import with_files, with_tables


@lists_options("read")
def embed(
    events: Any,
    audio: Path | ArrayLike | None = None,
    rate: float | None = None,
    *,
    threads: int | None = None,
    **options: Any,
) -> NDArray[np.float32]:
    """A vector of 192 values for each event: its shape within its own time and band.

    ``events`` is a table in any form that `score` takes. ``audio`` is an array at ``rate``, or the
    recordings' folder if the table does not lead to them. The product of two vectors is near 1 for
    sounds of one shape, whatever their loudness and background, and near 0 for unrelated ones.

    >>> vectors = echosift.embed(echosift.detect("sea.wav"))
    >>> vectors.shape, round(float(vectors[0] @ vectors[0]), 1)
    ((3, 192), 1.0)
    """
    with with_files({"events": events}) as files:
        if audio is None or is_path(audio):
            given = keywords({**options, "audio": audio, "rate": rate})
            return _native.embed(files["events"], None, given, threads)
        samples = as_frames(audio), required_rate(rate)  # type: ignore[arg-type]
        return _native.embed(files["events"], samples, keywords(options), threads)


@lists_options("cluster")
def cluster(
    events: Any,
    output: Path | None = None,
    *,
    force: bool = False,
    threads: int | None = None,
    **options: Any,
) -> Table:
    """The events of one table or a list of them with a column ``kind``, as ``echosift cluster``.

    Kinds count from 1, the commonest first. With an ``output`` the table is saved too.

    >>> sorted(echosift.cluster(echosift.detect("sea.wav"), kinds=3).kind.tolist())
    [1, 2, 3]
    """
    with with_tables(events) as paths:
        rows, kinds = _native.cluster(paths, output, force, keywords(options), threads)
    names = rows.dtype.names or ()
    table: Table = np.recarray(len(rows), [*rows.dtype.descr, ("kind", "i8")])
    for name in names:
        table[name] = rows[name]
    table["kind"] = kinds
    return table
