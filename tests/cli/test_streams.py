"""Files, clocks and pipes all give the events of the sound that they hold."""

import csv
import subprocess
import threading
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
import soundfile

import echosift

START = datetime(2024, 3, 1, 23, 58)
STRICT = ("--false-alarms-per-hour", 0.001)


def named(seconds, folder="sea", recorder="unit7"):
    return Path(folder, f"{recorder}_{START + timedelta(seconds=seconds):%Y%m%d_%H%M%S}.wav")


def utc(row):
    return (datetime.fromisoformat(row["start_utc"].rstrip("Z")) - START).total_seconds()


def effort(table):
    with open(f"{table}.effort.csv") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("method", ["auto", "energy --duration 0.5:2"])
def test_one_minute_files_give_the_events_of_the_whole(cli, write_wav, sea, method):
    starts = [0.1, 59.5, 150, 179.9, 240, 298.9]
    samples = sea(300, starts)
    write_wav(named(0, "whole"), samples, 1000)
    for minute, part in enumerate(np.split(samples, 5)):
        # Midnight falls within the five minutes, and the recorder starts a folder each day.
        write_wav(named(60 * minute, f"cut/day{int(minute >= 2)}"), part, 1000)
    options = ("--method", *method.split(), *STRICT)
    whole, cut = (cli("detect", folder, *options).rows for folder in ("whole", "cut"))

    assert [utc(row) for row in whole] == pytest.approx(starts, abs=0.25)
    assert float(cut[1]["start_s"]) < 60 < float(cut[1]["end_s"])
    for row in whole + cut:
        del row["file"]
        row["length"] = round(float(row.pop("end_s")) - float(row.pop("start_s")), 6)
    assert cut == whole


@pytest.mark.parametrize(
    ("second", "events"),
    [
        (named(60), 1),
        (named(61), 2),  # a duty cycle
        (named(86400 * 3), 2),
        (named(60, recorder="unit8"), 2),
        (Path("sea/undated.wav"), 2),
    ],
)
def test_a_sound_joins_two_files_only_where_their_clocks_do(cli, write_wav, sea, second, events):
    samples = sea(120, [59.5])
    write_wav(named(0), samples[:60_000], 1000)
    write_wav(second, samples[60_000:], 1000)
    rows = cli("detect", "sea", *STRICT).rows
    assert len(rows) == events
    assert all(("undated" in row["file"]) == (row["start_utc"] == "") for row in rows)


def test_two_sites_with_the_same_file_names_stay_apart(cli, write_wav, sea):
    for site in (1, 2):
        for minute, part in enumerate(np.split(sea(120, [59.5] * (site == 1), seed=site), 2)):
            write_wav(named(60 * minute, f"sea/site{site}"), part, 1000)
    [row] = cli("detect", "sea", *STRICT).rows
    assert "site1" in row["file"]
    assert float(row["end_s"]) == pytest.approx(60.5, abs=0.15)


def test_files_longer_than_their_spacing_cause_no_drift(cli, write_wav, sea):
    for index in range(10):
        write_wav(named(20 * index), sea(20.6, [10], seed=index), 1000)
    rows = cli("detect", "sea", *STRICT).rows
    assert [utc(row) for row in rows] == pytest.approx(range(10, 200, 20), abs=0.15)


def test_an_assumed_zone_is_shown_and_can_be_given(cli, write_wav, sea):
    write_wav(named(0), sea(30, [10]), 1000)
    assert "assumes" in cli("detect", "sea", "-o", "a.csv").stderr
    assert effort("a.csv")[0]["zone"] == "assumed"
    done = cli("detect", "sea", "--time-zone", "-05:00", *STRICT)
    assert "assumes" not in done.stderr
    assert utc(done.rows[0]) == pytest.approx(5 * 3600 + 10, abs=0.15)


def test_a_recording_in_two_formats_counts_once(cli, write_wav, sea):
    path = write_wav(named(0), sea(30, [10]), 1000)
    soundfile.write(path.with_suffix(".flac"), soundfile.read(path, dtype="int16")[0], 1000)
    assert "copy of" in cli("detect", "sea", "-o", "a.csv", *STRICT).stderr
    assert len(echosift.read_events("a.csv")) == 1
    assert [row["outcome"] for row in effort("a.csv")] == ["analysed", "duplicate"]

    named_twice = cli("detect", path, path.with_suffix(".flac"), *STRICT)
    assert len(named_twice.rows) == 2
    assert "both are counted" in named_twice.stderr


def test_copies_are_found_at_every_site(cli, write_wav, sea):
    for site in (1, 2):
        path = write_wav(named(0, f"sea/site{site}"), sea(10, [], seed=site), 1000)
        soundfile.write(path.with_suffix(".flac"), soundfile.read(path, dtype="int16")[0], 1000)
    cli("detect", "sea", "-o", "a.csv")
    assert [row["outcome"] for row in effort("a.csv")] == ["analysed", "duplicate"] * 2


