"""Pages fit a tablet and a phone, whatever has been written in them."""

import numpy as np
import pytest
from playwright.sync_api import expect

from harness.pages import button, give
from harness.reports import placed

SCREENS = [{"width": 1440, "height": 800}, {"width": 768, "height": 1024}, {"width": 390, "height": 780}]

# A word that is broken in two is drawn in two boxes.
BROKEN_WORDS = r"""() => {
    const [broken, texts] = [[], document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT)];
    while (texts.nextNode())
        for (const word of texts.currentNode.data.matchAll(/\b[A-Za-z]{2,20}\b/g)) {
            const range = new Range();
            range.setStart(texts.currentNode, word.index);
            range.setEnd(texts.currentNode, word.index + word[0].length);
            const tops = [...range.getClientRects()].map((box) => box.top);
            const isAddress = texts.currentNode.parentElement.closest("code");
            if (new Set(tops).size > 1 && !isAddress) broken.push(word[0]);
        }
    return broken;
}"""


def assert_fits(page):
    boxes = page.locator("html, main, .shell > header, .side, .measurements, .measurements b")
    too_wide = "all => all.filter(e => e.scrollWidth > e.clientWidth).map(e => e.className || e.tagName)"
    where = (page.url, page.viewport_size)
    assert boxes.evaluate_all(too_wide) == [], where
    assert page.evaluate(BROKEN_WORDS) == [], where
    expect(button(page, "Log out")).to_be_in_viewport(ratio=1)


def test_the_image_and_sign_stay_in_view_under_a_long_reason(page, project, expected_failures):
    expected_failures.append("422")
    review = project.review(page, project.place(project.post_blank(), placed(300, 120), sign=True))
    give(page, "Amend…", "   ", "Start the amendment")
    expect(page.get_by_role("alert")).to_have_text("Write something here; spaces alone do not count.")
    expect(page.get_by_label("Reason")).to_have_attribute("aria-invalid", "true")
    page.get_by_label("Reason").fill("A long reason, here. " * 95)
    button(page, "Start the amendment").click()
    expect(review.sign_button).to_be_enabled()

    for screen in SCREENS:
        page.set_viewport_size(screen)
        review.press("Tab")
        assert_fits(page)
        expect(review.sign_button).to_be_in_viewport(ratio=1)
        expect(review.viewer).to_be_in_viewport(ratio=0.99)
        box = review.viewer.bounding_box()
        assert min(box["width"], box["height"]) > 350


def test_values_with_long_titles_are_in_view(page, project):
    project.slug += "-heart"
    project.api.post("/api/v1/projects", json={"slug": project.slug, "protocol": "cardiac-sa"})
    case = project.post_pixels(np.eye(120, 300, dtype=np.uint8), Modality="MR", SeriesDescription="SAX")
    review = project.review(page, project.place(case, placed(300, 120, "cardiac-sa")))
    values = review.measurements.locator("data")
    expect(values).to_have_count(3)
    for screen in SCREENS:
        page.set_viewport_size(screen)
        assert_fits(page)
        for value in values.all():
            value.scroll_into_view_if_needed()
            expect(value).to_be_in_viewport(ratio=0.95)


@pytest.mark.slow
def test_every_other_page_fits(page, project, fixed_model):
    project.post_predicted(fixed_model)
    signed = project.place(project.post_predicted(fixed_model), placed(300, 120), sign=True)
    own = ("", "/agreement", "/monitoring", "/models", "/flags", "/labels", "/pacs", "/jobs")
    paths = [f"/projects/{project.slug}{each}" for each in own] + [f"/cases/{signed['id']}/report"]
    paths += [f"/admin/{each}" for each in ("projects", "people", "tokens", "patients", "audit")]
    project.visit(page, paths[0])
    expect(button(page, "Log out")).to_be_visible()
    for path in paths:
        page.goto(path, wait_until="networkidle")
        for screen in SCREENS:
            page.set_viewport_size(screen)
            assert_fits(page)
