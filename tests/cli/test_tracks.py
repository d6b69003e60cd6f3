"""Beams, Doppler, tracks and positions, on simulated scenes and against plain NumPy."""

import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

import echosift

SONAR = {"ping_interval": 2, "gate": (400, 1400), "speeds": (-8, 8)}


def signed(degrees):
    return (degrees + 180) % 360 - 180


def tracks(points):
    return [points[points.track == number] for number in np.unique(points.track)]


def assert_follows(points, first, last, seconds, degrees=2):
    assert len(tracks(points)) == len(first)
    for start, end in zip(first, last, strict=True):
        course = lambda it, a=start, b=end: a + (b - a) * it.time_s / seconds  # noqa: E731
        errors = [abs(signed(it.bearing_deg - course(it))) for it in tracks(points)]
        best = np.argmin([it.mean() for it in errors])
        assert np.percentile(errors[best], 90) < degrees
        assert np.ptp(tracks(points)[best].time_s) > 0.85 * seconds


@pytest.mark.parametrize("conventional", [False, True])
def test_beams_agree_with_the_formula(conventional):
    scene = echosift.simulate("sources", channels=6, ring=True, seconds=2, snr=[5, 0])
    options = {"array": scene.positions, "band": (0, 500), "step": 2, "conventional": conventional}
    record = echosift.bearing_time_record(scene.samples, 2000, **options)
    frames = np.lib.stride_tricks.sliding_window_view(scene.samples, 256, axis=0)[::128]
    spectra = np.fft.rfft(frames * np.hanning(257)[:-1])[..., 2:65].T
    spectra /= np.linalg.norm(spectra, axis=2, keepdims=True)
    matrix = spectra @ spectra.conj().swapaxes(1, 2) + 3e-3 * np.eye(6)
    angles = np.radians(record.bearings_deg)
    leads = scene.positions[:, :2] @ [np.sin(angles), np.cos(angles)] / 1500
    steering = np.exp(2j * np.pi * np.arange(2, 65)[:, None, None] * 2000 / 256 * leads)
    matrix = matrix if conventional else np.linalg.inv(matrix)
    levels = 10 * np.log10((steering.conj() * (matrix @ steering)).real.sum(1) / 6).mean(0)
    assert record.levels_db[0] == pytest.approx(levels if conventional else -levels, abs=0.01)


def test_sources_cross_with_a_dead_element_a_noisy_one_and_wrong_positions():
    course = {"first": [-30, 45], "last": [30, 0], "seconds": 180}
    scene, random = echosift.simulate("sources", **course), np.random.default_rng(0)
    scene.samples[:, 3] = 0
    scene.samples[:, 9] = random.standard_normal(len(scene.samples))
    places = scene.positions + random.normal(0, 0.03, (16, 3))
    assert_follows(echosift.track(scene.samples, scene.rate, array=places), **course)


