"""What only the review does: verdicts on the disk, the context, and likeness."""

import re
import resource
import signal

import pytest
from playwright.sync_api import expect

REVIEWED = "calls.reviewed.csv"


def view(page):
    """The first and last second of the context, and its lowest and highest frequency."""
    return [
        float(page.get_attribute("#canvas", f"data-{it}")) for it in ("from", "to", "low", "high")
    ]


def place(page, seconds, hz):
    """Where on the screen a time and frequency of the context are."""
    (start, end, low, high), frame = view(page), page.locator("#canvas").bounding_box()
    across, up = (seconds - start) / (end - start), (hz - low) / (high - low)
    x = frame["x"] + 46 + across * (frame["width"] - 52)
    return x, frame["y"] + 2 + (1 - up) * (frame["height"] - 20)


def drag(page, start, end):
    first, last = place(page, *start), place(page, *end)
    page.mouse.move(*first)
    page.mouse.down()
    page.mouse.move(*last, steps=3)
    page.mouse.up()


def open_context(page):
    page.press("v")
    expect(page.locator("#frame option").first).to_contain_text("auto, ")


def test_a_verdict_is_in_the_table_once_it_shows_and_a_second_tab_follows(
    calls, serve, visit, tables
):
    server = serve(calls)
    first, second = visit(server), visit(server)
    first.answer("l", "upcall")
    first.shows("#tally", "1 accepted")
    assert tables.column(REVIEWED, "verdict")[:2] == ["accepted", ""]
    second.shows("#quick-labels", "1 upcall")
    second.press("j r j")
    second.answer("l", "gunshot")
    first.shows("#tally", "2 accepted1 rejected")
    first.press("u")
    second.shows("#tally", "1 accepted1 rejected")
    assert tables.column(REVIEWED, "verdict")[:4] == ["", "rejected", "", "accepted"]

    server.kill()
    server.wait()
    first.press("a")
    first.shows("#alarm", "Not saved: echosift is not answering")
    first.shows("#tally", "1 accepted1 rejected")
    first.shows("#position", "1 of 12")
    again = visit(serve(calls))
    again.shows("#tally", "1 accepted1 rejected")
    again.shows("#quick-labels", "1 upcall2 gunshot")


def test_passages_that_were_labelled_in_a_review_train_a_model(cli, serve, visit, tables):
    size = ["--seconds", 1600, "--passages", 4, "--classes", 2, "--rise", "15:25", "--rate", 2000]
    cli("simulate", "traffic", "-o", "sea.wav", *size)
    cli("passages", "sea.wav", "-o", "ships.csv")
    labels, page = tables.column("sea.truth.csv", "label"), visit(serve("ships.csv"))
    page.shows("#position", "1 of 4")
    for count, row in enumerate(page.shown(), 1):
        page.answer("l", labels[row])
        page.shows("#tally", f"{count} accepted")
    cli("train", "ships.reviewed.csv", "-o", "ships.model")
    rows = cli("passages", "sea.wav", "--model", "ships.model").rows
    assert [row["label"] for row in rows] == labels


def test_a_full_disk_is_shown_at_once_and_loses_nothing(calls, serve, visit, tables):
    server = serve(calls, preexec_fn=lambda: signal.signal(signal.SIGXFSZ, signal.SIG_IGN))
    page = visit(server)

    def leave_room(size):
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    leave_room(10)
    page.press("a")
    page.shows("#alarm", "Not saved")
    page.shows("#position", "1 of 12")
    page.shows("#tally", "0 accepted")
    # Room for the journal, but not for the table.
    leave_room(400)
    page.press("a")
    page.shows("#alarm", "Your verdicts are safe, but")
    page.shows("#tally", "1 accepted")
    leave_room(resource.RLIM_INFINITY)
    expect(page.locator("#alarm")).to_be_hidden()
    assert tables.column(REVIEWED, "verdict")[:2] == ["accepted", ""]


def test_any_row_of_a_large_table_has_its_picture_and_sound(tables, serve, visit, record):
    record("a.wav", 60)
    starts = [(row * 7919) % 59_000 / 1000 for row in range(30_000)]
    tables.write("t.csv", [["a.wav", at, at + 0.5, 90, 210, -row] for row, at in enumerate(starts)])
    page = visit(serve("t.csv"))
    page.select_option("#order", "up")
    expect(page.card(29_999).locator("img")).to_be_visible()
    page.press("Space")
    page.plays(29_999)


