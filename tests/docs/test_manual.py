"""The manual: its guides run, its links lead somewhere, and its commands exist."""

import functools
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
GUIDES = [ROOT / "README.md", *sorted(ROOT.glob("docs/guides/*.md"))]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]


def run_guides(page):
    command = [sys.executable, ROOT / "scripts/run_guides.py", page]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.stem)
def test_a_guide_gives_what_it_says(page):
    done = run_guides(page)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("blocks", "complaint"),
    [
        ("```sh\nechosift info missing.wav\n```", "ended with status 1"),
        ("```python\nprint('rows', 20)\n```\n```text\nrows 21\n```", "shows\nrows 21"),
        ("```python\nprint('rows', 20)\n```\n```text\nrows\n```", "shows\nrows"),
    ],
)
def test_a_guide_that_is_wrong_fails(tmp_path, blocks, complaint):
    (tmp_path / "page.md").write_text(blocks)
    done = run_guides(tmp_path / "page.md")
    assert done.returncode == 1
    assert complaint in done.stdout


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)


def links(page):
    """The file and the anchor of each link within the project."""
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = [
        f"{page.name}: {path.name}#{anchor}"
        for page in PAGES
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_lists_every_page_and_every_picture_is_shown():
    assert set(PAGES[1:]) - {path for path, _ in links(PAGES[0])} == set()
    shown = {path for page in PAGES for path, _ in links(page)}
    assert set(ROOT.glob("docs/images/*")) - shown == set()


def test_every_command_in_the_manual_has_the_options_that_it_is_given(cli):
    @functools.cache
    def options(command):
        return set(re.findall(r"--[\w-]+", cli(*command.split(), "--help-all").stdout))

    for page in PAGES:
        lines = re.findall(r"^echosift ((?:simulate )?\w+)(.*)", page.read_text("utf-8"), re.M)
        for command, rest in lines:
            if given := set(re.findall(r" (--[\w-]+)", rest.partition("#")[0])):
                assert given <= options(command), f"{page.name}: {command}{rest}"
