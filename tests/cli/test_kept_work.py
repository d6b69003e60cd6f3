"""An output replaces only what echosift wrote as that kind of output, and nobody has changed."""

import os
import shutil
from pathlib import Path

import pytest

import echosift

# Each ends with the file that it writes.
COMMANDS = [
    "detect sea.wav -o out.txt",
    "detect sea.wav --method cfar --save-states out.csv",
    "classify ships.model sea.wav -o out.csv",
    "train fleet/manifest.csv --method moments -o out.model",
    "evaluate fleet/manifest.csv --method moments -o out.json",
    "features sea.wav -o out.npy",
    "features sea.wav --features lofar -o out.npy",
    "features sea.wav -o out.csv",
    "score sea.truth.csv sea.truth.csv --curve out.csv",
    "simulate pulse -o out.wav",
    "plot sea.wav -o out.svg",
    "report sea.truth.csv -o out.html",
    "convert sea.truth.csv -o out.txt",
]


@pytest.mark.parametrize("line", COMMANDS)
def test_a_changed_output_is_kept_until_forced(cli, samples, line):
    words = line.split()
    output = Path(words[-1])
    cli(*words)
    cli(*words)
    own = output.read_bytes()
    output.write_bytes(own + b"mine")
    message = cli(*words, status=1).stderr
    assert output.name in message
    assert "--force" in message
    assert output.read_bytes() == own + b"mine"
    cli(*words, "--force")
    assert output.read_bytes() == own


def test_one_kind_of_output_does_not_replace_another(cli, samples):
    cli("detect", "sea.wav", "-o", "a.csv")
    cli("score", "a.csv", "sea.truth.csv", "--curve", "a.csv.effort.csv", status=1)
    cli("train", "fleet/manifest.csv", "-o", "sea.wav", status=1)
    assert "destroy the input" in cli("convert", "a.csv", "-o", "a.csv", "--force", status=1).stderr


def test_a_moved_folder_is_still_known(cli, samples):
    Path("one").mkdir()
    cli("detect", "sea.wav", "-o", "one/a.csv")
    shutil.move("one", "two")
    cli("detect", "sea.wav", "-o", "two/a.csv")


def test_stale_shards_do_not_replace_a_later_table(cli, samples):
    cli("detect", "sea.wav", "-o", "a.csv", "--shard", "1/1", "--band", "10:20")
    os.utime("a.csv.shard-1-of-1", (0, 0))
    cli("detect", "sea.wav", "-o", "a.csv")
    later = Path("a.csv").read_text()
    assert "later survey" in cli("merge", "-o", "a.csv", status=1).stderr
    assert Path("a.csv").read_text() == later
    cli("merge", "-o", "a.csv", "--force")
    assert Path("a.csv").read_text() != later


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.csv", lambda path, **it: echosift.survey("sea.wav", path, **it)),
        ("a.txt", lambda path, **it: echosift.write_events("sea.truth.csv", path, **it)),
        ("a.model", lambda path, **it: echosift.Recognizer.load("ships.model").save(path, **it)),
        ("a.svg", lambda path, **it: echosift.plot("sea.wav").save(path, **it)),
        ("a.html", lambda path, **it: echosift.report("sea.truth.csv", path, **it)),
    ],
)
def test_python_follows_the_same_rule(samples, name, write):
    Path(name).write_text("mine")
    with pytest.raises(FileExistsError, match="give force"):
        write(name)
    assert Path(name).read_text() == "mine"
    write(name, force=True)
    write(name)
    assert Path(name).read_bytes() != b"mine"