def test_the_context_scrolls_zooms_reads_out_and_plays(calls, serve, visit, record):
    record("sound/buoy_20240301_120032.wav", 60)
    page = visit(serve(calls, "--audio", "sound"))
    page.press("j j")
    open_context(page)
    expect(page.locator("#canvas")).to_have_attribute("data-from", "0")
    assert view(page)[:2] == [0, 30] and page.get_attribute("#canvas", "data-boxes") == "6"

    def level_at(seconds, hz):
        page.mouse.move(*place(page, seconds, hz))
        read = re.fullmatch(r"(.+) s · (.+) · (.+) Hz · (.+) dB.*", page.text_content("#readout"))
        assert [float(read[1]), float(read[3])] == pytest.approx([seconds, hz], rel=0.02)
        return float(read[4])

    page.wait_for_timeout(300)
    assert level_at(12.5, 150) > 20 > level_at(17.5, 150)
    page.shows("#readout", "11:59:47")
    drag(page, (25, 260), (15, 260))
    assert view(page)[:2] == pytest.approx([10, 40], abs=0.1)
    page.click("#zoom-call")
    assert view(page)[:2] == [11, 14]
    # Out past the end of the file, into the one that follows it.
    page.press("[ [ [ [ [ [")
    expect(page.locator("#canvas")).to_have_attribute("data-to", "122")

    picture = "canvas => canvas.toDataURL()"
    page.click("#settings")
    for change in (
        lambda: page.fill("#brightness", "15"),
        lambda: page.select_option("#frame", "2"),
        lambda: page.click("#play-view"),
    ):
        page.wait_for_timeout(300)
        before = page.locator("#canvas").evaluate(picture)
        change()
        page.wait_for_function(
            "it => document.querySelector('#canvas').toDataURL() !== it", arg=before
        )
    page.shows("#play-view", "Stop")


def test_boxes_are_fixed_split_deleted_and_drawn(calls, serve, visit, tables):
    page = visit(serve(calls))
    page.answer("l", "upcall")
    page.press("j")
    open_context(page)
    expect(page.locator("#canvas")).to_have_attribute("data-from", "0")

    def saved(count):
        """The rows, once the context has so many boxes in its first 30 s."""
        expect(page.locator("#canvas")).to_have_attribute("data-boxes", str(count))
        expect(page.locator("#saved")).to_have_text("Saved")
        return tables.read(REVIEWED)

    def box(row):
        return [float(row[name]) for name in ("start_s", "end_s", "low_hz", "high_hz")]

    drag(page, (13, 210), (14, 250))
    assert box(saved(6)[2]) == pytest.approx([12, 14, 90, 250], rel=0.01)
    page.mouse.click(*place(page, 12.5, 150))
    page.click("#split")
    rows = saved(7)
    assert box(rows[2]) + box(rows[12]) == pytest.approx(
        [12, 12.5, 90, 250, 12.5, 14, 90, 250], rel=0.01
    )
    assert rows[12]["remark"] == "note, 2"

    # A neighbour is judged and deleted without the cursor losing its place.
    page.mouse.click(*place(page, 22.5, 150))
    page.press("s")
    page.shows("#chosen", "#5 unsure")
    page.press("Delete")
    assert "note, 4" not in [row["remark"] for row in saved(6)]
    page.press("u")
    assert saved(7)[4]["verdict"] == "unsure"
    page.shows("#position", "3 of 12")

    page.press("d")
    drag(page, (20, 280), (19, 230))
    drawn = saved(8)[13]
    assert box(drawn) == pytest.approx([19, 20, 230, 280], rel=0.01)
    assert (drawn["label"], drawn["verdict"], drawn["score"]) == ("upcall", "accepted", "")
    page.press("u")
    assert len(saved(7)) == 13
    page.press("y")
    assert saved(8)[13] == drawn
    page.reload()
    page.shows("#tally", "2 accepted0 rejected1 unsure11 not reviewed")


@pytest.fixture
def two_kinds(tables, record):
    """120 calls with boxes alike. Even rows rise, and odd ones fall."""
    sweeps = [
        (2 * row + 1, 2 * row + 1.8, *[(100, 250), (250, 100)][row % 2]) for row in range(120)
    ]
    record("a.wav", 242, sweeps)
    rows = [["a.wav", start, end, 90, 260, 200 - start / 2] for start, end, *_ in sweeps]
    tables.write("t.csv", rows)
    return "t.csv"


def test_kinds_and_likeness_come_from_the_sounds(two_kinds, serve, visit):
    page = visit(serve(two_kinds))
    expect(page.locator(".kind").first).to_be_visible(timeout=30_000)
    page.fill("#kind-count", "2")
    page.press("Enter")
    page.click("#sorting button")
    expect(page.locator(".kind header b")).to_have_text(["60 events"] * 2)
    page.click(".kind .open")
    page.shows("#position", "1 of 60")
    assert len({row % 2 for row in page.shown()}) == 1

    page.click("[type=reset]")
    page.card(3).locator(".like").click()
    page.shows("#status", "The most like #4 first")
    assert page.shown()[0] == 3 and all(row % 2 for row in page.shown())

    page.click("#unlike")
    page.lists(range(48))
    page.press("a r")
    page.shows("#tally", "1 accepted1 rejected")
    page.select_option("#order", "learn")
    page.shows("#position", "1 of 118")
    assert not any(row % 2 for row in page.shown())
    # At the end of a page, the rest are ranked again.
    page.press("a " * 48)
    page.shows("#position", "1 of 70")
    assert [row % 2 for row in page.shown()] == [0] * 11 + [1] * 37
