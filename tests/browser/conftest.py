"""Reports from the `echosift` command on PATH, opened as files in the Chromium on PATH."""

import shutil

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


@pytest.fixture(scope="module")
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
def record(tmp_path, write_wav):
    """Writes a WAV of noise with sweeps, each (start_s, end_s, from_hz, to_hz)."""
    random = np.random.default_rng(0)

    def record(name, seconds, sweeps=(), rate=2000):
        samples = 0.02 * random.standard_normal(round(seconds * rate))
        for start_s, end_s, from_hz, to_hz in sweeps:
            frames = np.arange(round(start_s * rate), round(end_s * rate))
            turns = np.cumsum(np.linspace(from_hz, to_hz, len(frames))) / rate
            samples[frames] += 0.2 * np.sin(2 * np.pi * turns)
        write_wav(tmp_path / name, samples, rate)

    return record
