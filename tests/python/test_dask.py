"""A survey on a real cluster of two worker processes."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

import echosift

RESULTS = ("", ".effort.csv", ".settings.json")


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with LocalCluster(**options, dashboard_address=None) as cluster, Client(cluster) as client:
        yield client


def results(table):
    return [Path(f"{table}{suffix}").read_bytes() for suffix in RESULTS]


def batches(journal):
    return len(journal.read_bytes().splitlines()) - 1 if journal.exists() else 0


def test_a_killed_worker_changes_nothing(client, tmp_path, write_wav):
    for seed in range(80):
        scene = echosift.simulate("calls", count=2, seconds=20, seed=seed)
        write_wav(tmp_path / f"sea/{seed}.wav", scene.samples / abs(scene.samples).max() / 2, 8000)
    expected = echosift.survey(tmp_path / "sea", tmp_path / "single.csv")
    assert expected["rows"] >= 160

    victim = min(client.run(os.getpid).values())
    journals = [tmp_path / f"a.csv.shard-{index}-of-2" for index in (1, 2)]
    with ThreadPoolExecutor() as pool:
        survey = pool.submit(
            echosift.survey, tmp_path / "sea", tmp_path / "a.csv", client=client, shards=2
        )
        while not survey.done() and not all(map(batches, journals)):
            time.sleep(0.002)
        os.kill(victim, getattr(signal, "SIGKILL", signal.SIGTERM))
        assert not survey.done()
        assert survey.result(120) == expected
    assert results(tmp_path / "a.csv") == results(tmp_path / "single.csv")
    assert not any(journal.exists() for journal in journals)


def test_a_cluster_finishes_what_a_batch_job_began(client, samples):
    job = {"task": "classify", "model": samples / "ships.model", "segment": 4}
    echosift.survey(samples / "fleet", samples / "single.csv", **job)
    echosift.survey(samples / "fleet", samples / "a.csv", shard=(2, 3), **job)
    echosift.survey(samples / "fleet", samples / "a.csv", client=client, **job)
    assert results("a.csv") == results("single.csv")
    assert not list(samples.glob("*.shard-*"))


def test_relative_paths_are_refused_where_workers_run_elsewhere(client, samples):
    with pytest.raises(ValueError, match="absolute paths"):
        echosift.survey("sea.wav", "a.csv", client=client, shards=1)
