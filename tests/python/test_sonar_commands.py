"""simulate, detect with the paper's schemes, and score, as a user types them."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest


def read_rows(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def test_saved_states_give_the_score_by_sample(cli):
    cli("simulate", "pulse", "-o", "pulse.wav", "--channels", 8)
    saving = "-o events.csv --save-states states.csv --save-parameters models.json"
    cli(*f"detect pulse.wav --method ga-hmm --genes 20 {saving}".split())
    score = json.loads(cli("score", "events.csv", "pulse.truth.csv", "--json").stdout)

    signal = np.reshape([row["state"] == "signal" for row in read_rows("states.csv")], (8, 150))
    noise = np.delete(signal, np.s_[50:80], axis=1)
    assert score["by_sample"]["recall"] == pytest.approx(signal[:, 50:80].mean())
    assert score["by_sample"]["false_alarm_rate"] == pytest.approx(noise.mean())
    (window,) = json.loads(Path("models.json").read_text())["windows"]
    assert (window["channel"], window["end_s"], len(window["models"])) == ("all", 0.3, 1)


def test_a_recorded_and_a_described_chirp_give_one_range(cli):
    cli("simulate", "tank", "-o", "tank.wav", "--chirp-seconds", 0.05)
    for pulse in ("--replica tank.replica.wav", "--chirp 500:25000:0.05"):
        done = cli(*f"detect tank.wav --method cfar {pulse} --save-echoes echoes.csv".split())
        loudest = max(read_rows("echoes.csv"), key=lambda row: float(row["level_db"]))
        for row in (done.rows[0], loudest):
            assert float(row["range_m"]) == pytest.approx(7.5, abs=0.005)


def test_no_output_replaces_an_input_or_another_output(cli):
    cli("simulate", "pulse", "-o", "pulse.wav", "--channels", 1)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for line, status in (
        ("detect pulse.wav --method em-va --save-parameters pulse.wav", 1),
        ("detect pulse.wav --method cfar --save-states x.csv -o x.csv", 2),
        ("score pulse.truth.csv pulse.truth.csv --curve pulse.truth.csv", 1),
        ("simulate calls --background pulse.wav --count 0 -o pulse.wav", 1),
    ):
        cli(*line.split(), status=status)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
