"""Temporary files for objects that are given where the command line takes a file.

The library then reads both alike, with the same checks and the same tolerance for spellings.
"""

from __future__ import annotations

import contextlib
import csv
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from . import _native
from ._arguments import Path, Table, as_frames, is_path, keywords

Writer = Callable[[Any, str], None]


def _cell(value: Any) -> object:
    if isinstance(value, (tuple, list, np.ndarray)):
        return " ".join(map(str, value))
    # pandas has three spellings of a missing value, and NumPy two.
    if value is None or (not isinstance(value, str) and str(value) in ("nan", "NaT", "<NA>")):
        return ""
    return value.isoformat() if hasattr(value, "isoformat") else value


def write_table(table: Any, path: Path) -> None:
    """Save a record array, a data frame or a list of dicts."""
    if hasattr(table, "to_records"):
        table = table.to_records(index=False)
    if isinstance(table, np.ndarray) and table.dtype.names:
        # Times finer than Python's would come out as bare numbers.
        kinds = [(it, "M8[us]" if table[it].dtype.kind == "M" else "O") for it in table.dtype.names]
        names, rows = list(table.dtype.names), np.atleast_1d(table).astype(kinds).tolist()
    else:
        records = list(table)
        if not all(isinstance(record, Mapping) for record in records):
            raise TypeError("a table is a path, a record array, a data frame or a list of dicts")
        names = list(dict.fromkeys(name for record in records for name in record))
        rows = [[record.get(name) for name in names] for record in records]
    with open(path, "w", encoding="utf-8", newline="") as file:
        # Quotes keep the spaces that a file's name may start or end with.
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(names or ["file", "start_s", "end_s"])
        writer.writerows(map(_cell, row) for row in rows)


def _write_geometry(positions: Any, path: str) -> None:
    rows = np.asarray(positions, float)
    if rows.ndim != 2 or rows.shape[1] not in (2, 3):
        raise ValueError(f"array holds x, y and z for each channel, and is not {rows.shape}")
    names = ("x_m", "y_m", "z_m")
    places = [dict(zip(names, row, strict=False), channel=n) for n, row in enumerate(rows, 1)]
    write_table(places, path)


_WRITERS: dict[str, tuple[str, Writer]] = {
    "array": (".csv", _write_geometry),
    "effort": (".csv", write_table),
    "events": (".csv", write_table),
    "model": ("", lambda recognizer, path: recognizer.save(path)),
    "replica": (".npy", lambda samples, path: np.save(path, as_frames(samples))),
    "truth": (".csv", write_table),
}


@contextlib.contextmanager
def _folder() -> Iterator[str]:
    with tempfile.TemporaryDirectory(prefix="echosift-") as outer:
        # Recordings are sought up to two folders above a table, and none may be found there.
        folder = os.path.join(outer, "in", "memory")
        os.makedirs(folder)
        yield folder


def survey_of_pings(
    task: str, matrix: Any, rate: float, options: Mapping[str, Any], threads: int | None
) -> Table:
    """The rows of a task on a matrix that holds samples down and pings or channels across."""
    with _folder() as folder:
        path = os.path.join(folder, "pings.npy")
        np.save(path, as_frames(matrix))
        job = keywords({**options, "rate": rate, "time_axis": "rows"})
        rows = _native.run_survey([path], (task, None), job, threads)
    rows["file"] = ""
    return rows


@contextlib.contextmanager
def with_tables(tables: Any) -> Iterator[list[Any]]:
    """The paths of one table or of a list of them, each a path or an object."""
    is_list = isinstance(tables, (list, tuple)) and tables and not isinstance(tables[0], Mapping)
    with _folder() as folder:
        paths = []
        for number, table in enumerate(tables if is_list else [tables], 1):
            paths.append(table if is_path(table) else os.path.join(folder, f"table-{number}.csv"))
            if not is_path(table):
                write_table(table, paths[-1])
        yield paths


@contextlib.contextmanager
def with_files(options: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    """The options, with each object that stands for a file replaced by one."""
    if options.get("like") is not None:
        with with_tables(options["like"]) as like, with_files({**options, "like": None}) as rest:
            yield {**rest, "like": like}
        return
    given = [name for name in options if name in _WRITERS and options[name] is not None]
    objects = [name for name in given if not is_path(options[name])]
    if not objects:
        yield options
        return
    with _folder() as folder:
        paths = {name: os.path.join(folder, name + _WRITERS[name][0]) for name in objects}
        for name, path in paths.items():
            _WRITERS[name][1](options[name], path)
        yield {**options, **paths}
