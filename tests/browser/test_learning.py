import numpy as np
from playwright.sync_api import expect

from harness.pages import ReviewPage, axe_faults, button, choose, tick
from harness.service import wait_for
from tests.server.scripted_cases import NAMES, PREDICTED

SMALLEST = {
    "localiser": {"members": "1", "steps": "4", "input_size": "64", "width": "4", "pretrained": "false"},
    "fine": {"members": "0"},
    "refiner": {"name": "none"},
}


def _fill(training, settings):
    for section, values in settings.items():
        for key, value in values.items():
            group = training.get_by_role("group", name=section)
            if value.isdigit():
                group.get_by_label(key, exact=True).fill(value)
            else:
                choose(group, key, value)


def _activate(page, release, reason=None):
    button(release, "Activate…").click()
    dialog = page.get_by_role("dialog")
    if reason:
        button(dialog, "Activate").click()
        expect(dialog.locator("textarea:invalid")).to_be_visible()
        dialog.get_by_label("Your reason").fill(reason)
    button(dialog, "Activate").click()
    expect(release.locator(".badge")).to_have_text("active")


def test_from_no_labels_to_a_first_release_a_second_and_back(page, project, tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (31, 80, 80), np.uint8)
    for number, pixels in enumerate(noise):
        project.post_pixels(pixels, PatientID=f"patient {number}", PixelSpacing=[0.5, 0.5])
    project.visit(page, f"/projects/{project.slug}")
    handful = page.get_by_role("region", name="First handful")
    button(handful, "Choose a varied handful").click()
    expect(handful).to_contain_text("A varied handful now heads")

    # One case by pointer and keys, and the rest as a program would.
    first, *others, left = project.get(f"projects/{project.slug}/cases?order=instructive")["items"]
    top = page.get_by_role("row").nth(1).get_by_role("link")
    expect(top).to_have_attribute("href", f"/cases/{first['id']}")
    top.click()
    review = ReviewPage(page, project.get(f"cases/{first['id']}"))
    for index in range(len(NAMES)):
        review.click(10 + 14 * (index % 5), 10 + 18 * (index // 5))
    review.wait_until_saved()
    for case in others:
        project.place(case, PREDICTED, sign=True)
    review.sign()
    page.goto(f"/projects/{project.slug}")
    page.get_by_role("link", name="Train the first model").click()

    training = page.get_by_role("region", name="Training")
    expect(training).to_contain_text("That takes 10 more patients")
    training.get_by_text("Methods and settings").click()
    offered = project.get("training-choices")["settings_schema"]["$defs"]["LocaliserSettings"]["properties"]
    training.get_by_role("group", name="localiser").get_by_role("button", name="name").click()
    expect(page.get_by_role("option")).to_have_text(offered["name"]["enum"])
    page.keyboard.press("Escape")
    _fill(training, SMALLEST)
    assert axe_faults(page) == []
    button(training, "Start training").click()
    one, two, three = (page.get_by_role("region", name=f"Release {number}") for number in (1, 2, 3))
    expect(one).to_contain_text("Calibrated on10 images")
    _activate(page, one)

    tick(training, "Start from release 1")
    button(training, "Start training").click()
    expect(two).to_contain_text("The gate says: too little data. It has 1 held-out patient, and needs 10.")
    _activate(page, two, reason="<b>A trial</b>")
    wait_for(lambda: project.get(f"cases/{left['id']}")["release"] == 2)

    button(two, "Roll back to release 1").click()
    expect(one.locator(".badge")).to_have_text("active")
    wait_for(lambda: project.get(f"cases/{left['id']}")["release"] == 1)

    two.get_by_text("Where it came from").click()
    expect(two).to_contain_text("From release 1")
    expect(two).to_contain_text("the gate said “too little data”. Reason: <b>A trial</b>")
    expect(two.get_by_role("img", name="the loss went from")).to_be_visible()
    two.get_by_text("Its cases").click()
    expect(two.get_by_role("link", name="Case")).to_have_count(29)

    with page.expect_download() as download:
        two.get_by_role("link", name="Download").click()
    download.value.save_as(tmp_path / "release.zip")
    page.get_by_label("A downloaded release").set_input_files(tmp_path / "release.zip")
    expect(three.locator(".badge")).to_have_text("candidate")

    button(training, "Set a rule…").click()
    page.get_by_label("After so many newly signed cases").fill("50")
    button(page.get_by_role("dialog"), "Save").click()
    expect(training).to_contain_text("after 50 newly signed cases (0 so far)")
    assert axe_faults(page) == []
