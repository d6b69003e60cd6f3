"""A survey loses nothing: not to bad files, interruptions, shards or a failing system."""

import csv
import json
import os
import random
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits and links")
RESULTS = ("", ".effort.csv", ".settings.json")


@pytest.fixture(scope="module")
def archive(tmp_path_factory, write_wav, sea):
    """A hundred duty-cycled files, one long one and one that is corrupt."""
    folder = tmp_path_factory.mktemp("archive")
    for index in range(100):
        name = f"unit_20240301_{index // 6:02}{index % 6}000.wav"
        write_wav(folder / name, sea(60, [5 + index / 2], seed=index), 1000)
    write_wav(folder / "long.wav", sea(3000, range(20, 2990, 97)), 1000)
    (folder / "corrupt.wav").write_bytes(b"RIFF\0\0\0\0WAVEfmt ")
    return folder


def results(table):
    return [Path(f"{table}{suffix}").read_bytes() for suffix in RESULTS]


def effort(table):
    with open(f"{table}.effort.csv") as file:
        return list(csv.DictReader(file))


def size(path):
    try:
        return os.path.getsize(path)
    except FileNotFoundError:
        return 0


def kill_at(command, journal, length):
    """Kills a run once its journal has so many bytes, and says whether it was still running."""
    with subprocess.Popen(["echosift", *map(str, command)], stderr=subprocess.DEVNULL) as run:
        while run.poll() is None and size(journal) < length:
            time.sleep(0.0002)
        run.kill()
    return Path(journal).exists()


def test_every_file_is_accounted_for(cli, archive):
    done = cli("detect", archive, "missing.wav", "-o", "a.csv", status=1)
    assert "corrupt.wav" in done.stderr
    assert "missing.wav" in done.stderr
    rows = effort("a.csv")
    assert len(rows) == 103
    assert sum(float(row["analysed_s"]) for row in rows) == 9000
    failed = [Path(row["file"]).name for row in rows if row["outcome"] == "failed"]
    assert failed == ["corrupt.wav", "missing.wav"]
    summary = json.loads(results("a.csv")[2])["summary"]
    assert (summary["files"], summary["failed"]) == (103, 2)
    assert sorted(os.listdir()) == [".echosift-outputs", *(f"a.csv{end}" for end in RESULTS)]


