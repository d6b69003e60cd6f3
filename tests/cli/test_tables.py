"""Other tools' tables, and the tables that analysts hand in."""

import csv
import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest

import echosift

RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)"
HINTS = ("--band", "80:220", "--duration", "0.5:2")


def rows(path, delimiter=","):
    with open(path, newline="") as file:
        quoting = csv.QUOTE_NONE if delimiter == "\t" else csv.QUOTE_MINIMAL
        return list(csv.DictReader(file, delimiter=delimiter, quoting=quoting))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Start (s),End (s),Scientific name,Common name,Confidence,File\n"
            "3.0,6.0,Bos taurus,Cow,0.9,a.wav\n",
            {"file": "a.wav", "label": "Cow", "score": 0.9},
        ),
        (
            "INDIR,FOLDER,IN FILE,OFFSET,DURATION,common_name,confidence\nd,e,a.wav,3,3,Cow,0.9\n",
            {"file": "d/e/a.wav", "label": "Cow", "score": 0.9},
        ),
        (
            '"sound.files","selec","start","end","bottom.freq","top.freq"\n"a.wav",1,3,6,2.5,NA\n',
            {"file": "a.wav", "low_hz": 2500},
        ),
        (
            "audio_file,annotation_file,annotation,start_time,end_time,low_f,high_f\n"
            "a.wav,a.txt,up,3,6,100,200\n",
            {"file": "a.wav", "label": "up", "high_hz": 200},
        ),
        (
            "up,gun,File,Start Time,End Time,Remarks\n0,0,a.wav,0,3,wind\n1,,a.wav,3,6,\n",
            {"file": "a.wav", "label": "up"},
        ),
        ("filename,start,end,label,score\na.wav,3,6,1,0.9\n", {"label": "1", "score": 0.9}),
        (
            "Selection\tChannel\tBegin Time (s)\tEnd Time (s)\tTags\tScore\n1\t1\t3\t6\tup\t0.9\n",
            {"label": "up", "score": 0.9},
        ),
        (
            f'{RAVEN}\tAnnotation\n1\tSpectrogram 1\t1\t3\t6\t1\t2\t"up, 5" off\n',
            {"label": '"up, 5" off'},
        ),
        (
            f"{RAVEN}\tBegin Path\tFile Offset (s)\tGroup\n"
            "1\tSpectrogram 1\t1\t63\t66\t1\t2\tb.wav\t3\tpod\n",
            {"file": "b.wav"},
        ),
    ],
    ids=[
        *("BirdNET", "Kaleidoscope", "warbleR", "OpenSoundscape", "clips", "Ketos", "Koogu"),
        *("quote", "group"),
    ],
)
def test_other_tools_tables(cli, text, expected):
    Path("t.txt").write_text(text)
    (event,) = echosift.read_events("t.txt")
    assert (event.start_s, event.end_s) == (3, 6)
    assert {name: event[name] for name in expected} == expected


def test_json_from_powershell(cli, samples):
    events = [{"file": "sea.wav", "start_s": 1, "end_s": 2}]
    Path("t.json").write_text(json.dumps(events, indent=4), encoding="utf-16", newline="\r\n")
    assert echosift.read_events("t.json").end_s.tolist() == [2]
    printed = cli("evaluate", "fleet/manifest.csv", "--method", "moments", "--json").stdout
    Path("e.json").write_text(printed, encoding="utf-16", newline="\r\n")
    assert "9 rows" in cli("report", "e.json", "-o", "e.html").stderr


@pytest.fixture
def site(cli, write_wav, sea):
    """The evenings of 1, 2 and 4 March in New York: two calls, none, and one."""
    for day, starts in ((1, [5, 20]), (2, []), (4, [8])):
        write_wav(Path(f"site/5783.24030{day}220000.wav"), sea(30, starts, day), 1000)
    cli("detect", "site", *HINTS, "--time-zone", "America/New_York", "-o", "e.csv")


@pytest.mark.parametrize("ending", ["tsv", "jsonl", "parquet"])
def test_a_round_trip_keeps_the_table_and_its_effort(cli, site, ending):
    cli("convert", "e.csv", "-o", f"between.{ending}")
    cli("convert", f"between.{ending}", "-o", "back.csv")
    assert rows("back.csv") == rows("e.csv")
    assert rows("back.csv.effort.csv") == rows("e.csv.effort.csv")


def test_raven_times_run_along_every_recording(cli, site):
    cli("convert", "e.csv", "-o", "e.txt")
    selections = rows("e.txt", "\t")
    assert [round(float(row["Begin Time (s)"])) for row in selections] == [5, 20, 68]
    assert all(Path(row["Begin Path"]).is_absolute() for row in selections)
    echosift.write_events(echosift.read_events("e.txt"), "again.txt")
    assert rows("again.txt", "\t") == selections


