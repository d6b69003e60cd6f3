"""Reports and reviews from the `echosift` command on PATH, in the Chromium on PATH."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

# Chromium would otherwise try to reach its maker's servers.
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


RECORDING = "sound/buoy_20240301_115930.wav"
COLUMNS = ["file", "start_s", "end_s", "low_hz", "high_hz", "score"]


class Reviewer:
    """A page, with what a person does on it."""

    def __init__(self, page):
        self.page = page

    def __getattr__(self, name):
        return getattr(self.page, name)

    def press(self, keys):
        for key in keys.split():
            self.keyboard.press(key)

    def answer(self, key, text):
        self.keyboard.press(key)
        self.keyboard.insert_text(text)
        self.keyboard.press("Enter")

    def shows(self, selector, text):
        expect(self.locator(selector).first).to_contain_text(text)

    def lists(self, rows):
        cards = "[...document.querySelectorAll('.card')].map((card) => card.dataset.row).join()"
        self.wait_for_function(f"(rows) => {cards} === rows.join()", arg=list(rows))

    def shown(self):
        return self.eval_on_selector_all(".card", "cards => cards.map(card => +card.dataset.row)")

    def card(self, row):
        return self.locator(f'.card[data-row="{row}"]')

    def plays(self, row):
        head = f"document.querySelector('[data-row=\"{row}\"] .playhead')"
        self.wait_for_function(f"() => {head}?.style.left")

    def download(self, path):
        with self.expect_download() as started:
            self.click("#download")
        started.value.save_as(path)


class Tables:
    """CSV files in the test's folder."""

    columns = COLUMNS

    def write(self, path, rows, columns=COLUMNS):
        Path(path).parent.mkdir(exist_ok=True)
        with open(path, "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([columns, *rows])

    def read(self, path):
        with open(path, newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    def column(self, path, name):
        return [row[name] for row in self.read(path)]


@pytest.fixture
def tables(cli):
    return Tables()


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
    """Opens a file or an address in one profile. An error, or any other request, fails the test."""
    context = browser.new_context(viewport={"width": 1280, "height": 800})
    context.set_default_timeout(15_000)
    requests, errors, opened = [], [], ["data:", "blob:"]
    context.on("request", lambda request: requests.append(request.url))
    context.on("weberror", lambda error: errors.append(str(error.error)))
    context.on("console", lambda message: errors.append(message.text))

    def visit(where, width=1280):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        opened.append(getattr(where, "address", None) or Path(where).resolve().as_uri())
        page.goto(opened[-1])
        page.wait_for_selector("#deck > *", state="attached")
        return Reviewer(page)

    yield visit
    context.close()
    # The page tells of a refusal, and the browser logs it too.
    assert [error for error in errors if not error.startswith("Failed to load resource")] == []
    assert [url for url in requests if not url.startswith(tuple(opened))] == []


@pytest.fixture(params=["report", "review"])
def either(request, cli, serve, visit):
    """Opens a table as a report, and again as a review, since the two share their page."""

    def either(table, *options, width=1280):
        if request.param == "review":
            return visit(serve(table, *options), width)
        cli("report", table, "-o", "page.html", *options)
        return visit("page.html", width)

    return either


@pytest.fixture
def calls(tables, record):
    """A table of 12 rows, best first. Even rows hold a rising call, and odd ones only noise."""
    starts = range(2, 62, 5)
    record(RECORDING, 62, [(start, start + 1, 100, 200) for start in starts[::2]])
    rows = [
        [RECORDING, start, start + 1, 90, 210, 20 - row, f"note, {row}"]
        for row, start in enumerate(starts)
    ]
    tables.write("calls.csv", rows, [*COLUMNS, "remark"])
    return "calls.csv"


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
