"""Python's events are the command line's, in the forms that notebooks use."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import echosift


def frame(text):
    return pd.read_csv(io.StringIO(text))


@pytest.mark.parametrize("method", ["auto", "energy"])
def test_a_path_an_array_and_the_command_agree(cli, samples, method):
    expected = frame(cli("detect", "sea.wav", "--method", method, "--band", "100:3500").stdout)
    assert len(expected) >= 3
    options = {"method": method, "band": (100, 3500)}
    from_path = pd.DataFrame(echosift.detect(Path("sea.wav"), **options))
    from_array = pd.DataFrame(echosift.detect(*echosift.read("sea.wav"), threads=1, **options))
    for found in (from_path, from_array.assign(file="sea.wav")):
        pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=0, atol=1e-9)


def test_no_events_still_have_their_columns():
    events = pd.DataFrame(echosift.detect(np.zeros(8000), 8000))
    assert len(events) == 0
    assert list(events)[:4] == ["file", "channel", "start_s", "end_s"]


def test_a_bad_file_among_good_ones_is_named(samples):
    Path("bad.wav").write_bytes(b"RIFF")
    with pytest.warns(echosift.EchosiftWarning, match="bad.wav"):
        assert len(echosift.detect(samples.glob("*.wav"))) == 3
    with pytest.raises(ValueError, match=r"bad\.wav"):
        echosift.detect("bad.wav")


@pytest.mark.parametrize("ending", [".csv", ".txt", ".jsonl"])
@pytest.mark.parametrize("form", [lambda it: it, pd.DataFrame])
def test_events_survive_a_table(samples, ending, form):
    Path("sea.wav").rename("sea_20240301T120000Z.wav")
    events = echosift.detect(samples / "sea_20240301T120000Z.wav")
    assert events.start_utc[0] > np.datetime64("2024-03-01T12:00")
    echosift.write_events(form(events), f"a{ending}")
    pd.testing.assert_frame_equal(
        pd.DataFrame(echosift.read_events(f"a{ending}")), pd.DataFrame(events)
    )


def test_scoring_takes_any_form_of_table():
    truth = [{"start_s": 1, "end_s": 2}, {"start_s": 5, "end_s": 6}]
    events = pd.DataFrame({"start_s": [1.1, 8], "end_s": [2, 9], "score": [9, 3]})
    result = echosift.score(events, truth, effort=[{"file": "a", "start_s": 0, "end_s": 1800}])
    assert (result["precision"], result["recall"], result["average_precision"]) == (0.5, 0.5, 0.5)
    assert result["false_alarms_per_hour"] == 2


def test_a_replica_and_a_geometry_may_be_arrays(cli):
    cli("simulate", "tank", "-o", "tank.wav")
    expected = frame(
        cli("detect", "tank.wav", "--replica", "tank.replica.wav", "--method", "cfar").stdout
    )
    tank = echosift.simulate("tank")
    echoes = echosift.detect(tank.samples, tank.rate, replica=tank.replica, method="cfar")
    assert len(expected) > 0
    assert echoes.range_m.tolist() == pytest.approx(expected.range_m.tolist(), rel=1e-12)

    ring = echosift.simulate("calls", kinds=["sweep"], count=1, seconds=6, channels=6, bearing=70)
    [event] = echosift.detect(ring.samples, ring.rate, array=ring.positions)
    assert event.bearing_deg == pytest.approx(70, abs=2)
    assert len(event.delays_s) == 6


@pytest.mark.parametrize("snr", [4, 8, 12])
def test_a_strong_pulse_in_a_short_record_keeps_its_edges(snr):
    scenes = [echosift.simulate("pulse", snr=snr, seed=seed) for seed in range(100, 130)]
    events = np.concatenate([echosift.detect(scene.samples, scene.rate) for scene in scenes])
    assert len(events) == len(scenes)
    assert np.mean(events["end_s"] - events["start_s"]) * 500 == pytest.approx(30, abs=3)
