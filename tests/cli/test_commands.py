"""The commands as a newcomer meets them."""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest


def test_every_command_has_an_example(cli):
    listing = cli("--help").stdout.split("Commands:")[1].split("Options:")[0]
    commands = set(re.findall(r"^  (\w+)", listing, re.MULTILINE)) - {"help"}
    assert commands >= {"demo", "detect", "train", "classify", "plot", "report"}
    for command in commands:
        assert f"  echosift {command}" in cli(command, "--help").stdout.split("Example")[1]


def options(text):
    return set(re.findall(r"^ {2,6}(?:-\w, )?(--[\w-]+)", text, re.MULTILINE))


@pytest.mark.parametrize("command", ["detect", "plot", "train", "evaluate", "track"])
def test_help_shows_the_everyday_options_and_counts_the_rest(cli, command):
    short, whole = (cli(command, flag).stdout for flag in ("--help", "--help-all"))
    assert {"--output", "--band", "--help-all"} < options(short) < options(whole)
    assert len(options(short)) <= 22
    assert f"{len(options(whole) - options(short))} more options" in short
    assert cli(command, "-h").stdout == short
    assert options(cli("help", command).stdout) == options(short)


def test_an_option_that_help_leaves_out_is_still_suggested(cli):
    assert "--genes" not in cli("detect", "--help").stdout
    assert "--genes" in cli("detect", "a.wav", "--gens", 5, status=2).stderr


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("det", "detect"),
        ("detect --gene", "--genes --generations"),
        ("detect --method ga", "ga-hmm"),
        ("simulate deployment --da", "--days"),
    ],
)
def test_bash_completes(cli, typed, offered):
    script = f"""{cli("completions", "bash").stdout}
        COMP_WORDS=(echosift {typed}); COMP_CWORD={len(typed.split())}
        _echosift echosift "${{COMP_WORDS[COMP_CWORD]}}" "${{COMP_WORDS[COMP_CWORD - 1]}}"
        echo "${{COMPREPLY[@]}}"
    """
    assert subprocess.check_output(["bash"], input=script, text=True).strip() == offered


def test_other_shells_get_every_option(cli):
    for shell in ("zsh", "fish", "powershell", "elvish"):
        assert "reference-cells" in cli("completions", shell).stdout
    # Zsh would run what follows a bare colon as a command.
    assert r"]:LO\:HI:" in cli("completions", "zsh").stdout


def test_a_simulated_deployment_keeps_a_users_files(cli):
    cli("simulate", "deployment", "-o", "sea", "--days", 1)
    assert len(cli("info", "sea").rows) == 24
    Path("sea/one-call.csv").write_text("mine")
    again = cli("simulate", "deployment", "-o", "sea", "--days", 2, status=1)
    assert "one-call.csv" in again.stderr
    assert len(cli("info", "sea").rows) == 24


def test_info_describes_the_good_and_names_the_bad(cli, write_wav):
    path = write_wav(Path("unit_20240301T120000Z.wav"), np.zeros((441, 3)), 44100)
    Path("empty.wav").touch()
    done = cli("info", ".", "--json", status=1)
    [info] = json.loads(done.stdout)
    assert (info["rate"], info["channels"], info["frames"]) == (44100, 3, 441)
    assert (info["start_utc"], info["zone"]) == ("2024-03-01T12:00:00Z", "stated")
    assert "empty.wav" in done.stderr
    assert cli("info", "-", input=path.read_bytes()).rows[0]["frames"] == "441"


def test_the_demo_finds_and_names_what_it_simulated(cli):
    text = cli("demo").stdout
    found, sounds = map(int, re.search(r"found (\d+) of (\d+) sounds", text).groups())
    right, ships = map(int, re.search(r"named (\d+) of (\d+) recordings", text).groups())
    assert found >= 0.9 * sounds > 0
    assert right >= 0.6 * ships > 0
    assert "found 3 of 3 passages in 3 rows. The nearest class is right for 3," in text
    assert Path("echosift-demo/report.html").stat().st_size > 50_000


def test_the_demo_keeps_out_of_a_users_folder(cli):
    os.mkdir("mine")
    Path("mine/events.csv").write_text("mine")
    assert "mine" in cli("demo", "-o", "mine", status=2).stderr
    assert os.listdir("mine") == ["events.csv"]
