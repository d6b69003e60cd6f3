"""Detection and classification whose results come back as a table."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from . import _native
from ._arguments import (
    Path,
    Table,
    as_frames_with_gaps,
    as_paths,
    keywords,
    lists_options,
    required_rate,
)
from ._files import survey_of_pings, with_files

if TYPE_CHECKING:
    from ._recognizer import Recognizer


@lists_options("detect", "read")
def detect(
    source: Path | Iterable[Path] | ArrayLike,
    rate: float | None = None,
    *,
    threads: int | None = None,
    **options: Any,
) -> Table:
    """Find sounds in an array at ``rate``, a recording, a folder or a list of them.

    The events are those of ``echosift detect``, as a record array. ``replica`` may be an array at
    the recording's rate, ``array`` the hydrophones' positions and ``model`` a `Recognizer`. Among
    several files, one that fails is named in an `EchosiftWarning`, and the rest go on. The masked
    frames of a masked array are gaps. ``like`` is a table of examples, a clip or a folder of clips,
    or a list of those.

    >>> events = echosift.detect("sea.wav", band=(100, 3500))
    >>> events.dtype.names[:7]
    ('file', 'channel', 'start_s', 'end_s', 'low_hz', 'high_hz', 'score')
    >>> len(events[events.score > 0])
    3
    """
    paths = as_paths(source)
    with with_files(options) as given:
        if paths is not None:
            return _native.run_survey(
                paths, ("detect", None), keywords({**given, "rate": rate}), threads
            )
        if given.get("pings") is not None:
            return survey_of_pings("detect", source, required_rate(rate), given, threads)
        samples = as_frames_with_gaps(source)  # type: ignore[arg-type]
        return _native.detect_samples(samples, required_rate(rate), keywords(given), threads)


@lists_options("detect")
def states(
    samples: ArrayLike, rate: float, *, method: str, threads: int | None = None, **options: Any
) -> Table:
    """Each sample's channel, time, state and vote, by any ``method`` but auto.

    >>> scene = echosift.simulate("pulse")
    >>> marks = echosift.states(scene.samples, scene.rate, method="ga-hmm")
    >>> len(marks), sorted(set(marks.state))
    (4500, ['noise', 'signal'])
    """
    with with_files({**options, "method": method}) as given:
        array = as_frames_with_gaps(samples)
        return _native.mark_samples(array, required_rate(rate), keywords(given), threads)


@lists_options("read")
def classify(
    model: Path | Recognizer,
    inputs: Path | Iterable[Path],
    *,
    segment: float | None = None,
    channels: Iterable[int] = (),
    threads: int | None = None,
    **options: Any,
) -> Table:
    """Label recordings or folders of them, whole or every ``segment`` seconds.

    The labels are those of ``echosift classify``, as a record array. A file that fails is named in
    an `EchosiftWarning`, and the rest go on. For arrays, see `Recognizer.classify`.

    >>> echosift.classify("ships.model", "fleet").dtype.names
    ('file', 'start_s', 'end_s', 'label', 'nearest', 'probability')
    """
    paths = as_paths(inputs)
    if paths is None:
        raise TypeError("inputs must be one or more paths; for arrays use Recognizer.classify")
    with with_files({"model": model}) as files:
        given = keywords({**options, "segment": segment, "channels": list(channels)})
        return _native.run_survey(paths, ("classify", files["model"]), given, threads)
