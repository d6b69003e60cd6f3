"""The report as a reviewer uses it."""

import csv
import json

import pytest
from playwright.sync_api import expect

RECORDING = "sound/buoy_20240301_115930.wav"
COLUMNS = ["file", "start_s", "end_s", "low_hz", "high_hz", "score"]


def write_table(path, rows, columns=COLUMNS):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([columns, *rows])


def read_table(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def relabel(page, label):
    page.keyboard.press("l")
    page.keyboard.insert_text(label)
    page.keyboard.press("Enter")


def download(page, path):
    with page.expect_download() as started:
        page.click("#download")
    started.value.save_as(path)
    return read_table(path)


def shown(page):
    return page.eval_on_selector_all(".card", "cards => cards.map(card => +card.dataset.row)")


@pytest.fixture
def calls(tmp_path, cli, record):
    """A report on 12 rows, best first. Even rows hold a rising call, and odd ones only noise."""
    starts = range(2, 62, 5)
    record(RECORDING, 62, [(start, start + 1, 100, 200) for start in starts[::2]])
    rows = [
        [RECORDING, start, start + 1, 90, 210, 20 - row, f"note, {row}"]
        for row, start in enumerate(starts)
    ]
    write_table(tmp_path / "calls.csv", rows, [*COLUMNS, "remark"])
    cli("report", "calls.csv", "-o", "calls.html")
    return tmp_path / "calls.html"


def test_a_review_survives_a_reload_and_its_table_trains_and_scores(calls, visit, cli):
    page = visit(calls)
    relabel(page, "upcall")
    press(page, "r 1 a u r 1 r 1 r")
    page.reload()
    expect(page.locator("#tally")).to_have_text("4 accepted4 rejected4 not reviewed")
    expect(page.locator("#position")).to_have_text("9 of 12")
    press(page, "1 r a ArrowLeft c")
    expect(page.locator("#reading")).to_contain_text("50% (5 of 10 reviewed)")

    elsewhere = calls.parent / "downloads"
    rows = download(page, elsewhere / "reviewed.csv")
    assert [row["verdict"] for row in rows] == ["accepted", "rejected"] * 5 + ["", ""]
    assert [row["label"] for row in rows] == ["upcall", ""] * 5 + ["", ""]
    assert [row["remark"] for row in rows] == [f"note, {row}" for row in range(12)]

    cli("train", "reviewed.csv", "-o", "calls.model", cwd=elsewhere)
    found = cli("detect", f"../{RECORDING}", "--model", "calls.model", "--start", 48, cwd=elsewhere)
    best = max(found.rows, key=lambda event: float(event["score"]))
    assert (best["label"], round(float(best["start_s"]))) == ("upcall", 52)
    score = json.loads(cli("score", "../calls.csv", "reviewed.csv", "--json", cwd=elsewhere).stdout)
    assert (score["precision"], score["recall"]) == (0.5, 1)


def test_verdicts_are_shared_by_tabs_and_never_by_tables(calls, visit, cli):
    other = calls.parent / "other"
    other.mkdir()
    write_table(other / "calls.csv", [[RECORDING, 2, 3, 90, 210, 20]])
    cli("report", "other/calls.csv", "-o", "other/calls.html")
    first, second = visit(calls), visit(calls)
    press(first, "a")
    press(second, "j r")
    expect(first.locator("#tally")).to_contain_text("1 accepted1 rejected")
    expect(visit(other / "calls.html").locator("#tally")).to_contain_text("0 accepted0 rejected")


def test_filters_and_the_precision_curve_choose_rows(calls, visit):
    page = visit(calls)
    relabel(page, "upcall")
    press(page, "a r")
    page.click("#precision svg", position={"x": 222, "y": 50})
    assert shown(page) == [0, 1]
    expect(page.locator("#reading")).to_contain_text("score of 19 up: 100% (2 of 2 reviewed)")
    page.fill("[name=lowScore]", "")
    page.fill("[name=from]", "2024-03-01T12:00:10")
    assert shown(page) == [8, 9, 10, 11]
    page.fill("[name=lowHz]", "300")
    assert shown(page) == []
    page.click("[type=reset]")
    expect(page.locator(".card")).to_have_count(12)
    page.select_option("#filters [name=label]", "upcall")
    assert shown(page) == [0]
    hours = page.locator("#by-hour title").all_text_contents()
    assert hours[11].startswith("From 11:00: 1 event in 30 s recorded")


def test_users_text_stays_text_on_the_page_and_in_the_table(tmp_path, visit, cli, record):
    markup = "</script><img src=x onerror=console.log(1)><b id=bold>"
    name = "<b id=bold>&amp;'.wav"
    record(name, 4)
    rows = [[name, 1, 2, 90, 210, 3, markup, "=1+1"], [markup, 1, 2, 90, 210, 2, "", 'a "b"\nc']]
    write_table(tmp_path / "t.csv", rows, [*COLUMNS, "label", "<i id=bold>"])
    warnings = cli("report", "t.csv", "-o", "t.html", "--title", markup).stderr
    assert "is not here" in warnings
    page = visit(tmp_path / "t.html")
    expect(page.locator("h1")).to_have_text(markup)
    expect(page.locator(".card .label").first).to_have_text(markup)
    expect(page.locator(".card .where").first).to_contain_text(name)
    expect(page.locator(".card .facts").first).to_contain_text("<i id=bold>: =1+1")
    expect(page.locator(".card .absent")).to_contain_text(markup)
    press(page, "j")
    relabel(page, '=SUM(1,"2")')
    assert page.locator("#bold").count() == 0

    first, second = download(page, tmp_path / "r.csv")
    assert (first["label"], first["<i id=bold>"]) == (markup, "'=1+1")
    assert (second["label"], second["<i id=bold>"]) == ('\'=SUM(1,"2")', 'a "b"\nc')
    cli("report", "r.csv", "-o", "r.html")
    expect(visit(tmp_path / "r.html").locator(".card .label").last).to_have_text('=SUM(1,"2")')


# The strongest frequency of the first card's sound, as the browser decodes it.
PITCH = """async () => {
  const bytes = Uint8Array.from(atob(document.getElementById("sound-0").textContent),
    (letter) => letter.charCodeAt(0));
  const sound = await new OfflineAudioContext(1, 1, 48000).decodeAudioData(bytes.buffer);
  let [crossings, first, last, sign] = [0, 0, 0, 0];
  sound.getChannelData(0).forEach((sample, at) => {
    if (Math.abs(sample) < 0.35 || Math.sign(sample) === sign) return;
    [crossings, first, last, sign] = [crossings + 1, first || at, at, Math.sign(sample)];
  });
  return (crossings - 1) / 2 / ((last - first) / 48000);
}"""


@pytest.mark.parametrize(
    ("rate", "hz", "seconds", "words", "heard_hz"),
    [(250, 20, 2, "16\u00d7 faster", 320), (576_000, 100_000, 0.01, "16\u00d7 slower", 6250)],
)
def test_sounds_are_shifted_into_hearing_and_say_so(
    tmp_path, visit, cli, record, rate, hz, seconds, words, heard_hz
):
    record("a.wav", 9 * seconds, [(4 * seconds, 5 * seconds, hz, hz)], rate)
    write_table(tmp_path / "t.csv", [["a.wav", 4 * seconds, 5 * seconds, 0.9 * hz, 1.1 * hz, 1]])
    cli("report", "t.csv", "-o", "t.html")
    page = visit(tmp_path / "t.html")
    expect(page.locator(".play")).to_contain_text(words)
    assert page.evaluate(PITCH) == pytest.approx(heard_hz, rel=0.03)
    page.evaluate("""new MutationObserver(() => (window.moved = true))
        .observe(document.querySelector(".playhead"), { attributes: true })""")
    page.keyboard.press("Space")
    page.wait_for_function("() => window.moved")


def test_a_large_table_says_which_rows_have_pictures(tmp_path, visit, cli, record):
    record("a.wav", 60)
    starts = [(row * 7919) % 59_000 / 1000 for row in range(100_000)]
    rows = [["a.wav", start, start + 0.5, 90, 210, -row] for row, start in enumerate(starts)]
    write_table(tmp_path / "t.csv", rows)
    cli("report", "t.csv", "-o", "t.html", "--pictures", 40)
    page = visit(tmp_path / "t.html")
    expect(page.locator("#notes")).to_contain_text(
        "40 of 100,000 rows carry a picture and sound: the first 30 in rank, and 10 from further"
    )
    assert page.locator(".card img").count() == 40
    page.uncheck("[name=pictured]")
    expect(page.locator("#position")).to_have_text("1 of 100,000")
    assert page.locator(".card .absent").count() == 18


def test_no_events_still_shows_the_effort_and_what_failed(tmp_path, visit, cli):
    write_table(tmp_path / "t.csv", [])
    effort = [
        ["a.wav", 0, 7200, "2024-03-01T23:00:00Z", "assumed", "analysed", ""],
        ["b.wav", 0, 0, "", "", "failed", "the file is empty"],
    ]
    columns = ["file", "start_s", "end_s", "start_utc", "zone", "outcome", "note"]
    write_table(tmp_path / "t.csv.effort.csv", effort, columns)
    cli("report", "t.csv", "-o", "t.html")
    page = visit(tmp_path / "t.html")
    expect(page.locator("#summary")).to_contain_text("0 events · 2 h analysed in 1 recording")
    expect(page.locator("#summary")).to_contain_text("clock assumed to be UTC")
    expect(page.locator("#notes")).to_contain_text("b.wav: the file is empty")
    assert page.locator("#by-day .effort").count() == 2


def test_an_evaluation_and_a_table_of_labels(tmp_path, visit, cli, record):
    # The last of the low class sounds like the high one.
    for index, hz in enumerate([200] * 5 + [700] * 7):
        name = "low" if index < 5 or index == 11 else "high"
        record(f"clips/{name}/{index}.wav", 2, [(0, 2, hz, hz + 20)])
    evaluation = cli("evaluate", "clips", "--method", "moments", "--json").stdout
    (tmp_path / "e.json").write_text(evaluation)
    cli("report", "e.json", "-o", "e.html")
    page = visit(tmp_path / "e.html")
    cells = [int(text or 0) for text in page.locator("td.count").all_text_contents()]
    assert [cells[:2], cells[2:]] == json.loads(evaluation)["confusion"]
    expect(page.locator("td.recall").last).to_have_text("83% of 6")
    mistake = page.locator(".card", has_text="11.wav")
    expect(mistake).to_contain_text("low, taken for high")
    expect(mistake.locator("img")).to_be_visible()
    page.locator("td.count button").last.click()
    expect(page.locator(".card .answer")).to_have_text(["low"] * 5)

    cli("train", "clips", "--method", "moments", "-o", "m.model")
    cli("classify", "m.model", "clips", "-o", "labels.csv")
    cli("report", "labels.csv", "-o", "labels.html")
    page = visit(tmp_path / "labels.html")
    expect(page.locator("#summary")).to_contain_text("12 labels")
    expect(page.locator(".card .score").first).to_contain_text("probability")
