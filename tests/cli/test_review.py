"""The review's server: who may use it, and what reaches the disk."""

import contextlib
import http.client
import itertools
import random
import shutil
import threading
from pathlib import Path
from urllib.error import HTTPError

import numpy as np
import pytest

import echosift

BOX = {"start": 4.0, "end": 5.0, "low": 100.0, "high": 200.0}


@pytest.fixture
def site(cli, write_wav, sea):
    """Three recordings in a row, of which the second has no calls."""
    for name, calls in [("120000", [5, 12]), ("120020", []), ("120040", [8])]:
        write_wav(Path(f"site/sound/a_20240301_{name}.wav"), sea(20, calls), 1000)

    def detect(name):
        cli("detect", "sound", "--time-zone", "-05:00", "-o", name, cwd="site")
        return Path("site", name)

    return detect


def refusal(ask, *question, **headers):
    with pytest.raises(HTTPError) as refused:
        ask(*question, **headers)
    with refused.value as answer:
        return answer.code, answer.read().decode()


def test_only_its_own_page_is_answered(site, serve):
    server = serve(site("t.csv"))
    own = server.address.split("/")[2]
    assert server.ask("about", Origin=f"http://{own}")["table"]["count"] == 3
    # As through a tunnel.
    assert server.ask("about", Host="localhost:9", Origin="http://localhost:9")
    for headers in (
        {"Host": "other.example"},
        {"Host": "localhost.other.example:80"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:9"},
        {"Origin": "null"},
    ):
        assert refusal(server.ask, "about", **headers)[0] == 403
    token = server.address.split("/")[3]
    assert token != serve(site("u.csv")).address.split("/")[3]
    for wrong in ("", token[:-1] + "/", token[:-1] + "x/", token + "0/"):
        server.address = f"http://{own}/{wrong}"
        assert refusal(server.ask, "about")[0] == 403


def test_what_is_not_in_the_table_is_refused_and_changes_nothing(site, serve):
    server = serve(site("t.csv"))
    view = {"time": [0, 9], "band": [0, 500], "columns": 9, "rows": 9, "channels": []}
    view |= {"log": False, "relative": True, "recording": 0}
    assert server.ask("context", view)["time"] == [0, 9]
    for change in ({"recording": 3}, {"recording": "a.wav"}, {"time": [9, 0]}, {"rows": 0}):
        assert refusal(server.ask, "context", view | change)[0] == 422
    accept = {"rows": [0], "verdict": "accepted"}
    for edit in (
        {"rows": [3], "verdict": "accepted"},
        {"rows": [0], "verdict": "maybe"},
        {"rows": [0], "shape": BOX | {"end": 1}},
        {"add": {"recording": 3, "channel": 0}, "shape": BOX},
    ):
        assert refusal(server.edit, accept, edit)[0] == 422
    server.stop()
    assert not list(Path("site").glob("*reviewed*"))


@pytest.mark.parametrize("ending", ["csv", "tsv", "txt", "jsonl", "parquet"])
def test_the_reviewed_table_has_the_originals_format_columns_and_effort(site, serve, cli, ending):
    table, reviewed = site(f"t.{ending}"), Path(f"site/t.reviewed.{ending}")
    original, before = table.read_bytes(), echosift.read_events(table)
    server = serve(table)
    server.edit({"rows": [0, 2], "verdict": "accepted", "label": "up", "bulk": True})
    server.edit({"rows": [1], "verdict": "unsure", "note": "faint"})
    server.edit({"add": {"recording": 1, "channel": 1}, "shape": BOX, "verdict": "rejected"})
    server.stop()

    assert table.read_bytes() == original and reviewed.read_bytes()[:4] == original[:4]
    after = echosift.read_events(reviewed)
    for name in set(before.dtype.names) - {"label"}:
        np.testing.assert_array_equal(after[name][:3], before[name], name)
    assert list(after["verdict"]) == ["accepted", "unsure", "accepted", "rejected"]
    assert (after["note"][1], after["bulk"][0], after["label"][2]) == ("faint", "1", "up")
    assert after["file"][3].endswith("120020.wav")
    assert after["start_utc"][3] == np.datetime64("2024-03-01T17:00:24")
    if ending == "txt":
        assert reviewed.read_text().splitlines()[4].startswith("4\tSpectrogram 1\t1\t24.0\t25.0\t")
    Path(f"{table}.effort.csv").unlink()
    rows = cli("summary", reviewed).rows
    counts = [[row[it] for it in ("effort_s", "events", "accepted", "rejected")] for row in rows]
    assert counts == [["60", "1", "0", "1"], ["60", "2", "2", "0"]]


def test_ravens_own_table_and_audacitys_labels(site, serve):
    site("t.csv")
    audio = ["--audio", "site/sound/a_20240301_120000.wav"]
    heading = (
        "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)"
    )
    Path("r.txt").write_text(
        f"{heading}\tAnnotation\n7\tSpectrogram 1\t1\t5.0\t6.0\t80.0\t90.0\t\n"
    )
    Path("a.labels.txt").write_text("5\t6\tmoan\n")
    for table in ("r.txt", "a.labels.txt"):
        server = serve(table, *audio)
        server.edit({"rows": [0], "verdict": "rejected"})
        server.edit({"add": {"recording": 0, "channel": 1, "copy": 0}, "shape": BOX, "label": "up"})
        server.stop()
    assert Path("r.reviewed.txt").read_text().splitlines() == [
        f"{heading}\tAnnotation\tverdict",
        "7\tSpectrogram 1\t1\t5.0\t6.0\t80.0\t90.0\t\trejected",
        "8\tSpectrogram 1\t1\t4.0\t5.0\t100.0\t200.0\tup\t",
    ]
    assert list(echosift.read_events("a.labels.reviewed.csv")["label"]) == ["moan", "up"]


def test_a_table_that_the_first_release_downloaded_carries_on(site, serve):
    table = site("t.csv")
    sound = Path("site/sound/a_20240301_120000.wav").resolve()
    Path("site/t.reviewed.csv").write_text(
        "file,channel,start_s,end_s,low_hz,high_hz,score,label,verdict\n"
        f"{sound},1,5,6,90,210,9,up,accepted\n{sound},1,12,13,90,210,8,,\n"
    )
    server = serve(table)
    assert server.ask("card", {"row": 0, "large": False})["picture"]
    server.edit({"rows": [1], "verdict": "rejected"})
    assert list(echosift.read_events("site/t.reviewed.csv")["verdict"]) == ["accepted", "rejected"]


def test_nothing_is_saved_over_another_programs_work_or_into_a_folder_that_has_gone(
    site, serve, cli
):
    table, reviewed = site("t.csv"), Path("site/t.reviewed.csv")
    server = serve(table)
    assert "another `echosift review`" in cli("review", table, "--no-open", status=1).stderr
    server.edit({"rows": [0], "verdict": "accepted", "label": "up"})
    reviewed.write_text(reviewed.read_text().replace(",up,", ",upcall,"))
    assert "another program" in refusal(server.edit, {"rows": [1], "verdict": "rejected"})[1]
    server.stop()

    server = serve(table)
    server.edit({"rows": [1], "verdict": "rejected"})
    shutil.move("site", "moved")
    assert "moved" in refusal(server.edit, {"rows": [2], "verdict": "rejected"})[1]
    server.stop()
    assert serve("moved/t.csv").ask("card", {"row": 2, "large": False})["picture"]
    rows = echosift.read_events("moved/t.reviewed.csv")
    assert (list(rows["verdict"]), rows["label"][0]) == (["accepted", "rejected", None], "upcall")


# The table is written with each change up to 5,000 rows, and in pauses past that.
@pytest.mark.parametrize("count", [300, 6000])
def test_twenty_kills_lose_nothing_that_was_answered_as_saved(site, serve, cli, count):
    site("first.csv")
    lines = [f"sound/a_20240301_120000.wav,{at / 1000},{at / 1000 + 1}\n" for at in range(count)]
    Path("site/t.csv").write_text("file,start_s,end_s\n" + "".join(lines))
    chance, serial = random.Random(0), itertools.count()
    # The start and the note of each row, which is `None` once it is deleted.
    known, unanswered = [[at / 1000, ""] for at in range(count)], None

    def rows_on_disk():
        rows = echosift.read_events(next(iter(Path("site").glob("t.reviewed.csv")), "site/t.csv"))
        notes = rows["note"] if "note" in rows.dtype.names else [""] * len(rows)
        return [
            [start, note or ""] for start, note in zip(rows["start_s"].tolist(), notes, strict=True)
        ]

    for kills in range(21):
        server = serve("site/t.csv")
        found = rows_on_disk()
        # A change that was cut off by the kill may have been saved, or not.
        versions = [known, unanswered or known]
        assert sorted(found) in [sorted(row for row in it if row[1] is not None) for it in versions]
        known = found
        if kills == 20:
            break
        # Some reviews last until the table has been written in a pause, and go on from there.
        pauses = count > 5000 and kills % 7 == 3
        killer = threading.Timer(chance.uniform(0.01, 0.08), server.kill)
        with contextlib.suppress(OSError, http.client.HTTPException):
            for step in itertools.count():
                if step == 8:
                    while pauses and Path("site/t.reviewed.csv.journal").stat().st_size:
                        threading.Event().wait(0.05)
                    killer.start()
                row, note, unanswered = chance.randrange(12), f"n{next(serial)}", list(known)
                edit = {"rows": [row], "verdict": "accepted", "note": note, "deleted": False}
                unanswered[row] = [known[row][0], note]
                if step % 4 == 1:
                    edit, unanswered[row] = {"rows": [row], "deleted": True}, [known[row][0], None]
                elif step % 4 == 2:
                    edit = {"add": {"recording": 0, "channel": 0}, "shape": BOX, "note": note}
                    unanswered = [*known, [BOX["start"], note]]
                server.edit(edit)
                known = unanswered
        killer.join()
        assert server.wait() == -9
        if count > 5000 and kills == 4:
            assert "newer verdicts" in cli("summary", "site/t.reviewed.csv", status=1).stderr
