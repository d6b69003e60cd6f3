"""The commands as a newcomer meets them."""

import json
import os
import re
from pathlib import Path

import numpy as np


def test_every_command_has_an_example(cli):
    listing = cli("--help").stdout.split("Commands:")[1].split("Options:")[0]
    commands = set(re.findall(r"^  (\w+)", listing, re.MULTILINE)) - {"help"}
    assert commands >= {"demo", "detect", "train", "classify", "plot", "report"}
    for command in commands:
        assert f"  echosift {command}" in cli(command, "--help").stdout.split("Example")[1]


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
