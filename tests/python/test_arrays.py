"""Arrays of every kind, and what a long call must allow."""

import _thread
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import tracemalloc

import numpy as np
import pandas
import pytest
import soundfile

import echosift
from echosift.features import lpcc, mfcc

# Many minutes of work, unless it is interrupted.
ENDLESS = {"rate": 500, "method": "ga-hmm", "genes": 20_000, "threads": 1}


@pytest.fixture(scope="module")
def scene():
    scene = echosift.simulate("calls", kinds=["sweep"], count=2, seconds=8, channels=2, rate=4000)
    whole = np.round(scene.samples / abs(scene.samples).max() * 127)
    return scene._replace(samples=(whole / 128).astype("f4"))


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), "f4", offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "dress",
    [
        np.asfortranarray,
        unaligned,
        np.ndarray.tolist,
        lambda x: x.astype(">f8"),
        lambda x: x.astype("f2"),
        lambda x: x[::-1].copy()[::-1],
        lambda x: np.repeat(x, 2, 0)[::2],
        lambda x: (x * 2**15).astype("i2"),
        lambda x: (x * 2**31).astype("i4"),
        lambda x: (x * 128 + 128).astype("u1"),
    ],
)
def test_dtype_and_order_change_nothing(scene, dress):
    dressed = dress(scene.samples)
    expected = echosift.detect(scene.samples, scene.rate)
    assert len(expected) == 2
    assert echosift.detect(dressed, scene.rate).tolist() == expected.tolist()
    assert np.array_equal(mfcc(np.asarray(dressed)[:, 0], 4000), mfcc(scene.samples[:, 0], 4000))


def test_arrays_as_other_libraries_give_them(scene):
    first, whole = scene.samples[:, 0], np.round(scene.samples[:, 0] * 128).astype(int)
    assert np.array_equal(mfcc(whole, np.array([[4000]])), mfcc(first * 128, 4000))
    assert len(echosift.detect(pandas.DataFrame(scene.samples, columns=["a", "b"]), 4000)) == 2

    records = np.zeros(len(first), [("iq", "c8"), ("other", "f4")])
    records["iq"] = first + 1j * scene.samples[:, 1]
    expected = echosift.detect(records["iq"].copy(), 4000).tolist()
    assert echosift.detect(records["iq"], 4000).tolist() == expected != []


def test_a_stub_of_noise_holds_no_event():
    noise = np.random.default_rng(0).standard_normal(100)
    assert [length for length in range(1, 100) if len(echosift.detect(noise[:length], 8000))] == []


def test_numpy_copies_no_float32():
    samples = np.random.default_rng(0).standard_normal(2_000_000, "f4")
    mfcc(samples[:4000], 16000), echosift.detect(samples[:4000], 16000, method="energy")
    tracemalloc.start()
    mfcc(samples, 16000), echosift.detect(samples, 16000, method="energy")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < samples.nbytes / 20


def test_reading_whole_in_part_and_in_blocks(tmp_path):
    path, samples = tmp_path / "a.flac", np.random.default_rng(0).uniform(-1, 1, (100_001, 3))
    soundfile.write(path, samples, 10_000, "PCM_24")
    expected = soundfile.read(path, dtype="float32")[0]
    whole, rate = echosift.read(path)
    assert (rate, whole.dtype) == (10_000, np.float32)
    assert np.array_equal(whole, expected)
    assert np.array_equal(echosift.read(path, 2.5, 99)[0], expected[25_000:])
    assert np.array_equal(np.vstack([*echosift.blocks(path, 0.7, 1, 9)]), expected[10_000:90_000])

    baseband = (samples[:, :2] + 1j * samples[:, 1:]).astype("c8")
    np.save(tmp_path / "iq.npy", baseband)
    assert np.array_equal(echosift.read(tmp_path / "iq.npy", rate=1)[0], baseband)


NOISE = np.random.default_rng(0).standard_normal(4000)


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: echosift.read("missing.wav"), FileNotFoundError, "missing.wav"),
        (lambda: echosift.detect("missing.wav"), FileNotFoundError, "missing.wav"),
        (lambda: echosift.read(sys.executable), ValueError, "python"),
        (lambda: echosift.Recognizer.load(__file__), ValueError, "not an echosift model"),
        (lambda: echosift.detect(NOISE), ValueError, "rate"),
        (lambda: echosift.detect([], 1000), ValueError, "no samples"),
        (lambda: echosift.detect(NOISE.reshape(2, -1), 1000), ValueError, "transpose"),
        (lambda: echosift.detect(np.r_[NOISE, np.nan], 1000), ValueError, "frame 4000"),
        (lambda: echosift.detect(NOISE, 1000, band=(1, 900)), ValueError, "^band .* Nyquist"),
        (lambda: echosift.detect(NOISE, 1000, band=(9, 1)), ValueError, "^band: "),
        (lambda: echosift.detect(NOISE, 1000, method="best"), ValueError, "^method: .*ga-hmm"),
        (lambda: echosift.detect(NOISE, 1000, bnad=(1, 9)), TypeError, "bnad"),
        (lambda: echosift.detect(NOISE, 1000, threads=0), ValueError, "threads"),
        (lambda: mfcc(NOISE[:10], 16000), ValueError, "fewer than a frame"),
        (lambda: lpcc(np.r_[NOISE, np.inf], 16000), ValueError, "infinite"),
        (lambda: mfcc(NOISE.reshape(-1, 2), 16000), ValueError, "2 channels"),
        (lambda: mfcc(NOISE, 16000, n_mfcc=20), TypeError, "n_mfcc"),
        (lambda: mfcc(["a"], 16000), TypeError, "numbers"),
    ],
)
def test_errors_fit_their_cause(call, error, cause):
    with pytest.raises(error, match=cause):
        call()


def test_ctrl_c_stops_a_long_call_while_other_threads_run():
    samples = np.random.default_rng(0).standard_normal(3_000_000, "f4")
    echosift.detect(NOISE, 500)
    # The timer is Python code, so it can only fire if the call has let go of the GIL.
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        echosift.detect(samples, **ENDLESS)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_stops_the_command():
    command = ["echosift", "detect", "-", "--raw", "s16", "--rate", "1000"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as live:
        live.stdin.write(bytes(2000))
        live.stdin.flush()
        live.stderr.readline()
        live.send_signal(signal.SIGINT)
        assert live.wait(30) == -signal.SIGINT


def count_events(scene):
    return len(echosift.detect(scene.samples, scene.rate))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_has_threads_of_its_own(scene):
    assert count_events(scene) == 2
    child = multiprocessing.get_context("fork").Process(
        target=lambda: os._exit(count_events(scene))
    )
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 2


def test_scenes_and_events_pickle(scene):
    events = echosift.detect(scene.samples, scene.rate)
    copies = pickle.loads(pickle.dumps((scene, events)))
    assert np.array_equal(copies[0].samples, scene.samples)
    assert copies[1].start_s.tolist() == events.start_s.tolist()


def test_errors_spell_options_as_keywords_and_leave_file_names_alone(tmp_path):
    path = tmp_path / "take --two `b`.npy"
    np.save(path, np.zeros((40, 40)))
    with pytest.raises(ValueError, match=r"take --two `b`\.npy: .* with time_axis rows"):
        echosift.read(path, rate=8000)
    np.save(tmp_path / "good.npy", np.random.default_rng(0).normal(size=8000))
    with pytest.warns(echosift.EchosiftWarning, match=r"take --two `b`\.npy: .* with time_axis"):
        echosift.detect(tmp_path, rate=8000)
