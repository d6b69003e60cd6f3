"""Search by example, kinds of sound, and models that answer for the sound itself."""

import csv
from pathlib import Path

import numpy as np
import pytest

import echosift

RATE = 2000
SHAPES = {"up": (150, 260), "down": (260, 150), "flat": (200, 203)}
STARTS = np.arange(6, 294, 8)
LABELS = np.resize(list(SHAPES), len(STARTS))
UPS = STARTS[LABELS == "up"]


def call(random, first_hz, last_hz):
    time = np.arange(round(RATE * random.uniform(0.9, 1.1))) / RATE
    hertz = np.linspace(first_hz, last_hz, len(time)) * random.uniform(0.95, 1.05)
    return np.sin(2 * np.pi * np.cumsum(hertz) / RATE) * abs(np.sin(np.pi * time / time[-1])) ** 0.5


def scene(seed, levels_db=(-3, 24), shapes=SHAPES):
    random = np.random.default_rng(seed)
    samples = random.standard_normal(300 * RATE)
    for start, label in zip(STARTS, LABELS, strict=True):
        if label in shapes:
            sound = call(random, *shapes[label]) * 10 ** (random.uniform(*levels_db) / 20)
            samples[start * RATE :][: len(sound)] += sound
    return samples / 200


def boxes(starts, label="up", **more):
    row = {"file": "a.wav", "low_hz": 130, "high_hz": 290, "label": label, **more}
    return [{**row, "start_s": start - 0.2, "end_s": start + 1.2} for start in starts]


def best(events, count):
    return sorted(np.sort(events, order="score")[-count:].start_s.round())


@pytest.fixture
def sea(cli, write_wav):
    return write_wav(Path("a.wav"), scene(0), RATE)


def test_one_example_ranks_its_like_first_with_their_own_edges(sea):
    events = echosift.detect(sea, like=boxes(UPS[:1]))
    assert best(events, len(UPS)) == UPS.tolist()
    found = np.sort(events, order="score")[-len(UPS) :]
    assert np.all(abs(found.end_s - found.start_s - 1) < 0.25)
    assert set(events.label) == {"up"}


def test_it_finds_calls_too_faint_for_the_default_threshold(sea, write_wav):
    faint = write_wav(Path("faint.wav"), scene(1, (-8, -7.9), {"up": SHAPES["up"]}), RATE)

    def hits(events):
        return (abs(events.start_s - UPS[:, None] - 0.2) < 0.6).any(1).sum()

    ranked = np.sort(echosift.detect(faint, like=boxes(UPS[:3])), order="score")[-len(UPS) :]
    assert hits(ranked) >= max(9, hits(echosift.detect(faint)) + 3)


def test_clips_in_folders_give_several_searches_at_once(cli, sea, write_wav):
    for seed, (label, shape) in enumerate(SHAPES.items()):
        random = np.random.default_rng(seed)
        clip = np.pad(8 * call(random, *shape), RATE)
        write_wav(Path(f"clips/{label}/a.wav"), (clip + random.normal(size=len(clip))) / 200, RATE)
    events = np.sort(echosift.detect(sea, like="clips"), order="score")[-len(STARTS) :]
    assert np.sort(events, order="start_s").label.tolist() == LABELS.tolist()
    assert best(echosift.detect(sea, like="clips/up/a.wav"), len(UPS)) == UPS.tolist()


def test_a_rejected_row_counts_against_its_like(sea):
    flats, accepted = STARTS[LABELS == "flat"], boxes(UPS[:1], verdict="accepted")

    def scores(examples):
        events = echosift.detect(sea, like=examples)
        return [
            events.score[abs(events.start_s - start) < 0.5].max() for start in (UPS[1], flats[1])
        ]

    before, after = scores(accepted), scores(accepted + boxes(flats[:1], verdict="rejected"))
    assert after[0] == before[0]
    assert after[1] < before[1] - 0.2


