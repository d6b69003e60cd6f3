"""A table's rows lead to their own recordings, or to a message."""

import json
import os
import sys
from pathlib import Path

import pytest

import echosift

ROWS = "".join(f"audio/a.wav,{start},{start + 1},{'ab'[start % 2]}\n" for start in range(2, 14, 3))


@pytest.fixture
def sites(cli, write_wav, sea):
    for seed, site in enumerate("AB"):
        write_wav(Path(site, "audio/a.wav"), sea(20, [2, 8], seed), 1000)
    Path("A/calls.csv").write_text("file,start_s,end_s,label\n" + ROWS)


@pytest.mark.parametrize(
    "line", ["train {} -o m.model", "report {} -o r.html", "plot audio/a.wav --events {} -o p.svg"]
)
def test_two_candidates_that_differ_stop_the_job(cli, sites, line):
    assert "a.wav" in cli(*line.format("../A/calls.csv").split(), cwd="B", status=1).stderr
    cli(*line.format("calls.csv").split(), cwd="A")


def test_audio_settles_the_doubt_but_may_not_name_another_file(cli, sites):
    cli("train", "calls.csv", "-o", "../own.model", cwd="A")
    cli("train", "../A/calls.csv", "--audio", "../A", "-o", "../given.model", cwd="B")
    assert Path("own.model").read_bytes() == Path("given.model").read_bytes()
    os.rename("B/audio/a.wav", "b.wav")
    done = cli("train", "A/calls.csv", "--audio", "b.wav", "-o", "m.model", status=1)
    assert "a row names audio/a.wav" in done.stderr


@pytest.mark.parametrize(("truth", "hits"), [("B/x.wav", 0), ("x.flac", 1), ("E:\\d\\A\\x.wav", 1)])
def test_score_tells_sites_apart(cli, truth, hits):
    Path("e.csv").write_text("file,start_s,end_s\nA/x.wav,1,2\n")
    Path("t.csv").write_text(f"file,start_s,end_s\n{truth},1,2\n")
    assert json.loads(cli("score", "e.csv", "t.csv", "--json").stdout)["hits"] == hits


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
@pytest.mark.parametrize("ending", ["csv", "txt", "jsonl", "parquet"])
@pytest.mark.parametrize("name", [b" a .wav", b"b\xe5t 5%.wav", b'=a "b",c.wav'])
def test_any_name_survives_a_table(cli, write_wav, sea, name, ending):
    recording = write_wav(Path(os.fsdecode(name)), sea(20, [5]), 1000)
    cli("detect", recording, "-o", f"e.{ending}")
    assert "1 with a picture" in cli("report", f"e.{ending}", "-o", "r.html").stderr
    echosift.write_events(echosift.read_events(f"e.{ending}"), "again.csv")
    assert "1 with a picture" in cli("report", "again.csv", "-o", "r.html").stderr


@pytest.mark.parametrize(
    "line",
    [
        "score t.csv t.csv",
        "report t.csv -o r.html",
        "plot a.wav --events t.csv -o p.svg",
        "convert t.csv -o t.txt",
    ],
)
def test_a_row_past_the_end_is_named(cli, write_wav, sea, line):
    write_wav(Path("a.wav"), sea(20, [5]), 1000)
    Path("t.csv").write_text("file,start_s,end_s\na.wav,5,6\na.wav,500,501\n")
    assert "past the end" in cli(*line.split()).stderr
