import errno
import json
import logging
import os
from datetime import timedelta

import pytest
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import update
from sqlalchemy.exc import IntegrityError

from trigpoint_server.api.app import create_app
from trigpoint_server.core.broker import Queue
from trigpoint_server.core.logs import JsonFormatter
from trigpoint_server.models.base import now
from trigpoint_server.models.images import SplitGroup
from trigpoint_server.models.job_registry import JobKind
from trigpoint_server.models.jobs import Job, JobState
from trigpoint_server.models.monitoring import Worker
from trigpoint_server.operations.request_counter import RequestCounter
from trigpoint_server.operations.workers import mark_alive

pytestmark = pytest.mark.sql

NAME, UID = "Quillfeather", "1.2.826.0.1.3680043.8.498.4711"


def scrape(client):
    text = client.get("/api/metrics").raise_for_status().text
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    return {
        (
            each.name.removeprefix("trigpoint_"),
            *(value for _, value in sorted(each.labels.items())),
        ): each.value
        for each in samples
    }


@pytest.fixture
def logged(caplog):
    caplog.set_level(logging.INFO)
    caplog.handler.setFormatter(JsonFormatter())
    return lambda: [json.loads(line) for line in caplog.text.splitlines()]


def test_the_requests_of_all_web_processes_add_up_also_after_they_stop(site):
    for requests in (2, 3):
        with TestClient(create_app(site.installation)) as web:
            for _ in range(requests):
                web.get("/api/health")
            web.get(f"/api/v1/{NAME}")

    metrics = scrape(site.client("monitor", []))
    assert metrics["request_seconds_count", "health", "200"] == 5
    assert metrics["request_seconds_count", "other", "404"] == 2


def test_buckets_are_cumulative_and_counts_outlast_a_transient_error(site, monkeypatch):
    tally = RequestCounter()
    for seconds in (0.01, 0.12, 60):
        tally.count("route", 200, seconds)
    with monkeypatch.context() as outage, pytest.raises(TypeError):  # noqa: PT012
        outage.setattr(site.installation, "transaction", None)
        tally.save(site.installation)
    tally.save(site.installation)

    metrics = scrape(site.admin)
    buckets = [
        metrics["request_seconds_bucket", le, "route", "200"]
        for le in ("0.01", "0.1", "0.15", "10.0", "+Inf")
    ]
    assert buckets == [1, 1, 2, 2, 3]
    assert metrics["request_seconds_sum", "route", "200"] == pytest.approx(60.13)


def test_cases_jobs_and_workers_are_counted(site):
    site.add_case()
    moment, job = now(), {"project_id": site.project.id, "kind": JobKind.PREDICT}
    with site.installation.transaction() as session:
        session.add(Job(**job, created_at=moment - timedelta(hours=1)))
        for seconds in (1, 2, 30):
            ended = moment + timedelta(seconds=seconds)
            session.add(Job(**job, state=JobState.SUCCEEDED, started_at=moment, finished_at=ended))
    mark_alive(site.installation, Queue.PREDICT)

    metrics = scrape(site.admin)
    assert (metrics["cases", "open"], metrics["cases", "signed"]) == (1, 0)
    assert (metrics["jobs", "predict", "queued"], metrics["jobs", "predict", "succeeded"]) == (1, 3)
    assert 3600 <= metrics["job_wait_seconds", "predict"] < 7200
    assert metrics["job_run_seconds", "predict"] == 2
    assert (metrics["workers", "predict"], metrics["workers", "train"]) == (1, 0)

    with site.installation.transaction() as session:
        session.execute(update(Worker).values(seen_at=now() - timedelta(minutes=1)))
    assert scrape(site.admin)["workers", "predict"] == 0


@pytest.mark.parametrize(("given", "is_kept"), [("0123456789abcdef" * 2, True), (NAME, False), (UID, False)])
def test_a_request_is_logged_by_its_route_and_its_id(site, logged, given, is_kept):
    address = f"/dicomweb/ceph/studies/{UID}/series?PatientName={NAME}"
    answered = site.admin.get(address, headers={"X-Request-ID": given}).headers["X-Request-ID"]

    (line,) = (each for each in logged() if each["message"] == "request")
    assert (line["request_id"], answered == given) == (answered, is_kept)
    assert line["route"].startswith("search")
    assert NAME not in str(logged())
    assert UID not in str(logged())


def test_a_failure_still_has_its_id_and_its_headers(site, monkeypatch):
    monkeypatch.setattr(site.installation, "transaction", None)
    response = TestClient(site.app, raise_server_exceptions=False).get(
        "/api/v1/me", headers=site.admin.headers
    )
    assert response.status_code == 500
    assert {"x-request-id", "content-security-policy"} <= set(response.headers)


def test_an_error_is_logged_by_its_type_and_place_and_never_by_its_words(site, logged):
    with pytest.raises(IntegrityError) as clash, site.installation.transaction() as session:
        session.add_all(SplitGroup(project_id=site.project.id, key=NAME) for _ in range(2))
    log = logging.getLogger("trigpoint_server.any")
    log.error("It failed.", exc_info=clash.value)
    log.error("It failed.", exc_info=OSError(errno.ENOSPC, "no room", f"{NAME}.dcm"))
    logging.getLogger("library").warning("Try %d of %s failed", 3, NAME)
    logging.getLogger("library").warning(f"Lost {UID}\nof {NAME}")

    database, disk, *others = logged()[-4:]
    assert database["errors"][0]["type"] == "sqlalchemy.exc.IntegrityError"
    assert database["errors"][1]["code"] in ("SQLITE_CONSTRAINT_UNIQUE", "23505")
    assert any("trigpoint_server.installation" in frame for frame in database["errors"][0]["at"])
    assert disk["errors"][0]["code"] == os.strerror(errno.ENOSPC)
    assert [each["message"] for each in others] == ["Try 3 of [withheld] failed", "Lost [withheld]"]
    assert NAME not in str(logged())
