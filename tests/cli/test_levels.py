"""`echosift levels`, and calibration curves wherever a level is given."""

import csv
from pathlib import Path

import numpy as np
import pytest

import echosift

RATE = 2000


def noise(seconds, seed=0, channels=()):
    samples = 0.01 * np.random.default_rng(seed).standard_normal((round(seconds * RATE), *channels))
    return np.round(samples * 32768) / 32768


def tone(seconds, hertz):
    return 0.1 * np.sin(2 * np.pi * hertz * np.arange(seconds * RATE) / RATE)


def column(rows, name):
    return np.array([float(row[name]) for row in rows])


def read(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def test_levels_are_welchs_within_each_interval_whatever_the_offset(cli, write_wav):
    samples = noise(100)
    samples[77_000:78_000] *= 20
    write_wav(Path("a.wav"), samples + 0.25, RATE)
    rows = cli("levels", "a.wav", "--bands", "millidecade", "--every", 37.25).rows
    assert sorted(set(column(rows, "end_s"))) == [37.25, 74.5, 100]
    frames = np.lib.stride_tricks.sliding_window_view(samples[74_500:149_000], RATE)[:: RATE // 2]
    window = np.hanning(RATE + 1)[:-1]
    power = 2 * np.mean(np.abs(np.fft.rfft(frames * window)) ** 2, 0) / (RATE * np.sum(window**2))
    second = [row for row in rows if row["start_s"] == "37.25"]
    assert column(second[1:433], "level_db") == pytest.approx(
        10 * np.log10(power[2:434]), abs=0.006
    )
    total = np.sum(10 ** (column(second[1:], "level_db") / 10))
    assert total == pytest.approx(power[2:1000].sum() + power[1000] / 2, rel=1e-3)


def test_band_edges_are_the_standards(cli, write_wav):
    write_wav(Path("a.wav"), noise(2), RATE)
    rows = cli("levels", "a.wav").rows
    assert column(rows, "centre_hz") == pytest.approx(10 ** (np.arange(10, 30) / 10), abs=1e-4)
    assert column(rows, "low_hz") == pytest.approx(10 ** (np.arange(9.5, 29) / 10), abs=1e-4)
    assert len(cli("levels", "a.wav", "--band", "63:125").rows) == 4
    rows = cli("levels", "a.wav", "--bands", "millidecade").rows
    edges = np.concatenate([np.arange(0.5, 434), 10 ** (np.arange(2638, 3001) / 1000)])
    assert column(rows, "low_hz") == pytest.approx(edges[:-1], abs=1e-4)
    assert column(rows, "high_hz") == pytest.approx(edges[1:], abs=1e-4)
    widths_db = column(rows, "level_db") - column(rows, "density_db")
    assert widths_db == pytest.approx(10 * np.log10(np.diff(edges)), abs=0.011)


def test_files_a_pipe_an_array_and_shards_give_the_same_levels(cli, write_wav):
    samples = noise(2400, channels=(2,))
    whole = write_wav(Path("whole.wav"), samples, RATE)
    for minute in (0, 20):
        part = samples[minute * 60 * RATE :][: 1200 * RATE]
        write_wav(Path(f"site/x_20240301T12{minute:02}00Z.wav"), part, RATE)
    options = ["--every", 70, "--full-scale", 170]
    expected = column(cli("levels", whole, *options).rows, "level_db")
    piped = cli("levels", "-", *options, input=whole.read_bytes()).rows
    assert np.array_equal(column(piped, "level_db"), expected)
    array = echosift.levels(samples, RATE, every=70, full_scale=170)
    assert np.array_equal(array.level_db, expected) and set(array.channel) == {1, 2}

    cli("levels", "site", *options, "-o", "one.csv", "--percentiles", "one.p.csv")
    for shard in ("1/2", "2/2"):
        cli("levels", "site", *options, "-o", "two.csv", "--shard", shard)
    cli("merge", "-o", "two.csv", "--percentiles", "two.p.csv", "--plot", "spd.svg")
    assert read("one.csv") == read("two.csv") and read("one.p.csv") == read("two.p.csv")
    assert np.array_equal(column(read("one.csv"), "level_db"), expected)
    assert (read("one.csv")[-1]["start_s"], read("one.csv")[-1]["start_utc"][11:19]) == (
        "1180",
        "12:39:40",
    )
    assert "re 1 µPa²/Hz" in Path("spd.svg").read_text(encoding="utf-8")


def test_percentiles_are_those_of_the_rows_and_a_dropout_is_left_out(cli, write_wav):
    samples = noise(200) * np.repeat(10 ** np.linspace(0, 1, 200), RATE)
    samples[50 * RATE : 60 * RATE] = 0
    write_wav(Path("a.wav"), samples, RATE)
    options = ["--bands", "broadband", "--every", 1, "--percentiles", "p.csv", "--plot", "p.png"]
    cli("levels", "a.wav", *options, "-o", "a.csv")
    levels, [row] = column(read("a.csv"), "level_db"), read("p.csv")
    assert len(levels) == 190 and [it["outcome"] for it in read("a.csv.effort.csv")][1] == "gap"
    for percent in (5, 50, 99):
        expected = np.percentile(levels, percent, method="inverted_cdf")
        assert float(row[f"p{percent}_db"]) == pytest.approx(expected, abs=0.03)
    assert float(row["mean_db"]) == pytest.approx(
        10 * np.log10(np.mean(10 ** (levels / 10))), abs=0.01
    )


@pytest.mark.parametrize(
    "curve",
    [
        "frequency_hz,sensitivity_db\n100,-160\n900,-176\n",
        "Hydrophone 7\nFrequency (kHz);Phase;Sensitivity (dB re 1V/uPa)\n"
        "0,9;3;-176,0\n0,1;2;-160,0\n",
        "freq\tfull_scale_db\n100\t160\n900\t176\n",
    ],
)
def test_a_curve_gives_each_frequency_its_own_sensitivity(cli, write_wav, curve):
    Path("curve.csv").write_text(curve)
    samples = noise(20) / 10
    samples[8 * RATE : 10 * RATE] += tone(2, 500)
    write_wav(Path("burst.wav"), samples, RATE)
    write_wav(Path("tones.wav"), tone(4, 50) + tone(4, 500), RATE)
    rows = cli("levels", "tones.wav", "--calibration", "curve.csv").rows
    assert column([rows[7], rows[17]], "level_db") == pytest.approx([136.99, 144.99], abs=0.02)
    events = cli("detect", "burst.wav", "--calibration", "curve.csv").rows
    assert max(column(events, "level_db")) == pytest.approx(145, abs=0.3)


def test_what_cannot_be_measured_is_refused(cli, write_wav):
    write_wav(Path("a.wav"), noise(3), RATE)
    for wrong in (
        ["--every", 0],
        ["--bands", "millidecade", "--every", 0.5],
        ["-o", "a.txt"],
        ["-o", "a.csv", "--percentiles", "a.csv"],
    ):
        cli("levels", "a.wav", *wrong, status=2)
    assert "Nyquist" in cli("levels", "a.wav", "--band", "10:5000", status=1).stderr
    for curve, cause in [("10,-160\n10,-170", "two values"), ("10,-160\n20,170", "not both")]:
        Path("curve.csv").write_text("frequency_hz,sensitivity_db\n" + curve)
        assert cause in cli("levels", "a.wav", "--calibration", "curve.csv", status=1).stderr
    Path("mine.csv").write_text("mine")
    cli("levels", "a.wav", "--percentiles", "mine.csv", status=1)
    assert Path("mine.csv").read_text() == "mine"
