"""An imported case leaves the worklist only when complete, and can be reviewed like any other."""

import pytest

from tests.server.scripted_cases import confirmed
from trigpoint_server.releases.snapshot import take_snapshot


def import_points(site, case, names):
    rows = [f"{case['sop_instance_uid']},{name},{100 + 9 * n},{90 + n**2}" for n, name in enumerate(names)]
    files = {"file": ("labels.csv", "\n".join(["image,landmark,x,y", *rows]))}
    site.admin.post("/api/v1/projects/ceph/labels", files=files).raise_for_status()
    return site.case(case["id"])


def change(site, case, route):
    body = {"revision": case["revision"], "reason": "a reason"}
    return site.admin.post(f"/api/v1/cases/{case['id']}/{route}", json=body).raise_for_status().json()


@pytest.mark.sql
def test_one_imported_point_leaves_the_case_to_be_completed(site, case):
    partly = import_points(site, case, ["menton"])
    menton = next(each for each in partly["landmarks"] if each["name"] == "menton")
    assert (partly["state"], partly["flags"]) == ("open", case["flags"] - 1)
    assert (menton["x"], menton["imported"]) == (100, True)
    assert site.review(case).status_code == 409

    others = [each["name"] for each in partly["landmarks"] if each["flagged"] and not each["imported"]]
    site.review(partly, *confirmed(*others), sign=True).raise_for_status()
    points = {each["name"]: each["point"] for each in site.get("/cases/1/findings")["findings"]["landmarks"]}
    assert (points["menton"], len(points)) == ([100, 90], 19)


def test_a_wholly_imported_case_can_be_corrected_and_signed(site, case):
    whole = import_points(site, case, site.project.protocol.names)
    assert (whole["state"], site.cases(state="open")) == ("labelled", [])

    correction = {"name": "sella", "status": "moved", "x": 5, "y": 6}
    assert site.review(whole, correction, sign=True).json()["state"] == "signed"
    with site.installation.transaction() as session:
        (trained,) = take_snapshot(session, site.project.id)
    assert (trained.points["sella"], trained.points["nasion"]) == ((5, 6), (109, 91))


def test_a_wholly_imported_case_can_be_rejected_and_reopened(site, case):
    rejected = change(site, import_points(site, case, site.project.protocol.names), "rejection")
    with site.installation.transaction() as session:
        assert take_snapshot(session, site.project.id) == []
    assert change(site, rejected, "reopening")["state"] == "labelled"


def test_an_import_changes_nothing_that_was_signed(site, case):
    signed = site.sign(case)
    after = import_points(site, signed, site.project.protocol.names)
    assert after | {"revision": 0, "flags": 0, "risk": 0} == signed | {"revision": 0, "flags": 0, "risk": 0}
