"""`echosift passages`, on scenes that are made here and on `simulate traffic`."""

import base64
import csv
import re
from pathlib import Path

import numpy as np
import numpy.lib.recfunctions
import pytest

import echosift

RATE = 2000
TIME = np.arange(1800 * RATE) / RATE
TUG = {"closest": 500, "shaft": 4.3, "blades": 4, "lines": (71, 142, 355)}
TANKER = {"closest": 1300, "shaft": 1.9, "blades": 5, "lines": (33, 96, 208)}


def noise(seed):
    return np.random.default_rng(seed).standard_normal(len(TIME))


def ship(closest, shaft, blades, lines, rise_db=18, width=40):
    turn, distance = 2 * np.pi * shaft * TIME, np.hypot(1, (TIME - closest) / width)
    beat = 1 + 0.3 * np.cos(blades * turn) + 0.12 * np.cos(turn) + 0.07 * np.cos(2 * turn)
    tones = sum(0.2 * np.sin(2 * np.pi * hz * (TIME - distance * width / 250)) for hz in lines)
    return 10 ** (rise_db / 20) * (noise(closest) * beat + tones) / distance


def sea(*sounds):
    """With the recorder's own tone."""
    return np.round(60 * (noise(0) + 0.3 * np.sin(2 * np.pi * 400 * TIME) + sum(sounds))) / 32768


def assert_rows(rows, *ships):
    assert len(rows) == len(ships)
    for row, vessel in zip(rows, ships, strict=True):
        assert row.start_s < row.closest_s < row.end_s
        assert row.closest_s == pytest.approx(vessel["closest"], abs=8)
        assert (row.shaft_hz, row.blades) == (
            pytest.approx(vessel["shaft"], rel=0.01),
            vessel["blades"],
        )
        assert [float(hz) for hz in row.lines_hz.split()] == pytest.approx(vessel["lines"], abs=0.6)


def test_each_vessel_is_a_row_with_its_own_lines_and_level():
    rows = echosift.passages(sea(ship(**TUG), ship(**TANKER)), RATE, full_scale=170)
    assert_rows(rows, TUG, TANKER)
    # The ship's noise with its beat and tones, and the sea's, in the band from 22 to 920 Hz.
    power = (60 / 32768) ** 2 * (10**1.8 * (1.055 * 0.9 + 0.06) + 1)
    assert rows.level_db == pytest.approx(170 + 10 * np.log10(power), abs=0.5)


def test_vessels_that_overlap_are_two_rows_and_one_that_dips_is_one():
    second = {**TANKER, "closest": 700}
    rows = echosift.passages(sea(ship(**TUG), ship(**second, rise_db=15)), RATE)
    assert_rows(rows, TUG, second)
    dip = 1 - 0.7 * np.exp(-(((TIME - 500) / 25) ** 2))
    assert len(echosift.passages(sea(dip * ship(**TUG, width=90)), RATE)) == 1


def test_a_squall_is_no_passage_even_over_a_distant_ship():
    squall = 5 * noise(1) * np.exp(-(((TIME - 900) / 120) ** 2))
    assert len(echosift.passages(sea(squall, ship(**TUG, rise_db=6, width=1e5)), RATE)) == 0


def burst(start, lines, seconds=8):
    tones = sum(0.3 * np.sin(2 * np.pi * hz * TIME) for hz in lines)
    return 8 * (noise(start) + tones) * (abs(TIME - start - seconds / 2) < seconds / 2)


def test_a_boat_that_is_gone_in_seconds_is_a_row_but_a_splash_or_a_recorders_disk_is_not():
    disk = [burst(start, (120, 240, 610)) for start in (100, 700, 1300)]
    [row] = echosift.passages(sea(burst(400, TUG["lines"]), burst(1000, ()), *disk), RATE)
    assert (row.start_s, row.closest_s, row.end_s) == pytest.approx((400, 404, 408), abs=1.5)
    assert [float(hz) for hz in row.lines_hz.split()] == pytest.approx(TUG["lines"], abs=0.6)


def test_a_passage_that_the_recording_cuts_off_has_no_closest_approach():
    [row] = echosift.passages(sea(ship(**{**TUG, "closest": 1830})), RATE)
    assert np.isnan(row.closest_s) and row.end_s == 1800


