"""What the Python, command-line and docstring tests share."""

import csv
import io
import json
import re
import shutil
import signal
import subprocess
import urllib.request
import wave

import numpy as np
import pytest

import echosift


def pytest_configure():
    # A shell starts background jobs with Ctrl-C ignored, and the tests of Ctrl-C would never end.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def run_command(*arguments, status=0, **options):
    command = ["echosift", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, timeout=120, **options)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert done.returncode == status, done.stderr
    assert "panicked" not in done.stderr
    assert not re.search(r"`\w+`", done.stderr), "an option is not spelled as a flag"
    done.rows = list(csv.DictReader(io.StringIO(done.stdout)))
    return done


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs the command in an empty folder, and checks its exit status."""
    monkeypatch.chdir(tmp_path)
    return run_command


class Server(subprocess.Popen):
    """`echosift review`, and what its page would ask of it."""

    def __init__(self, *arguments, **options):
        command = ["echosift", "review", *map(str, arguments), "--no-open"]
        super().__init__(command, stdout=subprocess.PIPE, text=True, **options)
        self.address = self.stdout.readline().strip()
        assert self.address.startswith("http://127.0.0.1:")

    def ask(self, name, question=None, **headers):
        headers = {"Content-Type": "application/json", **headers}
        body = json.dumps(question).encode()
        request = urllib.request.Request(f"{self.address}api/{name}", body, headers)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(request, timeout=30) as answer:
            is_json = answer.headers["Content-Type"] == "application/json"
            return json.load(answer) if is_json else answer.read()

    def edit(self, *edits):
        return self.ask("changes", {"since": 10**9, "edits": edits})

    def stop(self):
        self.terminate()
        assert self.wait(30) == 0


@pytest.fixture
def serve(cli):
    """Starts reviews in the test's folder, and ends those that are left."""
    servers = []

    def serve(*arguments, **options):
        servers.append(Server(*arguments, **options))
        return servers[-1]

    yield serve
    for server in servers:
        server.kill()
        server.communicate()


@pytest.fixture(scope="session")
def write_wav():
    """Writes 16-bit samples with the standard library, as an outside writer."""

    def write(path, samples, rate):
        path.parent.mkdir(parents=True, exist_ok=True)
        with wave.open(str(path), "wb") as file:
            file.setparams((samples.size // len(samples), 2, rate, 0, "NONE", ""))
            file.writeframes(np.round(samples * 32768).astype("<i2").tobytes())
        return path

    return write


@pytest.fixture(scope="session")
def samples_folder(tmp_path_factory):
    """sea.wav with three sweeps and its truth, a small fleet, and ships.model trained on it."""
    folder = tmp_path_factory.mktemp("samples")
    for line in (
        "simulate calls -o sea.wav --kinds sweep --count 3 --seconds 30",
        "simulate fleet -o fleet --classes 3 --vessels 3 --recordings 9 --seconds 8 --rate 8000",
        "train fleet/manifest.csv -o ships.model",
    ):
        run_command(*line.split(), cwd=folder)
    return folder


@pytest.fixture
def samples(samples_folder, tmp_path, monkeypatch):
    """Works in a copy of the samples."""
    shutil.copytree(samples_folder, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(autouse=True)
def docstring_setting(request, doctest_namespace):
    if isinstance(request.node, pytest.DoctestItem):
        doctest_namespace["echosift"] = echosift
        request.getfixturevalue("samples")
