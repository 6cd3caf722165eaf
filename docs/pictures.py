"""Follow the tutorial in Chromium as a simulated reviewer, and retake its pictures. It takes a few minutes.

Run `python -m docs.pictures` in the checkout, after `make install`.
"""

import re
import subprocess
import sys
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from PIL import Image
from playwright.sync_api import Locator, Page, expect

from harness import needs, pages
from harness.pages import ReviewPage, button
from harness.service import Service, wait_for

IMAGES = Path(__file__).with_name("images")
SHORT_TRAINING = {
    ("localiser", "steps"): 30,
    ("localiser", "input_size"): 192,
    ("fine", "steps"): 30,
    ("refiner", "steps"): 30,
}
TRAINING_TIMEOUT_MS = 30 * 60_000
MARGIN = 8


def follow_tutorial(folder: Path) -> None:
    subprocess.run([sys.executable, "examples/draw_images.py", folder], check=True)
    program = needs.program("chromium-headless-shell", "chromium")
    with Service(folder / "home") as service, pages.chromium(program) as browser:
        service.run("project", "add", "ceph", "--protocol", "ceph19")
        service.run("import", "ceph", folder / "first", "--labels", folder / "first.csv")
        service.add_user("admin", "admin", pages.PASSWORD)
        page = browser.new_page(base_url=service.start().url, viewport={"width": 1280, "height": 870})
        page.goto("/")
        pages.log_in(page, "admin", pages.PASSWORD)

        train_first_model(page)
        upload_images(page, sorted((folder / "new").iterdir()))
        review_case(page)
        open_report(page)
        service.run("import", "ceph", folder / "more", "--labels", folder / "more.csv")
        train_second_model(page)


def train_first_model(page: Page) -> None:
    page.get_by_role("link", name="Models", exact=True).click()
    page.get_by_text("Methods and settings").click()
    for (section, setting), value in SHORT_TRAINING.items():
        page.get_by_role("group", name=section, exact=True).get_by_label(setting, exact=True).fill(str(value))
    activate(page, train(page, 1))


def upload_images(page: Page, paths: list[Path]) -> None:
    page.get_by_role("link", name="Worklist", exact=True).click()
    expect(page.get_by_role("heading", name="Worklist")).to_be_visible()
    page.locator('[type="file"]').first.set_input_files(paths)
    wait_for(lambda: len(list_open_cases(page)) == len(paths))
    page.reload()
    last_row = page.get_by_role("row").nth(len(paths))
    expect(last_row).to_be_visible()
    save_picture(page, "worklist", page.locator(".page"), last_row)


def list_open_cases(page: Page) -> list[object]:
    return list(page.request.get("/api/v1/projects/ceph/cases?state=open").json()["items"])


def review_case(page: Page) -> None:
    button(page, "Start reviewing").click()
    page.wait_for_url(re.compile(r"/cases/\d+"))
    review = ReviewPage(page, page.request.get(f"/api/v1{urlsplit(page.url).path}").json())
    review.press("ArrowUp", "Enter", "f")
    review.wait_until_saved()
    save_picture(page, "review", page.locator("body"), page.locator("body"))
    review.confirm_flags()
    review.sign()


def open_report(page: Page) -> None:
    page.get_by_role("link", name="Worklist", exact=True).click()
    page.get_by_text(re.compile(r"^Signed\s*1$")).click()
    expect(page.get_by_role("row")).to_have_count(2)
    page.get_by_role("row").nth(1).get_by_role("link").click()
    page.get_by_role("link", name="Report").click()
    report = page.get_by_role("article")
    expect(report.get_by_role("img", name="Radiograph")).to_be_visible()
    save_picture(page, "report", report, report.get_by_role("row", name="Articulare").first)


def train_second_model(page: Page) -> None:
    page.get_by_role("link", name="Models", exact=True).click()
    page.get_by_text("Start from release 1").click()
    release = train(page, 2)
    verdict = release.get_by_text("The gate says")
    expect(verdict).to_be_visible(timeout=TRAINING_TIMEOUT_MS)
    save_picture(page, "gate", release, verdict.locator(".."))
    activate(page, release, reason="To follow the tutorial")


def train(page: Page, number: int) -> Locator:
    """Start a training, and return the card of its release."""
    button(page, "Start training").click()
    release = page.get_by_role("region", name=f"Release {number}")
    expect(release).to_be_visible(timeout=TRAINING_TIMEOUT_MS)
    return release


def activate(page: Page, release: Locator, reason: str = "") -> None:
    button(release, "Activate…").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_be_visible()
    # The dialog asks for a reason only if the release has not passed the gate.
    for field in dialog.get_by_label("Your reason").all():
        field.fill(reason)
    button(dialog, "Activate").click()
    expect(release.get_by_text("active", exact=True)).to_be_visible()


def save_picture(page: Page, name: str, outer: Locator, last: Locator) -> None:
    """Save the part of `outer` that ends with `last`. A palette makes the file much smaller."""
    page.mouse.move(0, 0)
    page.evaluate("scrollTo(0, 0)")
    box, end = outer.bounding_box(), last.bounding_box()
    assert box
    assert end
    box["height"] = min(box["height"], end["y"] + end["height"] + MARGIN - box["y"])
    with Image.open(BytesIO(page.screenshot(clip=box, full_page=True))) as picture:
        small = picture.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2000)
    small.save(IMAGES / f"{name}.png", optimize=True)


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        follow_tutorial(Path(temporary))
