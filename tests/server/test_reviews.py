from concurrent.futures import ThreadPoolExecutor

import pytest

from trigpoint_server.models.reviews import Review


def moved(name, x=10.25, y=20.5):
    return {"name": name, "status": "moved", "x": x, "y": y}


def landmark(case, name):
    return next(each for each in case["landmarks"] if each["name"] == name)


def test_a_predicted_case_flags_its_top_bins_if_asked(site, case):
    site.admin.put("/api/v1/projects/ceph/flag-policy", json={"rule": "top-bin"}).raise_for_status()
    site.work()
    case = site.case(case["id"])
    assert (case["state"], len(case["landmarks"]), case["bins"]) == ("open", 19, 5)
    for each in case["landmarks"]:
        assert (each["bin"] == 5) == (each["reason"] == "top bin")
        assert each["flagged"] == (each["bin"] == 5 or bool(each["decides"]))
        assert each["status"] == "unchecked"
        assert each["region"]["scale"] > 0


@pytest.mark.sql
def test_each_status_and_the_way_back(site, case):
    predicted = landmark(case, "nasion")
    changes = [
        moved("sella"),
        {"name": "nasion", "status": "confirmed"},
        {"name": "pns", "status": "not_visible"},
    ]
    saved = site.review(case, *changes).json()

    assert saved == site.case(case["id"])
    assert saved["revision"] == case["revision"] + 1
    assert landmark(saved, "sella") == landmark(case, "sella") | moved("sella")
    assert landmark(saved, "nasion") == predicted | {"status": "confirmed"}
    assert (landmark(saved, "pns")["x"], landmark(saved, "pns")["status"]) == (None, "not_visible")

    undone = site.review(saved, {"name": "sella", "status": "unchecked"}).json()
    assert landmark(undone, "sella") == landmark(case, "sella")
    assert landmark(undone, "nasion")["status"] == "confirmed"
    assert ["sella" in review.decisions for review in site.rows(Review)] == [True, False]


@pytest.mark.sql
def test_of_writers_at_one_revision_exactly_one_wins(site, case):
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda x: site.review(case, moved("sella", x)), range(6)))

    assert sorted(answer.status_code for answer in answers) == [200] + [409] * 5
    winner = next(x for x, answer in enumerate(answers) if answer.is_success)
    assert landmark(site.case(case["id"]), "sella")["x"] == winner


@pytest.mark.sql
def test_signing_needs_every_flag_checked_and_then_closes_the_case(site, case):
    first, *others = (each["name"] for each in case["landmarks"] if each["flagged"])
    refused = site.review(case, *map(moved, others), sign=True)
    assert (refused.status_code, refused.json()["detail"].endswith(f": {first}")) == (422, True)
    assert site.case(case["id"]) == case

    signed = site.sign(case)
    assert (signed["state"], signed["signature"]["by"]) == ("signed", "admin")
    assert sum(each["status"] == "unchecked" for each in signed["landmarks"]) == 19 - case["flags"]
    assert site.review(signed, moved("sella")).status_code == 409


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (moved("sela"), "sella"),
        (moved("sella", x=639.6), "outside"),
        (moved("sella", y=-0.6), "outside"),
        (moved("sella", y=None), "needs x and y"),
        (moved("sella", x="NaN"), "finite"),
        (moved("gonion"), "twice"),
        (moved("sella") | {"status": "confirmed"}, "away from"),
        (moved("sella") | {"status": "verified"}, "status"),
    ],
)
def test_one_bad_point_saves_nothing(site, case, bad, cause):
    response = site.review(case, moved("gonion"), bad)

    assert response.status_code == 422
    assert cause in response.json()["detail"]
    assert site.case(case["id"]) == case


def test_with_no_model_every_point_is_placed_by_hand(site):
    case, names = site.add_case(), site.project.protocol.names

    assert site.review(case, {"name": "sella", "status": "confirmed"}).status_code == 422
    assert site.review(case, *map(moved, names[1:]), sign=True).status_code == 422
    assert site.review(case, *map(moved, names), sign=True).json()["state"] == "signed"


@pytest.mark.sql
def test_the_trail_says_who_saw_and_changed_what(site, case):
    viewer = site.client("viewer")
    for _ in range(3):
        viewer.get(f"/api/v1/cases/{case['id']}")
    viewer.get(f"/api/v1/cases/{case['id']}/image")
    site.sign(site.review(case, moved("sella")).json())

    events = site.get("/audit", subject=f"cases/{case['id']}")["items"][::-1]
    events = [event for event in events if event["subject"].startswith("cases/")]
    assert [(event["actor"], event["action"]) for event in events] == [
        ("worker", "case.predicted"),
        ("admin", "case.viewed"),
        ("viewer", "case.viewed"),
        ("viewer", "image.viewed"),
        ("admin", "case.saved"),
        ("admin", "case.signed"),
    ]
    assert events[4]["details"]["landmarks"] == {"sella": "moved"}
    assert "SYNTHETIC" not in str(site.get("/audit"))


def test_a_case_that_is_only_fetched_ahead_is_not_recorded_as_viewed(site, case):
    reviewer = site.person("reviewer")
    assert reviewer.get("/api/v1/projects/ceph/next-case").json()["case"]["id"] == case["id"]
    reviewer.get(f"/api/v1/cases/{case['id']}/pixels", params={"prefetch": True}).raise_for_status()
    events = site.get("/audit", subject=f"cases/{case['id']}")["items"]
    assert {each["action"] for each in events if each["actor"] == "reviewer"} == {"case.prefetched"}


def test_polling_the_revision_is_no_view(site, case):
    saved = site.review(case, moved("sella")).json()
    polled = site.client("viewer").get(f"/api/v1/cases/{case['id']}/revision")
    assert polled.json() == {"revision": saved["revision"]}
    assert site.get("/audit", actor="viewer")["items"] == []
