"""Leases, skips and referrals: which case is assigned to whom."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import update

from trigpoint_server.models.base import now
from trigpoint_server.models.cases import Case
from trigpoint_server.models.reviews import Note

pytestmark = pytest.mark.sql


def next_case_id(client, method="POST", **query):
    case = (
        client.request(method, "/api/v1/projects/ceph/next-case", params=query)
        .raise_for_status()
        .json()["case"]
    )
    return case and case["id"]


def lease(client, **query):
    return client.put("/api/v1/cases/1/lease", params=query).raise_for_status().json()


def set_back(site, column, **time):
    with site.installation.transaction() as session:
        session.execute(update(column.class_).values({column: now() - timedelta(**time)}))


def test_reviewers_who_ask_at_once_get_a_case_each(site):
    for _ in range(4):
        site.add_case()
    with ThreadPoolExecutor(6) as pool:
        ids = list(pool.map(next_case_id, [site.client("reviewer") for _ in range(6)]))
    assert sorted(ids, key=str) == [1, 2, 3, 4, None, None]


def test_a_lease_ends_by_itself_by_its_holder_or_by_a_takeover(site):
    site.add_case()
    first, second = site.person("first"), site.person("second")
    assert lease(first) == {"is_yours": True, "leased_to": "first"}
    second.delete("/api/v1/cases/1/lease").raise_for_status()
    assert (lease(second), next_case_id(second)) == ({"is_yours": False, "leased_to": "first"}, None)

    set_back(site, Case.leased_until, seconds=1)
    assert site.case(1)["leased_to"] is None
    assert next_case_id(second) == 1
    assert lease(first, take_over=True)["is_yours"]
    assert site.get("/audit", action="case.taken_over")["items"][0]["actor"] == "first"
    first.delete("/api/v1/cases/1/lease").raise_for_status()
    assert next_case_id(second) == 1


def test_reading_takes_no_lease_and_saving_needs_none(site):
    case, reviewer = site.add_case(), site.person("reviewer")
    for path in ("", "/pixels", "/history"):
        reviewer.get(f"/api/v1/cases/1{path}").raise_for_status()
    assert (next_case_id(reviewer, "GET"), next_case_id(reviewer, "GET", after=1)) == (1, None)
    assert site.case(1) == case

    lease(reviewer)
    assert site.case(1)["touched"] is False
    hidden = [{"name": name, "status": "not_visible"} for name in site.project.protocol.names]
    assert site.review(case, *hidden, sign=True).json()["leased_to"] is None
    assert lease(reviewer) == {"is_yours": False, "leased_to": None}


def test_a_skipped_case_goes_to_others_and_comes_back_the_next_day(site):
    site.add_case()
    first, second = site.person("first"), site.person("second")
    assert next_case_id(first) == 1
    first.post("/api/v1/cases/1/skip").raise_for_status()
    assert (next_case_id(first), next_case_id(second, "GET")) == (None, 1)
    set_back(site, Note.created_at, hours=13)
    assert next_case_id(first) == 1


def test_a_referral_goes_first_to_that_colleague_for_as_long_as_they_can_review(site):
    site.add_case(), site.add_case()
    first, second, viewer = site.person("first"), site.person("second"), site.person("third", "viewer")
    refer = "/api/v1/cases/2/referral"
    assert first.post(refer, json={"colleague_id": viewer.id}).status_code == 422
    second.post("/api/v1/cases/2/skip").raise_for_status()
    first.post(refer, json={"colleague_id": second.id}).raise_for_status()

    assert (next_case_id(second, "GET"), next_case_id(first, "GET", after=1)) == (2, None)
    theirs = second.get("/api/v1/projects/ceph/cases?only=referred_to_me").json()["items"]
    assert [(each["id"], each["referred_to"]) for each in theirs] == [(2, "second")]
    site.admin.patch(f"/api/v1/accounts/{second.id}", json={"projects": []}).raise_for_status()
    assert next_case_id(first, after=1) == 2