def test_a_selection_keeps_the_recordings_times_and_channels(cli, write_wav, sea):
    channels = [sea(90, starts, seed) for seed, starts in enumerate([[40], [], [10, 50, 80]])]
    write_wav(Path("array.wav"), np.stack(channels, 1), 1000)
    [row] = cli("detect", "array.wav", "--channels", 3, "--start", 30, "--end", 70, *STRICT).rows
    assert row["channel"] == "3"
    assert float(row["start_s"]) == pytest.approx(50, abs=0.15)
    assert "channel 4 of 3" in cli("detect", "array.wav", "--channels", 4, status=1).stderr


def test_levels_follow_the_calibration(cli, write_wav, sea):
    write_wav(Path("a.wav"), sea(30, [10]), 1000)
    [stated] = cli("detect", "a.wav", "--full-scale", 176, *STRICT).rows
    [parts] = cli("detect", "a.wav", "--sensitivity", -186, "--gain", 10, *STRICT).rows
    assert stated == parts
    assert float(stated["level_db"]) == pytest.approx(176 + 20 * np.log10(0.04 / 2**0.5), abs=1)


def test_clips_hold_the_sound_and_are_not_taken_for_input(cli, write_wav, sea):
    path = write_wav(named(0), sea(30, [10]), 1000)
    for _ in range(2):
        [row] = cli("detect", "sea", "--clips", "sea/clips", *STRICT).rows
    first, last = (round(1000 * float(row[edge])) for edge in ("start_s", "end_s"))
    expected = soundfile.read(path)[0][first - 500 : last + 500]
    assert np.array_equal(soundfile.read(row["clip"])[0], expected)
    cli("detect", "sea", "--clips", "sea", status=2)
    write_wav(Path("sea/clips/mine.wav"), sea(30, [10]), 1000)
    assert len(cli("detect", "sea", "--clips", "sea/clips", *STRICT).rows) == 2


def test_live_input_takes_a_selection_and_outlasts_a_bad_sample(cli, sea):
    samples = sea(1500, [10, 700, 1300, 1450]).astype("<f4")
    Path("a.raw").write_bytes(samples.tobytes())
    options = ("--raw", "f32", "--rate", 1000, "--start", 5, "--end", 1400, *STRICT)
    expected = cli("detect", "a.raw", *options).stdout.replace("a.raw", "-")
    assert cli("detect", "-", *options, input=samples.tobytes()).stdout == expected

    samples[700_000] = np.nan
    done = cli("detect", "-", *options, input=samples.tobytes(), status=1)
    assert "NaN" in done.stderr
    assert float(done.rows[-1]["start_s"]) == pytest.approx(1300, abs=0.15)


def test_long_sounds_are_whole_from_a_file_and_from_a_pipe(cli, write_wav):
    rate, sounds = 8000, [[20, 35], [150, 190], [230, 288]]
    samples = np.random.default_rng(1).normal(0, 0.003, 400 * rate)
    for start, end in sounds:
        samples[start * rate : end * rate] += 0.01 * np.sin(0.3 * np.arange((end - start) * rate))
    path = write_wav(Path("a.wav"), samples, rate)
    done = cli("detect", path, *STRICT)
    times = [[float(row["start_s"]), float(row["end_s"])] for row in done.rows]
    assert np.array(times) == pytest.approx(np.array(sounds), abs=0.5)
    piped = cli("detect", "-", *STRICT, input=path.read_bytes())
    assert piped.stdout == done.stdout.replace("a.wav", "-")


def test_live_input_gives_the_files_events_within_the_stated_delay(cli, write_wav, sea):
    path = write_wav(Path("a.wav"), sea(1500, [10, 700, 1498.5]), 1000)
    expected = cli("detect", path, *STRICT).stdout.replace("a.wav", "-")
    assert cli("detect", "-", *STRICT, input=path.read_bytes()).stdout == expected

    raw = path.read_bytes()[44:]
    command = ["echosift", "detect", "-", "--raw", "s16", "--rate", "1000", *map(str, STRICT)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes) as live:
        watchdog = threading.Timer(60, live.kill)
        watchdog.start()
        live.stdin.write(raw[:2000])
        live.stdin.flush()
        delay = float(live.stderr.readline().split(b"within ")[1].split()[0])
        due = 2 * round(1000 * (10.1 + delay))
        live.stdin.write(raw[2000:due])
        live.stdin.flush()
        early = live.stdout.readline() + live.stdout.readline()
        live.stdin.write(raw[due:])
        live.stdin.close()
        late = live.stdout.read()
        watchdog.cancel()
    assert due < len(raw)
    assert (early + late).decode() == expected