def test_a_table_from_raven_goes_back_to_raven(cli):
    lines = [f"{RAVEN}\tSpecies\tNotes", "7\tSpectrogram 1\t2\t3.5\t6.25\t1.5\t2.5\tfin\tfaint"]
    Path("r.txt").write_text("\n".join(lines) + "\n")
    cli("convert", "r.txt", "-o", "back.txt")
    assert rows("back.txt", "\t") == rows("r.txt", "\t")


def test_a_species_added_to_our_raven_table_is_the_label(cli, site):
    cli("convert", "e.csv", "-o", "e.txt")
    lines = zip(Path("e.txt").read_text().splitlines(), ["Species", "fin", "", "sei"], strict=True)
    Path("named.txt").write_text("".join(f"{line}\t{name}\n" for line, name in lines))
    assert echosift.read_events("named.txt").label.tolist() == ["fin", None, "sei"]


def test_a_folder_with_a_table_for_each_recording(cli, site):
    Path("tables").mkdir()
    for day, starts in ((1, [5, 20]), (4, [8])):
        lines = [f"{at}\tSpectrogram 1\t1\t{at}\t{at + 1}\t100\t200" for at in starts]
        table = Path(f"tables/5783.24030{day}220000.Table.1.selections.txt")
        table.write_text("\n".join([RAVEN, *lines]))
    assert json.loads(cli("score", "e.csv", "tables", "--json").stdout)["f1"] == 1
    assert "3 with a picture" in cli("report", "tables", "--audio", "site", "-o", "r.html").stderr
    assert echosift.convert("tables", "all.csv", audio="site") == 3


def test_damaged_parquet_is_an_error_or_a_table(cli, site):
    cli("convert", "e.csv", "-o", "e.parquet")
    whole, chance, errors = Path("e.parquet").read_bytes(), random.Random(0), []
    for _ in range(1000):
        damaged = bytearray(whole)
        damaged[chance.randrange(4, len(whole))] = chance.randrange(256)
        Path("d.parquet").write_bytes(damaged)
        try:
            echosift.read_events("d.parquet")
        except (ValueError, OSError) as error:
            errors.append(str(error))
    assert errors
    assert all("d.parquet" in error for error in errors)


def presence(cli, *arguments, columns=("start", "effort_s", "events")):
    return [tuple(row[name] for name in columns) for row in cli("summary", *arguments).rows]


def test_no_calls_is_not_no_recording(cli, site):
    assert presence(cli, "e.csv", "--by", "day", "--time-zone", "America/New_York") == [
        ("2024-03-01T00:00:00-05:00", "30", "2"),
        ("2024-03-02T00:00:00-05:00", "30", "0"),
        ("2024-03-03T00:00:00-05:00", "0", ""),
        ("2024-03-04T00:00:00-05:00", "30", "1"),
    ]
    hours = echosift.summary("e.csv", "hours.csv", by="hour-of-day")
    assert hours.start[hours.effort_s > 0].tolist() == ["03:00"]
    assert (np.isnan(hours.events).sum(), len(rows("hours.csv"))) == (23, 24)


def test_verdicts_and_labels_are_counted_apart(cli, site):
    lines = Path("e.csv").read_text().splitlines()
    ends = ["label,verdict", "up,accepted", "up,rejected", "gun,"]
    Path("e.reviewed.csv").write_text("".join(map("{},{}\n".format, lines, ends)))
    columns = ("start", "label", "events", "accepted", "rejected")
    counted = presence(cli, "e.reviewed.csv", "--by", "hour-of-day", columns=columns)
    assert counted[6:8] == [("03:00", "gun", "1", "0", "0"), ("03:00", "up", "1", "1", "1")]


def test_the_poor_matches_of_a_search_are_not_counted_as_calls(cli, write_wav, sea):
    write_wav(Path("a_20240301T120000Z.wav"), sea(120, [10, 50, 90]), 1000)
    Path("one.csv").write_text("start_s,end_s,low_hz,high_hz,label\n10,11,90,210,up\n")
    cli("detect", "a_20240301T120000Z.wav", "--like", "one.csv", "-o", "found.csv")
    found = rows("found.csv")
    assert len(found) > 10

    def counts(table, *options):
        done = cli("summary", table, "--by", "day", *options)
        return {row["label"]: int(row["events"]) for row in done.rows}

    assert counts("found.csv") == {"up": 3, "unknown": len(found) - 3}
    assert counts("found.csv", "--min-score", -9) == {"up": len(found)}
    echosift.write_events([row | {"verdict": "accepted"} for row in found], "judged.csv")
    assert counts("judged.csv") == {"up": len(found)}

    Path("one.csv").write_text("start_s,end_s,low_hz,high_hz\n10,11,90,210\n")
    cli("detect", "a_20240301T120000Z.wav", "--like", "one.csv", "-o", "found.csv")
    assert counts("found.csv") == {"": 3, "unknown": len(found) - 3}
    trained = cli("train", "found.csv", "--fully-annotated", "-o", "a.model", status=1)
    assert "reviewed" in trained.stderr


