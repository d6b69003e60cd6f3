"""Times `echosift review` on a large survey, in Chromium: ``python benchmarks/review.py``.

It needs Linux, and the release build of the command on the PATH. The survey is simulated, and its
files are links to one recording, so the time that a disk takes to find them is left out.
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import soundfile
from playwright.sync_api import Page, sync_playwright

RATE, SECONDS, CALLS_A_FILE = 2000, 300, 100
HEADING = "file,channel,start_s,end_s,low_hz,high_hz,score,start_utc,peak_hz,snr_db\n"
# Does something in the page, and gives the milliseconds until a condition holds.
TIMER = """async ([action, condition]) => {
  const started = performance.now();
  action();
  while (!condition()) await new Promise((resolve) => setTimeout(resolve, 1));
  return performance.now() - started;
}"""
SCREEN_IS_DRAWN = """[...document.querySelectorAll(".card")]
  .filter((card) => card.getBoundingClientRect().top < innerHeight)
  .every((card) => card.querySelector("img")?.complete)"""


def write_survey(folder: Path, files: int) -> Path:
    random = np.random.default_rng(0)
    samples, starts = 0.02 * random.standard_normal(RATE * SECONDS), range(1, 3 * CALLS_A_FILE, 3)
    for start in starts:
        first_hz, last_hz = random.uniform(90, 250, 2)
        turns = np.cumsum(np.linspace(first_hz, last_hz, RATE)) / RATE
        samples[start * RATE : (start + 1) * RATE] += 0.05 * np.sin(2 * np.pi * turns)
    soundfile.write(folder / "one.flac", samples, RATE)
    (folder / "sound").mkdir()
    with open(folder / "t.csv", "w") as table, open(folder / "t.csv.effort.csv", "w") as effort:
        table.write(HEADING)
        effort.write("file,start_s,end_s,start_utc,zone,outcome\n")
        for index in range(files):
            begins = datetime(2024, 3, 1, tzinfo=UTC) + timedelta(seconds=index * SECONDS)
            name = f"sound/buoy_{begins:%Y%m%d_%H%M%S}.flac"
            os.link(folder / "one.flac", folder / name)
            effort.write(f"{name},0,{SECONDS},{begins:%FT%TZ},stated,analysed\n")
            for start, score in zip(starts, random.exponential(9, len(starts)), strict=True):
                utc = f"{begins + timedelta(seconds=start):%FT%T.%fZ}"
                box = f"{start}.0125,{start + 1}.0125,85.1234,255.123"
                table.write(f"{name},1,{box},{score:.6g},{utc},150.421,10.15\n")
    return folder / "t.csv"


def timed(page: Page, action: str, condition: str) -> float:
    functions = f"[() => {{ {action} }}, () => {condition}]"
    return float(page.evaluate(f"({TIMER})({functions})"))


def show(name: str, milliseconds: list[float]) -> None:
    middle, most = statistics.median(milliseconds), max(milliseconds)
    print(f"{name}: median {middle:.0f} ms, longest {most:.0f} ms, of {len(milliseconds)}")


def measure(page: Page, ranks: bool) -> None:
    turn = "document.querySelector('#pages button:last-child').click();"
    # Two pages on, since the start of the next is fetched ahead.
    screens = []
    for _ in range(5):
        page.wait_for_timeout(700)
        screens.append(timed(page, 2 * turn, SCREEN_IS_DRAWN))
    show("A screen of unseen cards", screens)

    verdicts = []
    for count in range(1, 41):
        key = "document.body.dispatchEvent(new KeyboardEvent('keydown', {key: 'a', bubbles: true}))"
        shown = f"document.querySelector('#tally').textContent.startsWith('{count} ')"
        verdicts.append(timed(page, key, shown))
        page.wait_for_timeout(100)
    show("From a key to its verdict saved and shown", verdicts)
    if not ranks:
        return
    # As many examples as a ranking takes.
    for key in "ar":
        for _ in range(128):
            page.keyboard.press(key)
    started = time.perf_counter()
    page.select_option("#order", "learn")
    page.wait_for_selector("#rerank", timeout=0)
    print(f"Embedding, once: {time.perf_counter() - started:.1f} s")
    again = (
        "window.old = document.querySelector('.card'); document.querySelector('#rerank').click()"
    )
    show("Ranking again", [timed(page, again, "!window.old.isConnected") for _ in range(5)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=10_000, help="each has 100 events")
    parser.add_argument("--rank", action="store_true", help="also embed the events and rank them")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        table = write_survey(Path(folder), arguments.files)
        flags = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        started = time.perf_counter()
        command = ["echosift", "review", str(table), "--no-open"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                address, ready = server.stdout.readline().strip(), time.perf_counter()
                page.goto(address)
                page.wait_for_selector(".card img")
                opened = time.perf_counter()
                print(
                    f"To the address: {ready - started:.2f} s; then a card: {opened - ready:.2f} s"
                )
                measure(page, arguments.rank)
                journal = table.with_suffix(".reviewed.csv.journal")
                while journal.stat().st_size:
                    time.sleep(0.1)
                status = Path(f"/proc/{server.pid}/status").read_text()
                peak = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6
                print(f"The server's peak memory, with the table written: {peak:.0f} MB")
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
