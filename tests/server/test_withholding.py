"""Every route is walked, so that a new one which gives points away fails here without being listed."""

import io
import re
from zipfile import ZipFile

import pytest
from fastapi.routing import iter_route_contexts

from tests.server.scripted_cases import (
    NAMES,
    PREDICTED,
    arrive,
    ask,
    confirmed,
    estimates,
    read,
    save,
    set_share,
    start,
    tracing,
)
from trigpoint_ml.evaluation.splits import Split
from trigpoint_ml.labels.formats.registry import Format
from trigpoint_server.models.cases import Result
from trigpoint_server.models.releases import ReleaseExample, Training
from trigpoint_server.models.reviews import Exposure

pytestmark = pytest.mark.sql

UIDS = dict.fromkeys(["StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID"], "1")
ANOTHERS_POINT = {"name": "sella", "status": "moved", "x": 33.4343, "y": 44.5454}
HINT = "sella lies behind the clinoid"
POINTS = ["12.1717", "20.2717", "33.4343", "44.5454"]
TELLING = [*POINTS, "0313131", "high risk", HINT, '"sella":"moved"']
BODY = {
    "text": "why",
    "reason": "why",
    "colleague_id": 1,
    "landmarks": [{"name": "nasion", "status": "not_visible"}],
}
WITHDRAWAL = ("DELETE", "/api/v1/cases/{case_id}/second-opinion")


@pytest.fixture
def site(site):
    return start(site)


def signed_and_amended(site):
    """Case 1 has a prediction, a person's point, a comment, DICOM results and a place in a training."""
    first = site.client("reviewer")
    arrive(site, **UIDS)
    save(first, 1, [ANOTHERS_POINT, *confirmed("nasion")], sign=True).raise_for_status()
    site.work()
    first.post("/api/v1/cases/1/comments", json={"text": HINT}).raise_for_status()
    first.post("/api/v1/cases/1/amendment", json={"revision": 2, "reason": HINT}).raise_for_status()
    with site.installation.transaction() as session:
        session.add(Training(project_id=1, release_id=1))
        session.flush()
        session.add(ReleaseExample(training_id=1, case_id=1, split=Split.TRAIN, points=PREDICTED))
    return first


def requests(site):
    """Those that only read come first, and then those on the case, before any that might end it."""
    contexts = iter_route_contexts(site.app.routes)
    routes = {(method, route.path) for route in contexts for method in route.methods - {"HEAD"}}
    routes -= {WITHDRAWAL, ("GET", "/api/openapi.json"), ("GET", "/api/docs")}
    results = [each.dicom for each in site.rows(Result)]
    image = dict(zip(("study", "series", "instance"), UIDS.values(), strict=True))
    uid_sets = [image] + [
        image | {"series": each.series_instance_uid, "instance": each.sop_instance_uid} for each in results
    ]
    for method, path in sorted(
        routes, key=lambda each: (each[0] != "GET", "case" not in each[1], each[::-1])
    ):
        queries = [f"?format={each}" for each in Format] if path.endswith("/export") else [""]
        urls = {
            re.sub(r"{(\w+)}", lambda found, own=uids: (own | {"slug": "ceph"}).get(found[1], "1"), path)
            + query
            for uids in uid_sets
            for query in queries
        }
        yield from ((method, url) for url in sorted(urls))


def text_of(response):
    if response.headers.get("content-type") == "application/zip":
        archive = ZipFile(io.BytesIO(response.content))
        return b"".join(map(archive.read, archive.namelist())).decode("latin-1")
    return response.content.decode("latin-1") + str(response.headers)


def leaks(site, client, only_reading=False):
    """The requests whose answers tell of case 1. A DICOM result is known by its UID."""
    results, found = [each.sop_instance_uid for each in site.rows(Result)], set()
    for method, url in requests(site):
        if method != "GET" and only_reading:
            break
        listed = [] if method == "GET" else site.cases()
        body = BODY | {"revision": listed[0]["revision"]} if listed else None
        response = client.request(method, url, json=body)
        assert response.status_code < 500, url
        text = text_of(response)
        if any(secret in text for secret in TELLING + (results if url.startswith("/dicomweb") else [])):
            found.add(url)
    return found


def test_no_route_tells_anybody_of_a_sampled_case(site):
    set_share(site, 1)
    arrive(site, **UIDS)
    other = site.client("reviewer")
    save(other, 1, [ANOTHERS_POINT]).raise_for_status()
    other.post("/api/v1/cases/1/comments", json={"text": HINT}).raise_for_status()
    other.post("/api/v1/cases/1/set-aside", json={"landmarks": [ANOTHERS_POINT]}).raise_for_status()

    assert leaks(site, site.client("viewer"), only_reading=True) == set()
    assert leaks(site, site.client("admin")) == set()


def test_no_route_tells_a_second_reader_and_the_walk_would_notice(site):
    first, knowing = signed_and_amended(site), site.client("admin")
    read(knowing, 1)
    ask(first, 1).raise_for_status()

    assert leaks(site, knowing, only_reading=True) >= {
        "/api/v1/audit",
        "/api/v1/cases/1",
        "/api/v1/cases/1/history",
        "/api/v1/projects/ceph/export?format=csv",
        "/api/v1/releases/1/examples",
        "/dicomweb/ceph/instances",
        "/dicomweb/ceph/studies/1",
        "/dicomweb/ceph/studies/1/metadata",
    }
    assert leaks(site, site.client("admin")) == set()


def test_whichever_route_gave_a_person_points_they_can_give_no_blind_read(site):
    first, told = signed_and_amended(site), {}
    client = site.client("admin")
    for method, url in requests(site):
        if method != "GET":
            break
        before, text = len(site.rows(Exposure)), text_of(client.get(url))
        has_points = any(each in text for each in [*POINTS, "ImageRegion", "SCOORD", "POLYLINE"])
        if has_points or len(site.rows(Exposure)) > before:
            told[url], client = client, site.client("admin")
    ask(first, 1).raise_for_status()

    assert {"/api/v1/cases/1", "/api/v1/cases/1/history", "/dicomweb/ceph/studies/1"} <= told.keys()
    assert "/api/v1/projects/ceph/next-case" not in told
    for url, each in told.items():
        assert save(each, 1, tracing(), sign=True).status_code == 409, url
    save(client, 1, tracing(), sign=True).raise_for_status()


@pytest.mark.parametrize("order", ["riskiest", "instructive"])
def test_the_worklist_cannot_tell_a_hard_sampled_case_from_an_easy_one(site, order):
    set_share(site, 1)
    arrive(site, [estimates(0, 0.001), estimates(len(NAMES), 0.9), estimates(3, 0.2)], count=3)
    listed = site.cases(order=order)
    assert [each["id"] for each in listed] == [1, 2, 3]
    assert len({(each["flags"], each["risk"]) for each in listed}) == 1
    assert site.cases(only="flagged") == site.cases(only="unflagged") == []
    cursors = [site.get("/projects/ceph/cases", order=order, limit=limit)["next"] for limit in (1, 2)]
    assert len({cursor.split("_")[0] for cursor in cursors}) == 1
    assert site.get("/projects/ceph/monitoring")["overall"]["whole"]["flag_rate"] is None
