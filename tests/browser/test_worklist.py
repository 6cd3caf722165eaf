import re

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from tests.browser.pages import ReviewPage, button, log_in


def test_a_wrong_password_is_refused(page):
    page.goto("/")
    log_in(page, "admin", "not the password")
    expect(page.get_by_role("alert")).to_have_text("The name or the password is wrong.")
    expect(page).to_have_url(re.compile("/login"))


def test_after_logging_out_the_back_button_shows_no_patients(page, project):
    project.post_blank()
    project.visit(page, f"/projects/{project.slug}")
    expect(page.get_by_role("link", name="Test, Patient")).to_be_visible()
    button(page, "Log out").click()
    expect(button(page, "Log in")).to_be_visible()
    page.go_back()
    expect(page).to_have_url(re.compile(r"/login\?next="))
    expect(page.get_by_text("Test, Patient")).to_have_count(0)


def test_markup_in_a_name_stays_text(page, project):
    name = "<b>bold</b> &amp; <script>alert(1)</script>"
    project.post_blank(PatientName=name)
    project.visit(page, f"/projects/{project.slug}")
    page.get_by_role("link", name=name).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(name)


def test_one_bad_file_does_not_stop_an_upload(page, project, tmp_path, expected_failures):
    expected_failures.append("422")
    bad, good = tmp_path / "notes.png", tmp_path / "head.png"
    bad.write_text("no image")
    Image.fromarray(255 * np.eye(80, 60, dtype=np.uint8)).save(good)
    project.visit(page, f"/projects/{project.slug}", role="reviewer")

    page.get_by_label("Spacing in mm").fill("0.25")
    with page.expect_file_chooser() as chooser:
        button(page, "Upload images…").click()
    chooser.value.set_files([bad, good])

    results = page.get_by_role("region", name="Uploads").get_by_role("listitem")
    expect(results).to_have_text([re.compile(r"^Not storednotes\.png\w+"), "Storedhead.png"])
    page.get_by_role("table").get_by_role("link", name="head.png").click()
    expect(page.get_by_text("Spacing 0.25 × 0.25 mm (given with the upload)")).to_be_visible()  # noqa: RUF001


def test_a_viewer_can_change_nothing(page, project):
    case = project.post_blank()
    project.visit(page, f"/projects/{project.slug}", role="viewer")
    expect(page.get_by_role("link", name="Test, Patient")).to_be_visible()
    expect(button(page, "Upload images…")).to_have_count(0)
    expect(page.get_by_role("link", name="Models")).to_have_count(0)

    page.get_by_role("link", name="Test, Patient").click()
    review = ReviewPage(page, case)
    review.click(100, 50)
    review.press("x")
    expect(page.get_by_text("Read-only")).to_be_visible()
    expect(page.get_by_role("button", name="Not placed")).to_have_count(19)
    expect(review.sign_button).to_have_count(0)
