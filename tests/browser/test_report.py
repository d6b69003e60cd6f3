"""What only the report does: verdicts in the browser, a limit on pictures, and evaluations."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect


def test_a_review_survives_a_reload_and_its_table_trains_and_scores(calls, visit, cli, tables):
    cli("report", calls, "-o", "calls.html")
    page = visit("calls.html")
    page.answer("l", "upcall")
    page.press("r 1 a u")
    page.shows("#position", "4 of 12")
    page.press("r 1 r 1 r")
    page.shows("#tally", "4 accepted4 rejected4 not reviewed")
    page.reload()
    page.shows("#tally", "4 accepted4 rejected4 not reviewed")
    page.shows("#position", "9 of 12")
    page.press("1 r a ArrowLeft c j s")
    page.answer("t", "faint")
    page.shows("#reading", "50% (5 of 10 reviewed)")

    page.download("downloads/reviewed.csv")
    rows = tables.read("downloads/reviewed.csv")
    assert [row["verdict"] for row in rows] == ["accepted", "rejected"] * 5 + ["", "unsure"]
    assert [row["label"] for row in rows] == ["upcall", ""] * 5 + ["", ""]
    assert [row["remark"] for row in rows] == [f"note, {row}" for row in range(12)]
    assert rows[11]["note"] == "faint"

    cli("train", "reviewed.csv", "-o", "calls.model", cwd="downloads")
    found = cli("detect", "../sound", "--model", "calls.model", "--start", 48, cwd="downloads")
    best = max(found.rows, key=lambda event: float(event["score"]))
    assert (best["label"], round(float(best["start_s"]))) == ("upcall", 52)
    score = json.loads(cli("score", calls, "downloads/reviewed.csv", "--json").stdout)
    assert (score["precision"], score["recall"]) == (0.5, 1)


def test_verdicts_are_shared_by_tabs_and_never_by_tables(calls, visit, cli, tables):
    tables.write("other/calls.csv", [[tables.read(calls)[0]["file"], 2, 3, 90, 210, 20]])
    cli("report", calls, "-o", "calls.html")
    cli("report", "other/calls.csv", "-o", "other/calls.html")
    first, second = visit("calls.html"), visit("calls.html")
    first.press("a")
    second.press("j r")
    first.shows("#tally", "1 accepted1 rejected")
    visit("other/calls.html").shows("#tally", "0 accepted0 rejected")


def test_a_downloaded_table_keeps_its_effort_and_zone(visit, cli, record):
    record("site/a/b/sound/buoy_20240301_120000.wav", 60, [(10, 11, 100, 200)])
    record("site/a/b/sound/buoy_20240301_130000.wav", 60)
    cli("detect", "sound", "-o", "t.csv", cwd="site/a/b")
    cli("report", "site/a/b/t.csv", "-o", "t.html")
    page = visit("t.html")
    summary = page.text_content("#summary")
    assert "2 min analysed in 2 recordings" in summary and "assumed to be UTC" in summary
    page.download("downloads/t (1).csv")
    for effort in ([], ["--effort", "site/a/b/t.csv.effort.csv"]):
        made = cli("report", "downloads/t (1).csv", "-o", "again.html", *effort)
        assert "1 with a picture" in made.stderr and "warning" not in made.stderr
        assert visit("again.html").text_content("#summary") == summary
    assert cli("summary", "downloads/t (1).csv").stdout == cli("summary", "site/a/b/t.csv").stdout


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
    tables, visit, cli, record, rate, hz, seconds, words, heard_hz
):
    record("a.wav", 9 * seconds, [(4 * seconds, 5 * seconds, hz, hz)], rate)
    tables.write("t.csv", [["a.wav", 4 * seconds, 5 * seconds, 0.9 * hz, 1.1 * hz, 1]])
    cli("report", "t.csv", "-o", "t.html")
    page = visit("t.html")
    page.shows(".play", words)
    assert page.evaluate(PITCH) == pytest.approx(heard_hz, rel=0.03)
    page.press("Space")
    page.plays(0)


def test_a_large_table_says_which_rows_have_pictures(tables, visit, cli, record):
    record("a.wav", 60)
    starts = [(row * 7919) % 59_000 / 1000 for row in range(100_000)]
    tables.write("t.csv", [["a.wav", at, at + 0.5, 90, 210, -row] for row, at in enumerate(starts)])
    cli("report", "t.csv", "-o", "t.html", "--pictures", 40)
    page = visit("t.html")
    page.shows(
        "#notes",
        "40 of 100,000 rows carry a picture and sound: the first 30 in rank, and 10 from further",
    )
    expect(page.locator(".card img")).to_have_count(40)
    page.uncheck("[name=pictured]")
    page.shows("#position", "1 of 100,000")
    expect(page.locator(".card .absent")).to_have_count(18)


def test_an_evaluation_has_each_methods_matrix_and_every_recording(visit, cli, record):
    # The last of the low class sounds like the high one.
    for index, hz in enumerate([200] * 5 + [700] * 7):
        name = "low" if index < 5 or index == 11 else "high"
        record(f"clips/{name}/{index}.wav", 2, [(0, 2, hz, hz + 20)])
    first = json.loads(cli("evaluate", "clips", "--method", "moments", "--json").stdout)
    # A second method, which takes everything for high, and one recording for unknown.
    outcomes = [{**it, "nearest": "high", "label": "high"} for it in first["recordings"]]
    outcomes[0]["label"] = "unknown"
    second = {**first, "pipeline": "other", "confusion": [[6, 0], [6, 0]], "recordings": outcomes}
    Path("e.json").write_text(json.dumps({**first, "compared": [second]}))
    cli("report", "e.json", "-o", "e.html")
    page = visit("e.html")

    def matrix():
        cells = [int(text or 0) for text in page.locator("td.count").all_text_contents()]
        return [cells[:2], cells[2:]]

    assert matrix() == first["confusion"]
    expect(page.locator("td.recall").last).to_have_text("83% of 6")
    mistake = page.locator(".card", has_text="11.wav")
    expect(mistake).to_contain_text("low, taken for high")
    expect(mistake.locator("img")).to_be_visible()
    page.locator("td.count button").last.click()
    expect(page.locator(".card .answer")).to_have_text(["low"] * 5)
    expect(page.locator(".card img")).to_have_count(5)
    page.press("Enter Space")
    expect(page.locator("#deck")).to_have_class("large")
    page.plays(page.shown()[0])

    page.click("#compared button >> text=other")
    assert matrix() == second["confusion"]
    page.click("#unknown")
    expect(page.locator(".card .where")).to_have_text([Path(outcomes[0]["file"]).name])
    page.shows(".card", "labelled unknown")
