"""Runs the README and the guides, and checks that they give what they say.

It uses the echosift on the PATH and the package of the Python that runs it, in a temporary folder,
so it tests whatever is installed. A page's fenced blocks are taken in order:

``sh``           Each line is run, unless the block is marked ``sh not-run``
``python``       Is run, with the names of the page's earlier blocks
``text``         Lines that the block before it printed
``text FILE``    Lines of that file

A line may end in ``...``. Commas count as spaces, since a pipe gets CSV where a terminal gets
columns. Numbers may be 1% out, since processors differ. Whole numbers under 100 are thus exact.
"""

import argparse
import contextlib
import csv
import io
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs/guides").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+) ?(.*)\n((?s:.*?))^```$", re.MULTILINE)
TRUTH = Path("deployment/truth.csv")
#: How many rows of a search the stand-in for a reviewer judges.
REVIEWED = 80


class Mismatch(Exception):
    """A page says something that is not so."""


def read_rows(path: Path | str) -> list[dict[str, str]]:
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def verdicts(table: str) -> list[dict[str, Any]]:
    """A faultless review of the best rows of a search in the simulated deployment."""
    rows = read_rows(table)
    if "label" not in rows[0]:
        return []
    truth = read_rows(TRUTH)

    def is_right(row: dict[str, str]) -> bool:
        middle = (float(row["start_s"]) + float(row["end_s"])) / 2
        return any(
            (Path(row["file"]).name, row["label"]) == (sound["file"], sound["label"])
            and float(sound["start_s"]) < middle < float(sound["end_s"])
            for sound in truth
        )

    best = sorted(range(len(rows)), key=lambda at: -float(rows[at]["score"]))[:REVIEWED]
    return [
        {"rows": [at], "verdict": "accepted" if is_right(rows[at]) else "rejected"} for at in best
    ]


@contextlib.contextmanager
def serving(command: list[str]) -> Iterator[str]:
    """Runs `echosift review` with no browser, and gives its address."""
    with subprocess.Popen([*command, "--no-open"], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            if not (address := server.stdout.readline().strip()):
                raise Mismatch(f"{shlex.join(command)} did not start")
            yield address
        finally:
            server.terminate()


def review(command: list[str]) -> None:
    with serving(command) as address:
        edits = json.dumps({"since": 0, "edits": verdicts(command[2])}).encode()
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(f"{address}api/changes", edits, headers)
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()


def run_line(line: str) -> str:
    command = shlex.split(line, comments=True)
    if command[:2] == ["echosift", "review"]:
        review(command)
        return ""
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise Mismatch(f"{line}\nended with status {done.returncode}:\n{done.stderr}")
    return done.stdout + done.stderr


def words(line: str) -> list[str]:
    return re.findall(r'[^\s,"]+', line.replace("\\", "/"))


def agree(shown: str, given: str) -> bool:
    try:
        return abs(float(shown) - float(given)) <= 0.01 * abs(float(shown)) or shown == given
    except ValueError:
        return shown == given


def check(expected: str, output: str) -> None:
    lines = [words(line) for line in output.splitlines()]
    for line in expected.splitlines():
        shown = words(line.removesuffix("..."))
        candidates = (it[: len(shown)] if line.endswith("...") else it for it in lines)
        if shown and not any(
            len(it) == len(shown) and all(map(agree, shown, it)) for it in candidates
        ):
            raise Mismatch(f"the page shows\n{line}\nbut the output is\n{output[:3000]}")


def run_page(page: Path, python: bool = True) -> None:
    """Runs a page in the current folder."""
    names: dict[str, Any] = {}
    output: str | None = None
    for language, mark, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if mark == "not-run" or (language == "python" and not python):
            output = None
        elif language == "sh":
            output = "".join(map(run_line, text.splitlines()))
        elif language == "python":
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                exec(compile(text, page.name, "exec"), names)
            output = printed.getvalue()
        elif output is not None:
            check(text, Path(mark).read_text(encoding="utf-8") if mark else output)


@contextlib.contextmanager
def empty_folder() -> Iterator[None]:
    before = Path.cwd()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        try:
            yield
        finally:
            os.chdir(before)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("pages", nargs="*", type=Path, default=PAGES)
    parser.add_argument("--no-python", action="store_true", help="leave out the Python blocks")
    arguments = parser.parse_args()
    failed = False
    for page in [page.resolve() for page in arguments.pages]:
        try:
            with empty_folder():
                run_page(page, not arguments.no_python)
            print(f"{page.name}: as it says")
        except Mismatch as mismatch:
            print(f"{page.name}: {mismatch}")
            failed = True
    sys.exit(failed)


if __name__ == "__main__":
    main()
