"""Rejections, amendments, rulers, and the history that tells of them."""

import numpy as np
import pytest
from sqlalchemy import event

from harness.dicoms import dicom_bytes, dicom_dataset
from trigpoint_server.models.reviews import Review
from trigpoint_server.releases.snapshot import take_snapshot

RULER = {"start": {"x": 0, "y": 0}, "end": {"x": 30, "y": 40}, "millimetres": 10}


def moved(name, x=10, y=20):
    return {"name": name, "status": "moved", "x": x, "y": y}


def change(site, case, route, **body):
    method = "PUT" if route == "spacing" else "POST"
    body = {"revision": case["revision"], "reason": "a reason"} | body
    return site.admin.request(method, f"/api/v1/cases/{case['id']}/{route}", json=body)


def trained_points(site):
    with site.installation.transaction() as session:
        return [each.points["sella"] for each in take_snapshot(session, site.project.id)]


def unmeasured(site):
    return site.add_case(dicom_bytes(dicom_dataset(np.eye(90, dtype=np.uint8), PixelSpacing=None)))


@pytest.mark.sql
def test_the_last_signature_trains_until_its_amendment_is_signed(site):
    draft = site.add_case()
    assert change(site, draft, "amendment").status_code == 409
    signed = site.sign(draft, *map(moved, site.project.protocol.names))
    assert change(site, draft, "amendment").status_code == 409

    amending = change(site, signed, "amendment").json()
    assert (amending["state"], amending["signature"], trained_points(site)) == ("open", None, [(10, 20)])
    amended = site.sign(amending, moved("sella", 13, 24))
    assert (amended["state"], amended["amendment"], trained_points(site)) == (
        "signed",
        "a reason",
        [(13, 24)],
    )
    assert [(each.decisions["sella"].x, each.amendment) for each in site.rows(Review, Review.signed)] == [
        (10, None),
        (13, "a reason"),
    ]


@pytest.mark.sql
@pytest.mark.parametrize("reason", ["", " \n", "x" * 2001, "a\0b", None])
def test_a_reason_is_some_text(site, reason):
    case = site.add_case()
    assert change(site, case, "rejection", reason=reason).status_code == 422
    assert site.case(case["id"]) == case


def test_a_rejected_case_takes_no_points_until_it_is_reopened(site):
    saved = site.review(site.add_case(), moved("sella")).json()
    rejected = change(site, saved, "rejection", reason="Belongs to Test Patient").json()
    assert (rejected["state"], site.review(rejected, moved("nasion")).status_code) == ("rejected", 409)
    assert "Test Patient" not in str(site.get("/audit"))

    reopened = change(site, rejected, "reopening").json()
    assert (reopened["state"], reopened["landmarks"]) == ("open", saved["landmarks"])


@pytest.mark.sql
def test_the_history_tells_a_run_of_nudges_as_one_move(site):
    case = site.review(site.add_case(), moved("sella"), moved("nasion")).json()
    for x in (11, 12, 16):
        case = site.review(case, moved("sella", x, 28)).json()
    site.review(case, {"name": "sella", "status": "unchecked"})
    change(site, case, "set-aside", landmarks=[moved("Nasion", 1, 2)]).raise_for_status()

    told = [
        (entry["kind"], [(each["name"], each["after"]["x"], each["distance"]) for each in entry["changes"]])
        for entry in site.get(f"/cases/{case['id']}/history")["entries"]
    ]
    assert told == [
        ("save", [("sella", 10, None), ("nasion", 10, None)]),
        ("save", [("sella", 16, 5)]),  # 6 by 8 pixels of 0.5 mm
        ("save", [("sella", None, None)]),
        ("set_aside", [("nasion", 1, None)]),
    ]


@pytest.mark.sql
def test_a_ruler_gives_a_spacing_and_a_new_prediction(site):
    site.release()
    case = unmeasured(site)
    assert change(site, case, "spacing", **RULER).json()["state"] == "predicting"
    site.work()

    calibrated = site.case(case["id"])
    assert calibrated["spacing_mm"] == {"x": 0.2, "y": 0.2, "source": "measured on a ruler by admin"}
    assert "unknown spacing" not in {each["reason"] for each in calibrated["landmarks"]}
    assert change(site, case, "spacing", **RULER).status_code == 409
    assert change(site, calibrated, "spacing", **RULER | {"millimetres": 5}).json()["spacing_mm"]["x"] == 0.1


@pytest.mark.parametrize(
    "fault",
    [{"end": {"x": 3, "y": 4}}, {"end": {"x": 95, "y": 0}}, {"millimetres": 0}, {"millimetres": "NaN"}],
)
def test_a_ruler_that_cannot_be_right_is_refused(site, fault):
    case = unmeasured(site)
    assert change(site, case, "spacing", **RULER | fault).status_code == 422
    assert site.case(case["id"]) == case


def test_a_ruler_replaces_the_senders_spacing(site):
    assert change(site, site.add_case(), "spacing", **RULER).json()["spacing_mm"]["x"] == 0.2


@pytest.mark.parametrize("frame", [0, 2, -1])
def test_there_are_no_pixels_of_a_frame_that_is_not_there(site, frame):
    response = site.admin.get(f"/api/v1/cases/{site.add_case()['id']}/pixels", params={"frame": frame})
    assert (response.status_code, "has no frame" in response.text) == (422, True)


def test_the_statements_behind_a_page_and_its_history_do_not_grow_with_the_saves(site):
    def statements_after(case, names):
        for name in names:
            case = site.review(case, moved(name)).json()
        sent = []

        def count(connection, cursor, statement, *_):
            sent.extend(["reviews.decisions" in statement] if statement.startswith("SELECT") else [])

        event.listen(site.installation.engine, "before_cursor_execute", count)
        site.case(case["id"])
        assert len(site.get(f"/cases/{case['id']}/history")["entries"]) == len(names)
        event.remove(site.installation.engine, "before_cursor_execute", count)
        return len(sent), sum(sent)

    names = site.project.protocol.names
    assert statements_after(site.add_case(), names[:2]) == statements_after(site.add_case(), names)