def test_arrays_shards_and_pipes_give_the_same_rows(cli, sea):
    Path("one.labels.txt").write_text("5.8\t7.2\tup\n")
    like = ("--like", "one.labels.txt", "--audio", sea)
    whole = cli("detect", sea, *like[:2]).rows
    for shard in ("1/2", "2/2"):
        cli("detect", sea, *like, "-o", "e.csv", "--shard", shard)
    cli("merge", "-o", "e.csv")
    assert list(csv.DictReader(Path("e.csv").read_text().splitlines())) == whole
    scores = [float(row["score"]) for row in whole]
    piped = cli("detect", "-", *like, input=sea.read_bytes()).rows
    assert [float(row["score"]) for row in piped] == scores
    assert echosift.detect(*echosift.read(sea), like="one.labels.txt").score.tolist() == scores

    Path("one.labels.txt").write_text("13.8\t15.2\tup\n")
    cli("detect", sea, *like, "-o", "e.csv", "--shard", "1/2", status=2)


def test_a_table_that_names_no_file_goes_with_the_one_that_it_is_named_after(cli, sea, write_wav):
    other = write_wav(Path("site/b.wav"), np.roll(scene(1), 8 * RATE), RATE)
    Path("a.labels.txt").write_text("5.8\t7.2\tup\n")
    wanted = cli("detect", other, "--like", "a.labels.txt", "--audio", sea).rows
    for searched in (other, "site"):
        assert cli("detect", searched, "--like", "a.labels.txt").rows == wanted
    sea.rename("site/a.wav")
    assert cli("detect", "site", "--like", "a.labels.txt").rows[-1] == wanted[-1]


def test_unreviewed_results_do_not_train_and_one_class_points_to_like(cli, sea):
    echosift.write_events(boxes(UPS), "ups.csv")
    assert "--like" in cli("train", "ups.csv", "-o", "m.model", status=1).stderr
    cli("detect", sea, "--like", "ups.csv", "-o", "found.csv")
    assert "no row is an accepted" in cli("train", "found.csv", "-o", "m.model", status=1).stderr


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"start_s": 900, "end_s": 901}, "past the end"),
        ({"low_hz": 5000, "high_hz": 6000}, "lies above"),
        ({"channel": 3}, "channel 3 of 1"),
        ({"file": "b.wav"}, "b.wav"),
    ],
)
def test_a_sound_that_is_not_there_is_named(sea, row, cause):
    rows = [{**boxes([6])[0], **row}]
    for job in (lambda: echosift.detect(sea, like=rows), lambda: echosift.cluster(rows)):
        with pytest.raises(ValueError, match=cause):
            job()


def test_any_box_has_an_embedding(sea):
    random = np.random.default_rng(0)
    starts, lows = random.uniform(0, 299, 200), random.uniform(-10, 999, 200)
    lengths, widths = 10 ** random.uniform(-5, 2.5, (2, 200)) * (random.random((2, 200)) > 0.1)
    columns = [starts, starts + lengths, lows, lows + widths]
    rows = np.rec.fromarrays(columns, names="start_s,end_s,low_hz,high_hz")
    for samples in (scene(0), np.zeros(300 * RATE)):
        assert np.all(np.linalg.norm(echosift.embed(rows, samples, RATE), axis=1) > 0.8)


def test_the_embedding_ignores_loudness_and_the_recorder():
    rows, samples = boxes(STARTS), scene(0, (6, 30))
    plain = echosift.embed(rows, samples, RATE)
    coloured = echosift.embed(rows, 0.3 + 1e-3 * np.convolve(samples, [1, -0.9], "same"), RATE)
    assert (plain * coloured).sum(1).min() > 0.95
    likeness, same = plain @ plain.T, LABELS[:, None] == LABELS
    assert likeness[same].min() > likeness[~same].max()


def test_kinds_are_the_shapes(cli, sea):
    cli("detect", sea, "--min-likeness", 0, status=2)
    cli("detect", sea, "-o", "e.txt")
    done = cli("cluster", "e.txt", "-o", "kinds.txt")
    assert "a.wav at " in done.stderr
    assert Path("kinds.txt.effort.csv").exists()
    events = echosift.read_events("kinds.txt")
    kinds = events.kind[abs(events.start_s - STARTS[:, None]).argmin(1)]
    assert len(set(kinds)) == len(set(zip(kinds, LABELS, strict=True))) == 3
    again = echosift.cluster("kinds.txt", threads=1)
    assert again.kind.astype(str).tolist() == events.kind.tolist()
    assert set(echosift.cluster("e.txt", kinds=2).kind) == {1, 2}
    assert len(echosift.cluster([{"file": "a.wav", "start_s": 1, "end_s": 2}])) == 1


