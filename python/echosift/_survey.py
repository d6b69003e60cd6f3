"""Surveys that are saved: resumable, in shards, and on a Dask cluster."""

from __future__ import annotations

import glob
import json
import os
import warnings
from collections.abc import Iterable
from typing import Any, Literal

from . import _native
from ._arguments import Path, is_path, keywords, lists_options

# More shards than workers even out their speeds, but each shard reads every header.
_SHARDS_PER_THREAD = 4
_MOST_SHARDS = 256


@lists_options("detect", "read")
def survey(
    inputs: Path | Iterable[Path],
    output: Path,
    *,
    task: Literal["detect", "classify", "passages", "levels", "track"] = "detect",
    client: Any = None,
    shards: int | None = None,
    shard: tuple[int, int] | None = None,
    restart: bool = False,
    force: bool = False,
    threads: int | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Detect or classify over files and folders, and save the table as ``output``.

    This is ``echosift detect -o`` or, with ``task="classify"`` and a ``model``, ``echosift classify
    -o``: the effort and settings go beside the table, and an interrupted survey resumes unless
    ``restart`` is set. It returns the counts of files, failed files, seconds and rows. ``force``
    replaces a table that has been changed, or that echosift did not write. The tasks "passages",
    "levels" and "track" take the options of the functions of those names.

    With a ``dask.distributed`` ``client``, the work runs on its cluster in so many ``shards``, and
    gives the same bytes. The workers must see the inputs and ``output`` under the same paths.
    ``shard=(i, n)`` does only that share here, for `merge` to join.

    >>> echosift.survey("sea.wav", "events.csv")["rows"]
    3
    """
    if task not in ("detect", "classify", "passages", "levels", "track"):
        raise ValueError(f"task is detect, classify, passages, levels or track, not {task!r}")
    model = options.pop("model", None) if task == "classify" else None
    if task == "classify" and not is_path(model):
        raise TypeError("task='classify' needs the path of a model")
    if is_path(options.get("like")):
        options["like"] = [options["like"]]
    paths = [inputs] if is_path(inputs) else list(inputs)  # type: ignore[arg-type]
    # The statistics of levels are made once all the shards are in.
    later = ("percentiles", "plot") if client is not None and task == "levels" else ()
    statistics = {name: options.pop(name, None) for name in later}
    job = (paths, (task, model), keywords({**options, "force": force}))
    if client is None:
        if shards is not None:
            raise ValueError("shards goes with a client; to do one share here, give shard")
        return _checked(_native.save_survey(*job, (output, shard, restart), threads)[0], shard)
    if shard is not None:
        raise ValueError("a client runs every shard; give shards, and not shard")

    count = _shard_count(client, output) if shards is None else shards
    named = [
        *paths,
        output,
        model,
        *(options.get(it) for it in ("model", "replica", "array", "clips", "audio", "calibration")),
        *(options.get("like") or ()),
    ]
    folder = None if all(os.path.isabs(path) for path in named if path) else os.getcwd()
    destinations = [(output, (index, count), restart) for index in range(1, count + 1)]
    # A worker that is being killed may still hold a shard's lock when another takes the shard over.
    futures = client.map(
        _run_shard,
        destinations,
        job=job,
        folder=folder,
        threads=threads or 1,
        pure=False,
        retries=2,
    )
    try:
        journals = client.gather(futures)
    finally:
        client.cancel(futures)
    summary = merge(output, journals, force=force, **statistics)
    for journal in journals:
        os.remove(journal)
    return summary


def _shard_count(client: Any, output: Path) -> int:
    """That of an interrupted survey, so that it resumes on a cluster of any size."""
    for journal in sorted(glob.glob(f"{glob.escape(os.fspath(output))}.shard-*-of-*")):
        return int(journal.rpartition("-")[2])
    client.wait_for_workers(1)
    return min(_SHARDS_PER_THREAD * int(sum(client.nthreads().values())), _MOST_SHARDS)


def _run_shard(
    destination: tuple[Path, tuple[int, int], bool],
    job: tuple[list[Path], tuple[str, Path | None], str],
    folder: str | None,
    threads: int,
) -> Path:
    if folder is not None and os.getcwd() != folder:
        raise ValueError(f"a worker runs in {os.getcwd()}, not in {folder}; give absolute paths")
    return _native.save_survey(*job, destination, threads)[1]


def merge(
    output: Path,
    shards: Iterable[Path] = (),
    *,
    force: bool = False,
    percentiles: Path | None = None,
    plot: Path | None = None,
) -> dict[str, Any]:
    """Make the table ``output`` from all the shards of a survey; by default, those beside it.

    ``percentiles`` and ``plot`` are for shards of `levels`.

    >>> for index in (1, 2):
    ...     _ = echosift.survey("sea.wav", "events.csv", shard=(index, 2))
    >>> echosift.merge("events.csv")["rows"]
    3
    """
    statistics = keywords({"percentiles": percentiles, "plot": plot})
    summary = _checked(_native.merge(list(shards), output, force, statistics), None)
    if summary["failed"]:
        message = f"{summary['failed']} of the files failed; see {os.fspath(output)}.effort.csv"
        warnings.warn(message, _native.EchosiftWarning, stacklevel=2)
    return summary


def _checked(text: str, shard: tuple[int, int] | None) -> dict[str, Any]:
    summary: dict[str, Any] = json.loads(text)
    if shard is None and summary["analysed_s"] == 0:
        raise ValueError("no sound could be analysed, so no table is written")
    return summary