def test_a_run_killed_twenty_times_gives_the_same_bytes(cli, archive):
    cli("detect", archive, "-o", "once.csv", status=1)
    cli("detect", archive, "-o", "size.csv", "--shard", "1/1", status=1)
    whole = size("size.csv.shard-1-of-1")
    command, chance, kills = ("detect", archive, "-o", "a.csv", "--threads", 1), random.Random(0), 0
    while kills < 20:
        length = size("a.csv.progress") + chance.randrange(1, whole // 12)
        if kill_at(command, "a.csv.progress", length):
            kills += 1
            # A power loss may also tear the last line.
            os.truncate("a.csv.progress", max(0, size("a.csv.progress") - chance.randrange(50)))
        assert not Path("a.csv").exists() or results("a.csv") == results("once.csv")
    cli(*command, status=1)
    assert results("a.csv") == results("once.csv")


def test_other_settings_are_not_mixed_in(cli, archive):
    assert kill_at(("detect", archive, "-o", "a.csv", "--threads", 1), "a.csv.progress", 5000)
    kept = Path("a.csv.progress").read_bytes()
    other = ("detect", archive, "-o", "a.csv", "--band", "50:300")
    assert "no band" in cli(*other, status=2).stderr
    assert "other recordings" in cli("detect", archive / "long.wav", "-o", "a.csv", status=2).stderr
    assert Path("a.csv.progress").read_bytes() == kept
    assert "resuming" not in cli(*other, "--restart", status=1).stderr


@pytest.mark.parametrize("ending", [".csv", ".txt"])
def test_four_shards_give_the_same_bytes(cli, archive, ending):
    cli("detect", archive, "-o", f"once{ending}", status=1)
    table = f"a{ending}"
    for index in (3, 1, 4, 2):
        assert index == 3 or "is missing" in cli("merge", "-o", table, status=1).stderr
        cli("detect", archive, "-o", table, "--shard", f"{index}/4", status=int(index == 1))
    cli("merge", "-o", table, status=1)
    assert results(table) == results(f"once{ending}")

    last = Path(f"{table}.shard-4-of-4")
    last.write_bytes(last.read_bytes()[:-10])
    assert "not finished" in cli("merge", "-o", table, status=1).stderr
    cli("detect", archive, "-o", table, "--shard", "4/4", "--seed", 1, "--restart")
    assert "seed 1" in cli("merge", "-o", table, status=1).stderr
    assert results(table) == results(f"once{ending}")


def test_a_recording_that_was_replaced_is_not_resumed(cli, write_wav, sea):
    path, command = Path("a.wav"), ("detect", "a.wav", "-o", "a.csv", "--shard", "1/1")
    os.utime(write_wav(path, sea(10, [3]), 1000), (1e9, 1e9))
    cli(*command)
    write_wav(path, sea(10, [7]), 1000)
    assert "other recordings" in cli(*command, status=2).stderr


def test_work_of_another_build_is_not_resumed(cli, write_wav, sea):
    command = ("detect", write_wav(Path("a.wav"), sea(10, [3]), 1000), "-o", "a.csv")
    cli(*command, "--shard", "1/1")
    journal = Path("a.csv.shard-1-of-1")
    journal.write_text(re.sub('"build":"[0-9a-f]+",', "", journal.read_text()))
    assert "build" in cli(*command, "--shard", "1/1", status=2).stderr
    cli("merge", "-o", "a.csv")


def test_a_dead_channel_that_is_left_out_does_no_harm(cli, sea):
    np.save("a.npy", np.stack([sea(30, [10]), np.full(30_000, np.nan)], 1))
    assert cli("detect", "a.npy", "--rate", 1000, "--channels", 1).rows


def test_labels_are_surveyed_like_events(cli, samples):
    Path("fleet/empty.wav").touch()
    command = ("classify", "ships.model", "fleet", "--segment", 4)
    printed = cli(*command, status=1).stdout
    for index in (1, 2):
        subprocess.run(["echosift", *map(str, command), "-o", "a.csv", "--shard", f"{index}/2"])
    cli("merge", "-o", "a.csv", status=1)
    assert Path("a.csv").read_text() == printed
    assert [row["outcome"] for row in effort("a.csv")].count("analysed") == 9


def test_shards_of_format_1_still_merge(cli):
    stored = Path(__file__).parent / "stored"
    cli("merge", *stored.glob("format-1.csv.shard-*"), "-o", "a.csv", status=1)
    for suffix in RESULTS[:2]:
        assert Path(f"a.csv{suffix}").read_text() == (stored / f"format-1.csv{suffix}").read_text()


def test_a_damaged_stretch_costs_only_itself(cli, sea):
    samples = sea(3000, [100, 2900]).astype("f4")
    samples[1_500_000] = np.nan
    np.save("a.npy", samples)
    command = ("detect", "a.npy", "--rate", 1000, "--false-alarms-per-hour", 0.001, "-o", "a.csv")
    assert "a.npy: the sample at frame 1500000" in cli(*command, status=1).stderr
    rows = effort("a.csv")
    assert [row["outcome"] for row in rows] == ["analysed", "failed", "analysed"]
    assert [row["start_s"] for row in rows] + ["3000"] == ["0"] + [row["end_s"] for row in rows]
    assert len(Path("a.csv").read_text().splitlines()) == 3


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("missing.wav", 1, "missing.wav: "),
        ("empty.wav", 1, "empty.wav: "),
        ("good.wav --band 100:900", 1, "Nyquist"),
        ("good.wav --band 300:100", 2, "lower first"),
        ("good.wav --start 5 --end 2", 2, "--end"),
        ("good.wav --false-alarms-per-hour 0", 2, "above 0"),
        ("good.wav --start 99", 1, "no sound was analysed"),
        ("good.wav --method energy --array empty.wav", 2, "--array"),
        ("good.wav --shard 0/4", 2, "1 to N"),
    ],
)
def test_a_run_that_analyses_nothing_keeps_the_old_table(
    cli, write_wav, sea, arguments, status, cause
):
    write_wav(Path("good.wav"), sea(10, []), 1000)
    Path("empty.wav").touch()
    Path("a.csv").write_text("earlier")
    done = cli("detect", *arguments.split(), "-o", "a.csv", "--force", status=status)
    assert cause in done.stderr
    assert sorted(os.listdir()) == ["a.csv", "empty.wav", "good.wav"]
    assert Path("a.csv").read_text() == "earlier"


def test_an_input_is_never_written_over(cli, sea):
    np.savetxt("a.csv", sea(5, []))
    before = Path("a.csv").read_bytes()
    assert "destroy" in cli("detect", "a.csv", "--rate", 1000, "-o", "./a.csv", status=1).stderr
    assert Path("a.csv").read_bytes() == before


@posix
def test_a_full_disk_leaves_no_table_and_the_run_resumes(cli, archive):
    import resource

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    command = ("detect", archive, "--method", "energy", "-o")
    assert "a.csv.progress: " in cli(*command, "a.csv", status=1, preexec_fn=fill_disk).stderr
    assert os.listdir() == ["a.csv.progress"]
    assert "resuming" in cli(*command, "a.csv", status=1).stderr
    cli(*command, "once.csv", status=1)
    assert results("a.csv") == results("once.csv")


@posix
def test_a_link_loop_and_an_unreadable_file_end_cleanly(cli, write_wav, sea):
    write_wav(Path("sea/a.wav"), sea(10, [3]), 1000)
    os.symlink("..", "sea/up")
    # Permissions do not stop root, but nobody can read a link to itself.
    os.symlink("self.wav", "sea/self.wav")
    assert "self.wav" in cli("detect", "sea", "-o", "a.csv", status=1).stderr
    assert [row["outcome"] for row in effort("a.csv")] == ["analysed", "failed"]


@pytest.mark.parametrize("command", ["detect", "info"])
def test_a_closed_pipe_ends_quietly(archive, command):
    reader, writer = os.pipe()
    os.close(reader)
    arguments = ["echosift", command, archive / "long.wav"]
    done = subprocess.run(arguments, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")