@pytest.fixture
def model(cli, write_wav):
    write_wav(Path("a.wav"), scene(0, (-4, 4)), RATE)
    return echosift.Recognizer().fit(table("ups.csv", boxes(UPS)), fully_annotated=True)


def table(name, rows):
    echosift.write_events(rows, name)
    return name


def test_a_label_goes_to_the_call_however_near_and_to_nothing_beside_it(model):
    samples = scene(2, (30, 31), {"up": SHAPES["up"]})
    assert (echosift.detect(samples, RATE, model=model).label == "up").sum() == len(UPS)
    samples = scene(2, (6, 7), {"up": SHAPES["up"]})
    for start in UPS:
        tone = np.sin(1.3 * np.arange(1600)) * np.hanning(1600) ** 0.5
        samples[start * RATE + 1600 :][:1600] += tone / 100
    events = echosift.detect(samples, RATE, model=model, band=(50, 700), keep_background=True)
    assert len(events) >= 1.5 * len(UPS)
    assert events.start_s[events.label == "up"].round().tolist() == UPS.tolist()


def test_a_strict_rate_only_takes_background_away(model):
    rows = [
        echosift.detect(scene(3), RATE, model=model, keep_background=True, false_alarms_per_hour=it)
        for it in (1, 1e-6)
    ]
    assert (rows[0].label == "up").sum() == (rows[1].label == "up").sum() == len(UPS)
    assert 20 <= (rows[1].nearest == "background").sum() <= (rows[0].nearest == "background").sum()


def test_later_tables_correct_earlier_ones(cli, sea):
    downs = STARTS[LABELS == "down"]
    table("first.csv", boxes(UPS) + boxes(downs[:2]))
    unknown = boxes([22], "unknown", verdict="accepted", nearest="up")
    rows = boxes(downs, "Up", verdict="accepted") + unknown
    rows += boxes([46, 70], "background", verdict="accepted", nearest="up")
    said = cli("train", "first.csv", table("fixes.csv", rows), "-o", "m.model").stderr
    assert "Classes: Up (12), background (2), up (12)." in said
    assert "only in letter case" in said
    assert "too few" in said
    assert "came out right" not in said


def test_unmarked_lookalikes_are_a_warning(cli, sea):
    for rows, warned in ((UPS[:4], True), (UPS, False)):
        command = ("train", table("t.csv", boxes(rows)), "--fully-annotated", "-o", "m.model")
        assert ("much like up" in cli(*command).stderr) == warned


def test_channels_count_by_what_they_hear(cli):
    random = np.random.default_rng(0)

    def clip(label):
        samples = random.standard_normal(2 * RATE)
        if label in SHAPES:
            sound = 3 * call(random, *SHAPES[label])
            samples[random.integers(200, 1500) :][: len(sound)] += sound
        return samples

    labels = ["up", "down", "sea"] * 12
    recognizer = echosift.Recognizer(RATE).fit([clip(label) for label in labels], labels)
    hum = np.sin(2 * np.pi * 50 / RATE * np.arange(2 * RATE))
    for unused in (
        1e-3 * clip("sea"),
        clip("sea"),
        10 * clip("sea"),
        0.1 * hum + clip("sea") / 1e3,
    ):
        clips = [np.c_[unused, clip("up")] for _ in range(6)]
        assert set(recognizer.predict(clips)) == {"up"}
    both = [np.c_[clip("down"), clip("up")]]
    assert [recognizer.classify(both, channels=[it]).nearest[0] for it in (1, 2)] == ["down", "up"]
    assert recognizer.is_unknown([clip("sea") for _ in range(10)]).sum() <= 2


def test_plain_noise_is_no_ship(samples):
    white = np.random.default_rng(0).standard_normal(80_000)
    recognizer = echosift.Recognizer.load("ships.model", 8000)
    assert recognizer.is_unknown([white, np.convolve(white, 0.9 ** np.arange(99))]).all()