def test_a_passage_is_followed_across_a_duty_cycle_and_in_shards(cli, write_wav):
    samples = sea(ship(**{**TUG, "closest": 870}, width=100))
    for minute in range(0, 30, 2):
        part = samples[minute * 60 * RATE :][: 60 * RATE]
        write_wav(Path(f"site/x_20240301T12{minute:02}00Z.wav"), part, RATE)
    [row] = cli("passages", "site").rows
    offset = 60 * int(row["file"][-9:-7])
    assert offset + float(row["closest_s"]) == pytest.approx(870, abs=15)
    assert offset + float(row["end_s"]) > 1100 and row["blades"] == "4"
    for shard in ("1/2", "2/2"):
        cli("passages", "site", "-o", "ships.csv", "--shard", shard)
    cli("merge", "-o", "ships.csv")
    assert list(csv.DictReader(Path("ships.csv").read_text().splitlines())) == [row]
    effort = csv.DictReader(Path("ships.csv.effort.csv").read_text().splitlines())
    assert [it["analysed_s"] for it in effort] == ["60"] * 15
    cli("report", "ships.csv", "-o", "ships.html")


def test_simulated_traffic_is_found_and_its_table_trains_a_model(cli):
    size = ["--seconds", 2400, "--passages", 6, "--classes", 2, "--rise", "15:25", "--rate", 2000]
    cli("simulate", "traffic", "-o", "sea.wav", *size)
    truth, found = echosift.read_events("sea.truth.csv"), echosift.passages("sea.wav")
    assert found.closest_s == pytest.approx(truth.closest_s, abs=20)
    found = np.lib.recfunctions.append_fields(
        found[["file", "start_s", "end_s"]], "label", truth.label.astype(str), usemask=False
    )
    echosift.write_events(found[:4], "named.csv")
    cli("train", "named.csv", "-o", "ships.model")
    rows = cli("passages", "sea.wav", "--model", "ships.model").rows
    assert [row["label"] for row in rows[:4]] == list(truth.label[:4])


def test_passages_across_files_are_drawn_whole_and_learnt_at_their_closest(cli, write_wav):
    ships = [{**kind, "closest": at} for kind, at in [(TUG, 250), (TANKER, 650)]]
    ships += [{**it, "closest": it["closest"] + 850} for it in ships]
    samples = sea(*(ship(**it, width=25) for it in ships))
    for minute in range(30):
        part = samples[minute * 60 * RATE :][: 60 * RATE]
        write_wav(Path(f"site/x_20240301T12{minute:02}00Z.wav"), part, RATE)
    cli("passages", "site", "-o", "ships.csv")
    cli("report", "ships.csv", "-o", "ships.html")
    drawn = re.findall(r'"demon-\d"[^>]*>([^<]+)<', Path("ships.html").read_text())
    readings = [re.search(rb"shaft ([\d.]+) Hz, (\d)", base64.b64decode(it)) for it in drawn]
    assert sorted(it[2] for it in readings) == [b"4", b"4", b"5", b"5"]

    rows, labels = Path("ships.csv").read_text().splitlines(), ["tug", "tanker"] * 2
    rows = [f"{row},{label}" for row, label in zip(rows, ["label", *labels], strict=True)]
    Path("ships.csv").write_text("\n".join(rows))
    # The files in which the passages start hold little of them, and here nothing.
    for row in csv.DictReader(rows):
        assert float(row["closest_s"]) > 60
        write_wav(Path(row["file"]), sea()[: 60 * RATE], RATE)
    cli("train", "ships.csv", "-o", "ships.model")
    named = echosift.passages(samples, RATE, model="ships.model")
    assert list(named.label) == labels
    Path("ships.csv.effort.csv").unlink()
    assert "later recording" in cli("train", "ships.csv", "-o", "b.model", status=1).stderr


def test_a_pipe_is_refused_and_a_short_or_silent_file_has_no_rows(cli, write_wav):
    path = write_wav(Path("a.wav"), sea()[:700], RATE)
    assert "pipe" in cli("passages", "-", input=path.read_bytes(), status=2).stderr
    write_wav(Path("b.wav"), np.zeros(60 * RATE), RATE)
    assert cli("passages", "a.wav", "b.wav").rows == []


def test_a_passage_between_two_units_of_work_is_one_row():
    rate, edge = 250, 8 * 3600
    samples = np.random.default_rng(0).standard_normal((edge + 2000) * rate, np.float32)
    time = np.arange(2000 * rate) / rate - 1000
    source = np.random.default_rng(1).standard_normal(len(time)) + np.sin(2 * np.pi * 61 * time)
    samples[(edge - 1000) * rate : (edge + 1000) * rate] += 8 * source / np.hypot(1, time / 50)
    [row] = echosift.passages(samples, rate)
    assert row.start_s < edge - 200 and row.end_s > edge + 200 and row.lines_hz == "61.0"