def test_a_track_keeps_its_number_through_north_a_gap_and_many_windows():
    course = {"first": [300], "last": [420], "seconds": 330}
    scene = echosift.simulate("sources", ring=True, channels=8, snr=[-10], multipath=0.5, **course)
    samples = np.ma.masked_array(scene.samples)
    samples[200_000:204_000] = np.ma.masked
    points = echosift.track(samples, scene.rate, array=scene.positions)
    assert_follows(points, **course)
    assert len(points) > 192 and np.isnan(points.snr_db[(points.time_s // 2) == 50]).all()


def test_noise_and_one_loud_click_make_no_track():
    scene = echosift.simulate("sources", first=[], last=[], snr=[], seconds=300)
    scene.samples[100_000:100_100] += np.random.default_rng(0).standard_normal((100, 1))
    assert len(echosift.track(scene.samples, scene.rate, array=scene.positions)) == 0


def test_a_source_far_under_the_noise_of_one_step_is_held():
    course = {"first": [-20], "last": [10], "seconds": 240}
    scene = echosift.simulate("sources", channels=12, spacing=1.5, rate=1000, snr=[-25], **course)
    record = echosift.bearing_time_record(scene.samples, scene.rate, array=scene.positions)
    assert record.deflections.std() == pytest.approx(1, abs=0.1)
    points = echosift.track(scene.samples, scene.rate, array=scene.positions)
    assert_follows(points, **course, degrees=5)


@pytest.mark.parametrize("seed", range(6))
def test_a_source_that_starts_and_stops_is_one_track_of_that_length(seed):
    size = {"channels": 8, "rate": 1000, "seconds": 300, "seed": seed}
    scene = echosift.simulate("sources", first=[20], last=[20], snr=[-5], **size)
    quiet = echosift.simulate("sources", first=[], last=[], snr=[], **size).samples
    quiet[120_000:240_000] = scene.samples[120_000:240_000]
    [track] = tracks(echosift.track(quiet, scene.rate, array=scene.positions))
    assert track.time_s[[0, -1]] == pytest.approx([120, 240], abs=10)


def test_the_side_lobes_of_a_loud_source_are_no_tracks():
    course = {"first": [35], "last": [60], "seconds": 200}
    scene = echosift.simulate("sources", ring=True, channels=8, snr=[30], **course)
    assert_follows(echosift.track(scene.samples, scene.rate, array=scene.positions), **course)


def test_live_input_gives_the_files_tracks_before_it_ends(cli):
    cli("simulate", "sources", "-o", "a.wav", "--seconds", 600, "--channels", 8, "--rate", 1000)
    options, sound = ["--array", "a.geometry.csv"], Path("a.wav").read_bytes()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["echosift", "track", "-", *options], **pipes) as live:
        watchdog = threading.Timer(60, live.kill)
        watchdog.start()
        live.stdin.write(sound[:-8000])
        live.stdin.flush()
        early = live.stdout.readline() + live.stdout.readline()
        live.stdin.write(sound[-8000:])
        live.stdin.close()
        late = live.stdout.read()
        watchdog.cancel()
    assert (early + late).decode() == cli("track", "a.wav", *options).stdout.replace("a.wav", "-")


def test_the_command_saves_shards_and_draws_what_python_finds(cli):
    for name in "ab":
        cli("simulate", "sources", "-o", f"{name}.wav", "--seconds", 30, "--last=-25,40")
    line = ["track", "a.wav", "b.wav", "--array", "a.geometry.csv"]
    rows = cli(*line).rows
    assert list(rows[0]) == ["file", "track", "time_s", "snr_db", "bearing_deg"]
    points = echosift.track(["a.wav", "b.wav"], array="a.geometry.csv")
    assert [float(row["bearing_deg"]) for row in rows] == points.bearing_deg.tolist()
    for shard in ("1/2", "2/2"):
        cli(*line, "-o", "tracks.csv", "--shard", shard)
    cli("merge", "-o", "tracks.csv")
    assert Path("tracks.csv").read_text() == cli(*line).stdout
    figure = echosift.plot("a.wav", kind="btr", array="a.geometry.csv", tracks=True)
    assert "2 tracked" in figure.svg()
    assert "--array" in cli("track", "a.wav", status=2).stderr
    assert "too short" in cli(*line, "--end", 2, status=1).stderr


@pytest.mark.parametrize("method", ["auto", "energy", "cfar"])
def test_a_beam_hears_its_own_bearing_and_not_another(method):
    scene = echosift.simulate("sources", first=[], last=[], snr=[], seconds=30)
    burst = echosift.simulate("sources", first=[40], last=[40], snr=[40], seconds=1, seed=1)
    spectrum = np.fft.rfft(burst.samples, axis=0)
    spectrum[:400] = spectrum[700:] = 0
    scene.samples[20_000:22_000] += 0.025 * np.fft.irfft(spectrum, axis=0)
    options = {"array": scene.positions, "method": method}
    events = echosift.detect(scene.samples, scene.rate, steer=40, **options)
    assert ((events.start_s < 11) & (events.end_s > 10) & (events.bearing_deg == 40)).any()
    assert len(echosift.detect(scene.samples, scene.rate, steer=-20, **options)) == 0


def heard_on_a_line(sounds, rate=8000):
    """Eight positions, and what they hear of the sound from each bearing, in a little noise."""
    places, samples = np.outer(0.25 * np.arange(8), [1, 0, 0]), 0
    for degrees, sound in sounds.items():
        leads = places[:, 0] * np.sin(np.radians(degrees)) / 1500
        turns = np.exp(2j * np.pi * np.outer(np.fft.rfftfreq(len(sound), 1 / rate), leads))
        samples = samples + np.fft.irfft(np.fft.rfft(sound)[:, None] * turns, axis=0)
    return places, samples + 0.003 * np.random.default_rng(0).standard_normal(samples.shape)


def test_a_beam_has_its_own_echoes_and_their_track():
    targets = {30: (1000, 5), -40: (700, -4)}
    scenes = {
        degrees: echosift.simulate("targets", snr=30, ranges=[at], speeds=[speed], pings=6, seed=at)
        for degrees, (at, speed) in targets.items()
    }
    places, samples = heard_on_a_line({key: it.samples.ravel() for key, it in scenes.items()})
    options = {**SONAR, "array": places, "replica": scenes[30].replica}
    for degrees, (at, speed) in targets.items():
        ranges = at - 2 * speed * np.arange(6)
        echoes = echosift.detect(samples, 8000, steer=degrees, **options)
        assert echoes.range_m == pytest.approx(ranges, abs=10)
        points = echosift.track(samples, 8000, steer=degrees, **options)
        assert points.range_m == pytest.approx(ranges, abs=1)


def test_a_model_names_the_sound_of_its_beam_and_not_one_beside_it(cli, write_wav):
    time, random = np.arange(4000) / 8000, np.random.default_rng(0)
    cycles, sounds = {"up": (1500 + 1000 * time) * time, "down": (2500 - 1000 * time) * time}, {}
    for (label, turns), degrees in zip(cycles.items(), (30, -40), strict=True):
        calls = np.hanning(4000) * np.sin(2 * np.pi * np.outer(np.linspace(0.97, 1.03, 7), turns))
        for number, call in enumerate(calls):
            clip = np.pad(call, 1000) * (2 + number / 2) + random.standard_normal(6000)
            write_wav(Path(f"clips/{label}/{number}.wav"), 0.003 * clip, 8000)
        sounds[degrees] = 0.0045 * np.pad(calls[3], 40_000)
    cli("train", "clips", "-o", "calls.model")
    places, samples = heard_on_a_line(sounds)
    for label, degrees in zip(cycles, sounds, strict=True):
        events = echosift.detect(samples, 8000, array=places, steer=degrees, model="calls.model")
        assert list(events.label) == [label]


def test_doppler_finds_what_reverberation_hides_from_a_plain_filter():
    scene = echosift.simulate("targets", sweep=0, snr=28, reverberation=25, speeds=[7, -6], pings=8)
    echoes = echosift.detect(scene.samples, scene.rate, replica=scene.replica, **SONAR)
    assert len(echoes) == len(scene.truth)
    for truth in scene.truth:
        own = echoes[(echoes.ping == truth.start_s // 2 + 1)]
        [echo] = own[abs(own.speed_m_s - truth.speed_m_s) < 0.4]
        assert abs(echo.range_m - truth.range_m) < 10
    plain = {**SONAR, "speeds": None, "replica": scene.replica}
    assert len(echosift.detect(scene.samples, scene.rate, **plain)) <= 1


@pytest.mark.parametrize("is_complex", [False, True])
def test_a_chirps_range_is_corrected_for_its_speed(is_complex):
    scene = echosift.simulate("targets", snr=50, ranges=[1000], speeds=[6], pings=1, sweep=1000)
    samples, options = np.ravel(scene.samples), dict(SONAR)
    if is_complex:
        samples = np.fft.ifft(np.fft.ifftshift(np.fft.fft(samples)[3000:7000]))
        options["centre_frequency"] = 2500
    rate = 2000 if is_complex else 8000
    [echo] = echosift.detect(samples, rate, chirp=(2000, 3000, 0.2, 0.1), **options)
    assert abs(echo.range_m - 1000) < 0.4 and abs(echo.speed_m_s - 6) < 0.8


@pytest.mark.parametrize(("sweep", "metres"), [(500, 1), (0, 15)])
def test_crossing_targets_are_tracked_through_many_windows(sweep, metres):
    scene = echosift.simulate("targets", sweep=sweep, pings=56, snr=17, reverberation=-3)
    points = echosift.track(scene.samples, scene.rate, replica=scene.replica, **SONAR)
    found = sorted(tracks(points), key=lambda it: it.speed_m_s.mean())
    for track, (first, speed) in zip(found, [(900, -3), (1200, 5)], strict=True):
        # At the edge of the reverberation, a tone makes the slower target seem a little faster.
        assert len(track) > 50 and abs(np.median(track.speed_m_s) - speed) < (0.2 if sweep else 0.5)
        assert np.percentile(abs(track.range_m - first + speed * track.time_s), 90) < metres


def test_pings_are_drawn_with_their_tracks_and_in_doppler():
    scene = echosift.simulate("targets", pings=12)
    options = {**SONAR, "replica": scene.replica}
    assert "2 tracked" in echosift.plot(scene.samples, scene.rate, tracks=True, **options).svg()
    figure = echosift.plot(scene.samples, scene.rate, kind="range-doppler", start=4, **options)
    assert "ping 3" in figure.svg()


def test_the_skirt_of_an_echo_outside_the_gate_is_not_reported():
    scene = echosift.simulate("targets", sweep=0, snr=60, ranges=[370], speeds=[0], pings=4)
    options = {**SONAR, "speeds": None, "replica": scene.replica, "method": "cfar"}
    assert len(echosift.detect(scene.samples, scene.rate, **options)) == 0
    assert len(echosift.detect(scene.samples, scene.rate, **{**options, "gate": (300, 1400)})) == 4


def test_a_matrix_of_pings_is_never_taken_for_channels_unasked(cli):
    scene = echosift.simulate("targets", snr=30, ranges=[1000], speeds=[5], pings=6)
    matrix = scene.samples.reshape(6, -1).T
    np.save("pings.npy", matrix)
    np.save("short.npy", matrix[:14_000])
    np.save("pulse.npy", scene.replica)
    line = ["--rate", 8000, "--replica", "pulse.npy"]
    assert "--pings" in cli("detect", "pings.npy", *line, status=1).stderr
    cli("detect", "pings.npy", *line, "--pings=no")
    savemat("pings.mat", {"echo": matrix, "fs": 8000.0})
    savemat("rows.mat", {"echo": matrix.T.astype(float)}, do_compression=True)
    assert "--pings" in cli("detect", "pings.mat", *line, status=1).stderr
    for given in (["pings.npy"], ["short.npy", "--ping-interval", 2], ["pings.mat"], ["rows.mat"]):
        rows = cli("detect", *given, *line, "--pings", "--gate", "400:1200").rows
        assert np.diff([float(row["range_m"]) for row in rows]) == pytest.approx([-10] * 5, abs=0.3)
        assert [row["ping"] for row in rows] == list("123456")
    [track] = tracks(echosift.track(matrix, 8000, replica=scene.replica, pings=True))
    assert track.time_s.tolist() == [0, 2, 4, 6, 8, 10]


def test_an_echo_beside_a_far_louder_one_has_its_own_row():
    scene = echosift.simulate("targets", snr=75, ranges=[700], speeds=[0], pings=1)
    weak = echosift.simulate("targets", snr=30, ranges=[870], speeds=[0], pings=1, seed=1)
    echoes = echosift.detect(scene.samples + weak.samples, 8000, replica=scene.replica)
    assert echoes.range_m[echoes.range_m > 200] == pytest.approx([700, 870], abs=0.3)


def test_a_near_sound_gets_a_position_and_a_far_one_a_bearing():
    places = np.array([[-1, -1, 0], [1, -1, 1], [1, 1, 0], [-1, 1, 1], [0, 0, -1], [0, 1, 0]])
    samples = np.random.default_rng(0).standard_normal((6 * 16000, 6))
    for start, source in [(2, [0.5, -1.5, 0.3]), (4, [900, 0, 0])]:
        paths = np.linalg.norm(places - source, axis=1)
        age = np.arange(len(samples))[:, None] / 16000 - start - (paths - paths.min()) / 1500
        samples += 50 * np.exp(-((age / 0.001) ** 2)) * np.sin(2 * np.pi * 1200 * age)
    events = echosift.detect(samples, 16000, array=places, locate=True)
    near, far = events[np.sort(events.score.argsort()[-2:])]
    missed = np.linalg.norm([near.x_m - 0.5, near.y_m + 1.5, near.z_m - 0.3])
    assert near.fix == "position" and missed < 3 * near.error_m < 0.3
    assert far.fix == "bearing" and np.isnan(far.x_m) and abs(far.bearing_deg - 90) < 2
