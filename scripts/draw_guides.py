"""Draws the guides' pictures anew, into docs/images: ``python scripts/draw_guides.py``.

It needs what run_guides.py does, and Pillow, Playwright and Chromium.
"""

import shutil
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, sync_playwright

from run_guides import PAGES, ROOT, empty_folder, run_page, serving

WIDTH = 1100


def kinds(page: Page) -> None:
    with serving(["echosift", "review", "kinds.csv"]) as address:
        page.goto(address, wait_until="networkidle")
        page.wait_for_timeout(3000)
        page.set_viewport_size({"width": 1280, "height": 980})
        page.wait_for_timeout(2000)
        page.screenshot(path="kinds.png")


def review(page: Page) -> None:
    with serving(["echosift", "review", "found.csv"]) as address:
        page.goto(address)
        page.wait_for_selector(".card")
        page.select_option("#filters [name=verdict]", "accepted")
        page.click("#show-context")
        page.wait_for_timeout(3000)
        page.screenshot(path="review.png")


def presence(page: Page) -> None:
    page.goto(Path("calls.html").resolve().as_uri())
    page.wait_for_timeout(3000)
    page.evaluate("scrollTo(0, 0)")
    page.screenshot(path="presence.png")


SCREENSHOTS = {"deployment": kinds, "find-a-call": review, "presence": presence}


def main() -> None:
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        for guide in PAGES[1:]:
            with empty_folder():
                run_page(guide)
                if screenshot := SCREENSHOTS.get(guide.stem):
                    screenshot(browser.new_page(viewport={"width": 1280, "height": 860}))
                for path in Path().glob("*.png"):
                    if f"images/{path.stem}.webp" in guide.read_text(encoding="utf-8"):
                        picture = Image.open(path).convert("RGB")
                        picture.thumbnail((WIDTH, 2 * WIDTH), Image.Resampling.LANCZOS)
                        picture.save(ROOT / f"docs/images/{path.stem}.webp", quality=75)


if __name__ == "__main__":
    main()
