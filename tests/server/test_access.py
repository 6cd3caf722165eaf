import re

import pytest
from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient

from tests.server import pacs_routes
from trigpoint_server.accounts.actor import Role

OPEN = {"GET /api/health", "GET /api/openapi.json", "POST /api/v1/login"}

READERS = {"viewer", "reviewer", "admin"}
REVIEWERS = {"reviewer", "admin"}
POSTERS = {"sender", "reviewer", "admin"}
WHO_MAY = {
    "GET /api/v1/me": READERS,
    "POST /api/v1/logout": READERS,
    "GET /api/v1/audit": {"admin"},
    "GET /api/metrics": {"monitor", "admin"},
    "GET /api/v1/audit/export": {"admin"},
    "POST /api/v1/patient-searches": {"admin"},
    "POST /api/v1/projects/{slug}/erasure-previews": {"admin"},
    "POST /api/v1/projects/{slug}/erasures": {"admin"},
    "GET /api/v1/accounts": {"admin"},
    "PATCH /api/v1/accounts/{account_id}": {"admin"},
    "POST /api/v1/users": {"admin"},
    "POST /api/v1/tokens": {"admin"},
    "GET /api/v1/protocols": {"admin"},
    "POST /api/v1/projects": {"admin"},
    "GET /api/v1/projects": READERS,
    "GET /api/v1/projects/{slug}/reviewers": REVIEWERS,
    "GET /api/v1/projects/{slug}/next-case": REVIEWERS,
    "POST /api/v1/projects/{slug}/next-case": REVIEWERS,
    "GET /api/v1/projects/{slug}": READERS,
    "GET /api/v1/projects/{slug}/cases": READERS,
    "GET /api/v1/projects/{slug}/flag-policy": READERS,
    "PUT /api/v1/projects/{slug}/flag-policy": {"admin"},
    "GET /api/v1/projects/{slug}/flag-cost": {"admin"},
    "GET /api/v1/projects/{slug}/export": {"admin"},
    "POST /api/v1/projects/{slug}/labels": {"admin"},
    "GET /api/v1/projects/{slug}/jobs": READERS,
    "GET /api/v1/projects/{slug}/releases": READERS,
    "POST /api/v1/projects/{slug}/images": POSTERS,
    "POST /api/v1/projects/{slug}/trainings": {"admin"},
    "GET /api/v1/cases/{case_id}": READERS,
    "GET /api/v1/cases/{case_id}/image": READERS,
    "GET /api/v1/cases/{case_id}/pixels": READERS,
    "GET /api/v1/cases/{case_id}/history": READERS,
    "PUT /api/v1/cases/{case_id}/review": REVIEWERS,
    "PUT /api/v1/cases/{case_id}/spacing": REVIEWERS,
    "PUT /api/v1/cases/{case_id}/lease": REVIEWERS,
    "DELETE /api/v1/cases/{case_id}/lease": REVIEWERS,
    "POST /api/v1/cases/{case_id}/comments": REVIEWERS,
    "POST /api/v1/cases/{case_id}/skip": REVIEWERS,
    "POST /api/v1/cases/{case_id}/referral": REVIEWERS,
    "POST /api/v1/cases/{case_id}/rejection": REVIEWERS,
    "POST /api/v1/cases/{case_id}/reopening": REVIEWERS,
    "POST /api/v1/cases/{case_id}/amendment": REVIEWERS,
    "POST /api/v1/cases/{case_id}/set-aside": REVIEWERS,
    "POST /api/v1/jobs/{job_id}/retry": {"admin"},
    "POST /api/v1/jobs/{job_id}/cancellation": {"admin"},
    "GET /api/v1/jobs/{job_id}": READERS,
    "GET /api/v1/releases/{release_id}": READERS,
    "GET /api/v1/releases/{release_id}/examples": {"admin"},
    "POST /api/v1/releases/{release_id}/activation": {"admin"},
    "POST /api/v1/releases/{release_id}/comparisons": {"admin"},
    "POST /dicomweb/{slug}/studies": POSTERS,
    "POST /dicomweb/{slug}/studies/{study}": POSTERS,
    "GET /api/v1/projects/{slug}/left-out": READERS,
} | pacs_routes.who_may(READERS)
# So that an outsider is refused for being one, and not for a bad body.
FITS_OTHER_ROUTES = {
    "revision": 0,
    "landmarks": [{"name": "sella", "status": "not_visible"}],
    "text": "why",
    "reason": "why",
    "colleague_id": 1,
    "start": {"x": 0, "y": 0},
    "end": {"x": 30, "y": 0},
    "millimetres": 10,
}


def routes(app):
    contexts = iter_route_contexts(app.routes)
    return {f"{method} {route.path}" for route in contexts for method in route.methods - {"HEAD"}}


def call(client, route):
    """The first row of each table has the id 1."""
    method, path = route.replace("{slug}", "ceph").split()
    body = {} if path.endswith(("trainings", "flag-policy")) else FITS_OTHER_ROUTES
    return client.request(method, re.sub(r"{\w+}", "1", path), json=body).status_code


def test_no_route_is_open_by_accident(site):
    for headers in ({}, {"Authorization": "Bearer guess"}, {"Cookie": "trigpoint_login=guess"}):
        stranger = TestClient(site.app, headers=headers)
        assert {route for route in routes(site.app) if call(stranger, route) != 401} == OPEN


@pytest.mark.parametrize("role", list(Role))
def test_each_role_reaches_its_routes_in_its_projects_alone(site, tiny_model, role, request):
    assert routes(site.app) - OPEN == set(WHO_MAY)
    site.release(tiny_model)
    pacs_routes.fill(site, request)
    site.add_project("other")
    member, outsider = site.client(role), site.client(role, ["other"])

    for route, allowed in WHO_MAY.items():
        status = call(member, route)
        assert status == 403 if role not in allowed else status not in (401, 403, 404), route
        if "{" in route and role != "admin":
            assert call(outsider, route) in (403, 404), route


def test_the_list_of_projects_is_ones_own(site):
    site.add_project("other")
    listed = site.client("viewer", ["other"]).get("/api/v1/projects").json()["items"]
    assert [project["slug"] for project in listed] == ["other"]
