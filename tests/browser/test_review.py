"""With no model, so that every point is the test's own."""

import pytest
from playwright.sync_api import expect

from tests.browser.pages import ReviewPage, button
from tests.service import wait_for


def points(project, case):
    return {name: (each["x"], each["y"]) for name, each in project.landmarks(case).items()}


def near(x, y):
    return pytest.approx((x, y), abs=0.25)


def test_placing_by_hand_and_signing_opens_the_next_case(page, project):
    case, following = project.post_blank(), project.post_blank()
    review = project.review(page, case)
    names = [each["name"] for each in project.get(f"projects/{project.slug}")["protocol"]["landmarks"]]
    places = {name: (10 + 15 * index, 100 - 4 * index) for index, name in enumerate(names[:-1])}
    for place in places.values():
        review.click(*place)
    expect(review.sign_button).to_be_disabled()
    review.press("x")
    review.sign()
    ReviewPage(page, following)
    assert points(project, case) == {name: near(*place) for name, place in places.items()} | {
        names[-1]: (None, None)
    }

    page.go_back()
    ReviewPage(page, case).drag("sella", 50, 20)
    expect(page.get_by_text("Signed by admin")).to_be_visible()
    assert review.marker("sella") == pytest.approx(review.on_screen(*places["sella"]), abs=1)


def test_unequal_spacing_and_zoom(page, project):
    case = project.post_blank(PixelSpacing=[0.6, 0.2])
    review = project.review(page, case)
    fitted = review.image_box()
    assert fitted["width"] / fitted["height"] == pytest.approx((300 * 0.2) / (120 * 0.6), rel=1e-3)
    review.click(200, 30)

    pointer = review.on_screen(200, 30)
    page.mouse.wheel(0, -900)
    wait_for(lambda: review.image_box()["width"] > 4 * fitted["width"])
    assert review.on_screen(200, 30) == pytest.approx(pointer, abs=6)

    review.drag("sella", 190.3, 33.6)
    review.press("ArrowRight", "ArrowRight", "ArrowUp")
    review.wait_until_saved()
    assert points(project, case) == {"sella": near(192.3, 32.6)}

    review.press("f")
    review.drag("sella", 320, 60)
    review.wait_until_saved()
    assert points(project, case) == {"sella": near(299.5, 60)}


def test_tab_visits_each_landmark_and_then_leaves_the_viewer(page, project):
    review = project.review(page, project.post_blank())
    review.press("Tab", "Tab", "Shift+Tab")
    expect(review.selected.get_by_role("heading")).to_have_text("Nasion")
    review.press(*["Tab"] * 17)
    expect(review.viewer).to_be_focused()
    review.press("Tab")
    expect(review.viewer).not_to_be_focused()


@pytest.mark.parametrize(("choice", "sella"), [("Save mine", (100, 50)), ("Discard mine", (10, 20))])
def test_a_stale_save_lets_the_reviewer_choose(page, project, expected_failures, choice, sella):
    expected_failures.append("409")
    case = project.post_blank()
    review = project.review(page, case)
    theirs = [
        {"name": name, "status": "moved", "x": 10, "y": y} for name, y in [("sella", 20), ("porion", 90)]
    ]
    body = {"revision": case["revision"], "landmarks": theirs}
    project.api.put(f"/api/v1/cases/{case['id']}/review", json=body).raise_for_status()

    review.click(100, 50)
    expect(page.get_by_role("alert")).to_contain_text("This case has changed since you opened it")
    expect(page.get_by_role("alert")).to_contain_text("10.0, 20.0")
    button(page, choice).click()
    review.wait_until_saved()
    assert points(project, case) == {"sella": near(*sella), "porion": (10, 90)}
    assert review.marker("sella") == pytest.approx(review.on_screen(*sella), abs=1)


def test_a_failed_save_keeps_the_work(page, project, expected_failures):
    expected_failures.append("ERR_FAILED")
    case = project.post_blank()
    review = project.review(page, case)
    page.route("**/review", lambda route: route.abort())
    review.click(100, 50)
    expect(review.save_status).to_have_text("Not saved")

    page.get_by_role("link", name="Worklist").click()
    button(page.get_by_role("dialog"), "Stay").click()
    page.unroute("**/review")
    button(page, "Try again").click()
    review.wait_until_saved()
    assert points(project, case) == {"sella": near(100, 50)}


def test_work_outlasts_an_ended_login(page, project):
    case = project.post_blank()
    review = project.review(page, case)
    page.context.clear_cookies()
    review.click(100, 50)
    expect(page.get_by_role("dialog")).to_contain_text("Your login has ended")
    button(page, "Stay").click()

    project.review(page.context.new_page(), case)
    button(page, "Try again").click()
    review.wait_until_saved()
    assert points(project, case) == {"sella": near(100, 50)}
