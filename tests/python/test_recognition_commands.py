"""train, classify, evaluate and features, as a user types them."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

RATE = 8000
TONES = {"low": 300, "high": 2000}


def tone(hz, seconds, seed):
    count = int(seconds * RATE)
    noise = np.random.default_rng(seed).standard_normal(count)
    return 0.3 * np.sin(2 * np.pi * hz / RATE * np.arange(count)) + 0.01 * noise


@pytest.fixture
def data(cli, write_wav):
    for seed in range(8):
        label = list(TONES)[seed % 2]
        write_wav(Path(f"data/{label}/{seed}.wav"), tone(TONES[label], 2, seed), RATE)


def test_segments_give_a_timeline(cli, data, write_wav):
    write_wav(Path("both.wav"), np.r_[tone(300, 6, 20), tone(2000, 3.5, 21)], RATE)
    cli("train", "data", "-o", "m", "--method", "boaw", "--words", 8)
    rows = cli("classify", "m", "both.wav", "--segment", 3).rows
    spans = [(float(row["start_s"]), float(row["end_s"]), row["label"]) for row in rows]
    assert spans == [(0, 3, "low"), (3, 6, "low"), (6, 9.5, "high")]
    assert [row["label"] for row in cli("classify", "m", "both.wav").rows] == ["low"]


def test_methods_are_compared_and_saved(cli, data):
    arguments = ["evaluate", "data", "--method", "moments,boaw", "--words", 8]
    done = cli(*arguments, "--paper-protocol", "-o", "e.json")
    assert [row["accuracy"] for row in done.rows] == ["1", "1"]
    assert all(float(row["paper_protocol"]) > 0.5 for row in done.rows)
    assert "whole files" in done.stderr
    saved = json.loads(Path("e.json").read_text())
    assert saved["balanced_accuracy"] == 1
    assert saved["compared"][0]["confusion"] == [[4, 0], [0, 4]]
    assert json.loads(cli(*arguments, "--json").stdout)["paper_protocol"] is None


def test_failed_training_writes_nothing(cli, data):
    Path("m.csv").write_text("path,label\ndata/low/0.wav,low\ndata/gone.wav,high\n")
    assert "gone.wav" in cli("train", "m.csv", "-o", "m", status=1).stderr
    cli("train", "data", "-o", "m", "--method", "hmm", "--states", 0, status=2)
    assert not Path("m").exists()
    assert "destroy" in cli("train", "data", "-o", "data/low/0.wav", status=1).stderr
    assert "not an echosift model" in cli("classify", "m.csv", "data", status=1).stderr


@pytest.mark.parametrize("kind", ["mfcc", "lpcc"])
def test_arrays_and_tables_hold_the_same_frames(cli, data, kind):
    for name in ("f.npy", "f.csv"):
        cli("features", "data/low/0.wav", "--features", kind, "--deltas", 1, "-o", name)
    table = np.loadtxt("f.csv", delimiter=",", skiprows=1)
    assert table.shape == (198, 27)
    assert np.array_equal(table[:, 1:].astype(np.float32), np.load("f.npy"))
    assert np.allclose(table[:, 0], np.load("f.times.npy"))
    assert np.allclose(table[:, 0], 0.0125 + 0.01 * np.arange(198), atol=1 / RATE)


def test_deepship_recordings_are_placed_by_date_and_number(tmp_path):
    for folder in ("20160509-1", "20170601a-1", "20170601-2", "20170601-9"):
        (tmp_path / "Tug" / folder).mkdir(parents=True)
        (tmp_path / "Tug" / folder / "1.wav").touch()
    (tmp_path / "Tug/tug-metafile").write_text(
        "1,52,ALPHA ,20160509,1,9,1-2,\n1,52,BETA,20170601,2,9,1-2,\n"
        "2,52, ALPHA,20170601,3,9,1-2\n\n"
    )
    script = Path(__file__).parents[2] / "scripts/deepship_manifest.py"
    done = subprocess.run([sys.executable, script, tmp_path], capture_output=True, text=True)
    assert done.stdout.splitlines()[1:] == [
        "Tug/20160509-1/1.wav,Tug,ALPHA",
        "Tug/20170601-2/1.wav,Tug,ALPHA",
        "Tug/20170601a-1/1.wav,Tug,BETA",
    ]
    assert "20170601-9" in done.stderr