def test_a_recording_with_no_event_counts_in_the_hours_scored(cli, write_wav, sea):
    write_wav(Path("sea/a.wav"), sea(36, [10, 20]), 1000)
    write_wav(Path("sea/b.wav"), sea(36, [], 1), 1000)
    cli("detect", "sea", *HINTS, "-o", "events.csv")
    assert {row["file"] for row in rows("events.csv")} == {"sea/a.wav"}
    Path("truth.csv").write_text("file,start_s,end_s\nsea/a.wav,10,11\n")
    score = json.loads(cli("score", "events.csv", "truth.csv", "--json").stdout)
    assert (score["hours"], score["false_alarms_per_hour"]) == pytest.approx((0.02, 50))


def test_what_was_not_searched_is_not_scored(cli, write_wav, sea):
    write_wav(Path("a.wav"), sea(72, [10, 20, 60]), 1000)
    cli("detect", "a.wav", *HINTS, "--end", 36, "-o", "events.csv")
    Path("truth.csv").write_text("file,start_s,end_s\na.wav,10,11\na.wav,60,61\n")
    score = json.loads(cli("score", "events.csv", "truth.csv", "--json").stdout)
    assert (score["recall"], score["false_alarms_per_hour"]) == pytest.approx((1, 100))


def test_clocks_change_and_two_recorders_listen(cli):
    """Halifax turned its clocks back at 05:00 UTC on 3 November 2024."""
    for name in "ab":
        effort = f"file,start_s,end_s,start_utc\n{name}.wav,0,90000,2024-11-03T03:00:00Z\n"
        Path(f"{name}.csv.effort.csv").write_text(effort)
        Path(f"{name}.csv").write_text(f"file,start_s,end_s\n{name}.wav,7200,7201\n")
    zone = ("--time-zone", "America/Halifax")
    assert presence(cli, "a.csv", *zone)[1:3] == [
        ("2024-11-03T01:00:00-03:00", "3600", "0"),
        ("2024-11-03T01:00:00-04:00", "3600", "1"),
    ]
    columns = ("effort_s", "covered_s", "events")
    both = presence(cli, "a.csv", "b.csv", "--by", "day", *zone, columns=columns)
    assert both == [("180000", "90000", "2")]


def test_dropouts_and_masks_are_gaps(cli, write_wav, sea):
    samples = sea(120, [100]) + 0.2
    mask = np.zeros(len(samples), bool)
    for start, length in ((10, 0.05), (25, 0.5), (40, 3), (60, 20)):
        mask[round(start * 1000) : round((start + length) * 1000)] = True
    cli("detect", write_wav(Path("a.wav"), np.where(mask, 0, samples), 1000), "-o", "e.csv")
    assert [round(float(row["start_s"])) for row in rows("e.csv")] == [100]
    effort = rows("e.csv.effort.csv")
    assert [row["outcome"] for row in effort] == ["analysed", "gap"] * 4 + ["analysed"]
    assert sum(float(row["analysed_s"] or 0) for row in effort) == pytest.approx(96.45)
    masked = np.ma.MaskedArray(np.where(mask, 9, samples), mask)
    assert echosift.detect(masked, 1000).start_s.round().tolist() == [100]
    with pytest.raises(ValueError, match="masked"):
        echosift.features.mfcc(masked, 1000)


def test_the_silence_of_a_quiet_recording_is_no_gap(cli, write_wav, sea):
    samples = 0.002 * sea(60, [])
    samples[20_000:21_000] += 0.01 * np.sin(np.arange(1000))
    cli("detect", write_wav(Path("a.wav"), samples, 1000), "-o", "e.csv")
    assert [row["analysed_s"] for row in rows("e.csv.effort.csv")] == ["60"]


def test_files_that_cannot_be_read_are_in_the_effort(cli, site):
    Path("site/5783.240301220000.sud").write_bytes(bytes(range(256)))
    cli("detect", "site", "-o", "one.csv")
    assert [row["outcome"] for row in rows("one.csv.effort.csv")].count("duplicate") == 1
    for ending in ("w4v", "wv", "mseed"):
        shutil.copy("site/5783.240301220000.sud", f"site/other.{ending}")
    cli("detect", "site", "-o", "two.csv", status=1)
    assert [row["outcome"] for row in rows("two.csv.effort.csv")].count("failed") == 3


def test_a_review_that_was_downloaded_from_the_first_release_opens_whole(cli):
    """Its page added two columns to each line, and guarded a label that starts like a formula."""
    head, *lines = (Path(__file__).parent / "stored/format-1.csv").read_text().splitlines()
    ends = ['"\'=up, far",accepted', ",rejected", *[","] * (len(lines) - 2)]
    text = "".join(map("{},{}\n".format, [head, *lines], ["label,verdict", *ends]))
    Path("a.reviewed.csv").write_text(text)
    assert echosift.read_events("a.reviewed.csv").label[0] == "=up, far"
    cli("convert", "a.reviewed.csv", "-o", "b.csv")
    assert rows("b.csv") == rows("a.reviewed.csv")
