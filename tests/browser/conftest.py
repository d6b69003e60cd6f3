"""Reports from the `echosift` command on PATH, opened as files in the Chromium on PATH."""

import shutil
import subprocess
import wave

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

# Chromium would otherwise try to reach its maker's servers.
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="session")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "these tests need chromium on PATH"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Opens pages in one browser profile. Any request or error of theirs fails the test."""
    context = browser.new_context(viewport={"width": 1280, "height": 800})
    requests, errors, opened = [], [], set()
    context.on("request", lambda request: requests.append(request.url))
    context.on("weberror", lambda error: errors.append(str(error.error)))
    context.on("console", lambda message: errors.append(message.text))

    def visit(path):
        page = context.new_page()
        opened.add(path.as_uri())
        page.goto(path.as_uri())
        page.wait_for_selector("#deck > *")
        return page

    yield visit
    context.close()
    assert errors == []
    assert {url for url in requests if not url.startswith(("data:", "blob:"))} == opened


@pytest.fixture
def command(tmp_path):
    """Runs `echosift`, by default in the test's folder."""

    def command(*arguments, cwd=tmp_path):
        line = ["echosift", *map(str, arguments)]
        done = subprocess.run(line, cwd=cwd, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done

    return command


@pytest.fixture
def record(tmp_path):
    """Writes a WAV of noise with sweeps, each (start_s, end_s, from_hz, to_hz)."""
    random = np.random.default_rng(0)

    def record(name, seconds, sweeps=(), rate=2000):
        samples = 0.02 * random.standard_normal(round(seconds * rate))
        for start_s, end_s, from_hz, to_hz in sweeps:
            frames = np.arange(round(start_s * rate), round(end_s * rate))
            turns = np.cumsum(np.linspace(from_hz, to_hz, len(frames))) / rate
            samples[frames] += 0.2 * np.sin(2 * np.pi * turns)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with wave.open(str(path), "wb") as file:
            file.setparams((1, 2, rate, 0, "NONE", ""))
            file.writeframes((samples * 32767).astype("<i2").tobytes())

    return record
