"""What the report and the review share, tried on both."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect


def test_a_digit_keeps_its_label_over_a_reload(calls, either):
    page = either(calls)
    page.press("j")
    page.answer("l", "upcall")
    page.press("k k")
    page.answer("l", "gunshot")
    page.shows("#quick-labels", "1 upcall2 gunshot")
    page.reload()
    page.shows("#position", "3 of 12")
    page.press("1")
    expect(page.card(2).locator(".label")).to_have_text("upcall")


def test_the_mouse_never_takes_the_keyboard_or_judges_unseen(calls, either):
    page = either(calls)
    page.press("a a a")
    page.shows("#tally", "3 accepted")
    page.click("#undo")
    page.shows("#position", "3 of 12")
    page.press("Space")
    page.plays(2)
    page.shows("#tally", "2 accepted")
    page.click("#redo")
    page.shows("#tally", "3 accepted")

    page.fill("[name=shortest]", "0")
    page.card(4).locator(".play").click()
    page.press("r")
    expect(page.card(4)).to_have_class(re.compile("rejected"))

    # The last card of a row, at the foot of the screen.
    page.card(5).evaluate("card => card.scrollIntoView({block: 'end'})")
    page.card(5).locator(".accept").dblclick(delay=60)
    page.shows("#position", "7 of 12")
    page.card(7).locator(".relabel").click()
    page.click("#ask .cancel")
    page.card(4).locator(".clear").click()
    page.shows("#tally", "4 accepted0 rejected8 not reviewed")

    page.click("#faster")
    page.shows(".play", "4\u00d7 faster")
    page.click("#large")
    assert page.card(4).bounding_box()["width"] > 900


def test_filters_choose_rows_and_the_precision_follows_them(calls, either):
    page = either(calls)
    page.answer("l", "upcall")
    page.press("a r j j j j j r s")
    page.shows("#reading", "At any score: 50% (2 of 4 reviewed), and 12 events")
    page.click("#precision svg", position={"x": 212, "y": 50})
    page.lists([0, 1])
    page.shows("#reading", "score of 19 up: 100% (2 of 2 reviewed)")
    page.fill("[name=lowScore]", "14.5")
    page.shows("#reading", "score of 14.5 up: 67% (2 of 3 reviewed), and 6 events")
    page.fill("[name=lowScore]", "")
    page.fill("[name=from]", "2024-03-01T12:00:10")
    page.lists([8, 9, 10, 11])
    page.shows("#reading", "0% (0 of 1 reviewed), and 4 events")
    page.fill("[name=lowHz]", "300")
    page.lists([])
    page.shows("#reading", "none reviewed, and 0 events")
    page.click("[type=reset]")
    page.lists(range(12))
    page.select_option("[name=verdict]", "unsure")
    page.lists([9])
    page.select_option("[name=verdict]", "")
    page.select_option("[name=label]", "upcall")
    page.lists([0])


def test_filters_by_file_channel_duration_and_kind(tables, either, write_wav, tmp_path):
    noise = 0.02 * np.random.default_rng(0).standard_normal((20_000, 2))
    for name in ("north/a.wav", "south/a.wav"):
        write_wav(tmp_path / name, noise, 2000)
    rows = [
        ["north/a.wav", 1, 2, 90, 210, 4, 1, 1],
        ["north/a.wav", 3, 3.3, 90, 210, 3, 2, 2],
        ["south/a.wav", 1, 2, 90, 210, 2, 2, 1],
        ["south/a.wav", 3, 8, 90, 210, 1, "all", 2],
    ]
    tables.write("t.csv", rows, [*tables.columns, "channel", "kind"])
    page = either("t.csv")
    page.click("#show-events")
    page.shows(".card .where", "north/a.wav")
    for name, value, listed in [("file", "south", [2, 3]), ("longest", "0.3", [1])]:
        page.fill(f"[name={name}]", value)
        page.lists(listed)
        page.fill(f"[name={name}]", "")
    page.select_option("[name=channel]", "2")
    page.lists([1, 2])
    page.select_option("[name=kind]", "1")
    page.lists([2])


def test_a_kind_or_a_selection_is_judged_at_once_and_marked_so(calls, tables, either):
    rows = [[*row.values(), 1 + at % 2] for at, row in enumerate(tables.read(calls))]
    tables.write("t.csv", rows, [*tables.columns, "remark", "kind"])
    page = either("t.csv")
    expect(page.locator(".kind header b")).to_have_text(["6 events"] * 2)
    expect(page.locator(".kind img")).to_have_count(8)
    page.press("a")
    page.click("[data-kind='2'] .open")
    page.lists(range(1, 12, 2))
    page.press("s")
    page.click("#show-kinds")
    page.click("[data-kind='2'] .reject")
    page.shows("#toast", "5 rows rejected in bulk. 1 that you judged one by one")
    page.click("[data-kind='1'] .relabel")
    page.fill("#answer", "upcall")
    page.click("#ask .primary")
    page.shows("#tally", "6 accepted5 rejected1 unsure")
    page.press("u")
    page.shows("#tally", "0 accepted5 rejected1 unsure")

    page.click("#show-events")
    page.select_option("[name=kind]", "1")
    page.card(2).locator("input").click()
    page.card(6).locator("input").click(modifiers=["Shift"])
    page.shows("#selected", "3 selected")
    page.press("1")
    page.shows("#tally", "3 accepted")
    expect(page.card(4).locator(".heading")).to_contain_text("upcallaccepted in bulk")
    if page.is_visible("#download"):
        page.download("t.reviewed.csv")
    assert "".join(it or "-" for it in tables.column("t.reviewed.csv", "bulk")) == "--111111-1-1"


def test_presence_work_skips_the_rest_of_a_confirmed_hour(calls, either):
    page = either(calls)
    page.select_option("#presence", "hour")
    page.shows("#status", "0 hours confirmed, 0 with none accepted, 2 to go")
    page.press("r")
    page.shows("#tally", "1 rejected")
    page.press("a")
    page.lists([1, *range(6, 12)])
    expect(page.locator(".card.current")).to_have_attribute("data-row", "6")
    page.shows("#status", "1 hour confirmed, 0 with none accepted, 1 to go")
    page.press("u")
    page.lists(range(12))


def test_the_overview_shows_what_summary_writes(tables, either, cli):
    # Ten minutes of every hour but two, over the night when Halifax puts its clocks back.
    hours = [hour for hour in range(14) if hour not in (2, 9)]
    effort = [[f"{it}.wav", 0, 600, f"2024-11-03T{it:02}:55:00Z", "analysed"] for it in hours]
    tables.write("t.csv.effort.csv", effort, ["file", "start_s", "end_s", "start_utc", "outcome"])
    verdicts = ["", "accepted", "rejected", "unsure", ""]
    rows = [
        [f"{hour}.wav", at, at + 1, 90, 210, 1, verdicts[(hour + at) % 5]]
        for hour in hours
        for at in range(0, 600, 41 + hour)
    ]
    tables.write("t.csv", rows, [*tables.columns, "verdict"])
    zone = ["--time-zone", "America/Halifax"]
    page = either("t.csv", *zone)
    for by, chart in [("hour-of-day", "#by-hour"), ("day", "#by-day")]:
        written = cli("summary", "t.csv", "--by", by, *zone).rows
        titles = page.locator(f"{chart} title").all_text_contents()
        for row, title in zip(written, titles, strict=True):
            minutes = float(row["effort_s"]) / 60
            if not minutes:
                assert title.endswith(": not analysed")
                continue
            assert re.search(f": {row['events']} events? in {minutes:g} min analysed", title)
            assert title.endswith(f"{row['accepted']} accepted, {row['rejected']} rejected")
    page.shows(".card .where", "2024-11-02 21:55:00")

    page.fill("[name=from]", "2024-11-02T21:55")
    page.fill("[name=to]", "2024-11-02T22:00")
    events = sum(row[0] == "0.wav" and row[1] < 300 and row[6] != "rejected" for row in rows)
    page.shows("#summary", f"5 min analysed in 1 recording · {12 * events} an hour")


def test_a_corrected_label_counts_as_the_models_mistake(tables, either, record):
    record("a.wav", 12)
    long = "helicopter of the coast guard, heard from far below the surface"
    rows = [["a.wav", at, at + 2, long, long, 0.9 - at / 100] for at in range(0, 8, 2)]
    tables.write("t.csv", rows, ["file", "start_s", "end_s", "label", "nearest", "probability"])
    page = either("t.csv")
    page.shows("#summary", "4 labels")
    page.shows("#notes", "Background (R) makes a clip an example of no class")
    page.answer("l", "chainsaw")
    page.press("a r")
    page.shows("#reading", "33% (1 of 3 reviewed)")
    expect(page.card(0).locator(".heading")).to_have_text("#1chainsawaccepted")
    expect(page.card(0).locator(".facts")).to_contain_text(f"the model said {long}, probability")
    expect(page.card(2).locator(".verdict")).to_have_text("background")
    assert page.card(1).locator(".label").evaluate("it => it.scrollWidth <= it.clientWidth")


def test_a_card_names_the_channels_that_heard_it(tables, either, write_wav, tmp_path, cli):
    sound = np.random.default_rng(0).standard_normal((60_000, 4)) * [0.2, 0.005, 0.005, 0.005]
    turns = np.cumsum(np.linspace(300, 500, 2000)) / 2000
    sound[20_000:22_000, 1:3] += np.sin(2 * np.pi * turns)[:, None] * [0.02, 0.04]
    write_wav(tmp_path / "a.wav", sound, 2000)
    tables.write("t.csv", [["a.wav", 10, 11, 300, 500, 1]])
    either("t.csv").shows(".channels", "channels 2, 3; plays 3")

    # The loudest sound of all, on a channel that was left out.
    sound[20_000:22_000, 3] += 0.5 * np.sin(2 * np.pi * turns)
    write_wav(tmp_path / "b.wav", sound, 2000)
    cli("detect", "b.wav", "--channels", "2,3", "-o", "u.csv")
    either("u.csv").shows(".channels", "channels 2, 3; plays 3")


def test_a_passage_says_what_it_cuts_and_offers_its_lines(tables, either, record):
    record("a_20240301_000000.wav", 200, [(0, 200, 150, 150)], 8000)
    record("a_20240301_000320.wav", 200, [(0, 200, 150, 150)], 8000)
    row = ["a_20240301_000000.wav", 60, 360, 10, 3000, 9, 190, "150 300.5", 2.5, 4]
    tables.write("t.csv", [row], [*tables.columns, "closest_s", "lines_hz", "shaft_hz", "blades"])
    effort = [[f"a_20240301_{time}.wav", 0, 200] for time in ("000000", "000320")]
    tables.write("t.csv.effort.csv", effort, tables.columns[:3])
    page = either("t.csv")
    page.shows(".facts", "closest 2.17 min inlines 150, 300.5 Hzshaft 2.5 Hz4 blades")
    page.shows(".cut", "plays only")
    assert float(page.get_attribute(".picture", "data-to")) == 390
    page.click(".card .lines")
    for name in ("LOFAR", "DEMON"):
        expect(page.get_by_alt_text(name)).to_be_visible()
        page.wait_for_function(f"() => document.querySelector('[alt={name}]').naturalWidth")


def test_cards_can_share_their_axes(tables, either, record):
    record("a.wav", 30)
    tables.write("t.csv", [["a.wav", 5, 6, 100, 200, 2], ["a.wav", 15, 17, 300, 700, 1]])
    page = either("t.csv")
    page.click("#shared")
    page.fill("#axes-seconds", "4")
    page.press("Enter")
    expect(page.locator(".picture[data-from='14']")).to_have_attribute("data-to", "18")
    expect(page.locator(".picture[data-from='3.5']")).to_have_attribute("data-to", "7.5")
    first, second = (page.card(row).locator(".box").bounding_box() for row in (0, 1))
    assert second["width"] / first["width"] == pytest.approx(2, rel=0.02)
    assert second["height"] / first["height"] == pytest.approx(4, rel=0.02)


def test_a_phone_shows_a_card_at_once_and_whole_names(tables, either, record):
    names = [f"Stellwagen_Bank_deployment_06_hydrophone_A_20240301_00000{it}.wav" for it in (0, 5)]
    for name in names:
        record(name, 4)
    tables.write("t.csv", [[name, 1, 2, 90, 210, 1] for name in names])
    page = either("t.csv", width=390)
    expect(page.card(0).locator("img")).to_be_in_viewport(ratio=0.99)
    expect(page.card(0).locator(".accept")).to_be_in_viewport(ratio=0.99)
    page.shows(".where", names[0])
    fits = "it => it.scrollWidth <= it.clientWidth"
    assert page.card(0).locator(".where").evaluate(fits) and page.locator("html").evaluate(fits)


def test_users_text_stays_text_on_the_page_and_in_the_table(tables, either, record):
    markup = "</script><img src=x onerror=console.log(1)><b id=bold>"
    name = "<b id=bold>&amp;'.wav"
    record(name, 4)
    rows = [[name, 1, 2, 90, 210, 3, markup, "=1+1"], [markup, 1, 2, 90, 210, 2, "", 'a "b"\nc']]
    tables.write("t.csv", rows, [*tables.columns, "label", "<i id=bold>"])
    page = either("t.csv", "--title", markup)
    expect(page.locator("h1")).to_have_text(markup)
    page.shows(".card .label", markup)
    page.shows(".card .where", name)
    page.shows(".card .facts", "<i id=bold>: =1+1")
    page.shows(".card .absent", markup)
    page.answer("t", markup)
    page.shows(".card .note", markup)
    page.press("j")
    page.answer("l", '=SUM(1,"2")')
    page.shows("#tally", "1 accepted")
    assert page.locator("#bold").count() == 0

    if page.is_visible("#download"):
        page.download("t.reviewed.csv")
    first, second = tables.read("t.reviewed.csv")
    assert (first["label"], first["note"], first["<i id=bold>"]) == (markup, markup, "'=1+1")
    assert (second["label"], second["<i id=bold>"]) == ('\'=SUM(1,"2")', 'a "b"\nc')


def test_no_events_still_shows_the_effort_and_what_failed(tables, either):
    tables.write("t.csv", [])
    effort = [
        ["a.wav", 0, 7200, "2024-03-01T23:00:00Z", "assumed", "analysed", ""],
        ["b.wav", 0, 0, "", "", "failed", "the file is empty"],
    ]
    columns = ["file", "start_s", "end_s", "start_utc", "zone", "outcome", "note"]
    tables.write("t.csv.effort.csv", effort, columns)
    page = either("t.csv")
    page.shows("#summary", "0 events · 2 h analysed in 1 recording")
    page.shows("#summary", "clock assumed to be UTC")
    page.shows("#notes", "b.wav: the file is empty")
    page.shows("#deck", "There are no events")
    assert page.locator("#by-day .effort").count() == 2
