"""Who is told that a result has not arrived, and that one destination never holds up another."""

from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from harness.service import wait_for
from tests.peers import web_peer
from tests.server.test_deliveries import add, add_pacs, deliver, resend
from tests.server.test_jobs import LONG_AGO, age
from trigpoint_server.models.base import now
from trigpoint_server.models.jobs import Job, JobState
from trigpoint_worker.consumer import DeliveryThreads
from trigpoint_worker.runner import run_job


@pytest.fixture
def peer():
    with web_peer() as peer:
        yield peer


def problems(site):
    found = site.get("/delivery-problems")["items"]
    return [(each["project"], each["destination"], each["waiting"], each["failed"]) for each in found]


@pytest.mark.sql
def test_the_case_and_every_admin_are_told_until_the_result_has_arrived(site, peer):
    add_pacs(site, peer)
    viewer = site.client("viewer")

    def on_the_case():
        found = viewer.get("/api/v1/cases/1/deliveries").raise_for_status().json()["items"]
        return [(each["state"], each["error"]) for each in found]

    site.sign_by_hand(site.add_case())
    assert (on_the_case(), problems(site)) == ([("queued", None)], [])
    peer.status = 503
    site.work()
    assert on_the_case() == [("queued", "it answered with status 503")]
    assert problems(site) == [("ceph", "Archive", 1, 0)]

    age(site, created_at=now() - timedelta(days=4), due_at=LONG_AGO)
    site.work()
    assert (on_the_case()[0][0], problems(site)) == ("failed", [("ceph", "Archive", 0, 1)])

    peer.status = 200
    (given_up,) = site.get("/projects/ceph/deliveries", state="failed")["items"]
    site.admin.post("/api/v1/destinations/1/resending").raise_for_status()
    resend(site, given_up).raise_for_status()
    site.work()
    assert (on_the_case(), problems(site), len(peer.requests)) == ([("succeeded", None)], [], 3)
    assert site.get("/projects/ceph/deliveries", state="failed")["items"] == []


def test_a_delivery_that_no_worker_takes_is_a_problem_until_an_admin_stops_it(site, peer):
    add_pacs(site, peer)
    site.sign_by_hand(site.add_case())
    age(site, created_at=now() - timedelta(minutes=6))
    assert problems(site) == [("ceph", "Archive", 1, 0)]
    site.admin.post(f"/api/v1/jobs/{site.rows(Job)[-1].id}/cancellation").raise_for_status()
    assert problems(site) == []


def test_a_webhook_that_hangs_holds_up_no_pacs(site, peer):
    with web_peer() as hanging:
        add(site, {"kind": "webhook", "url": hanging.url})
        add_pacs(site, peer)
        for case in [site.add_case(), site.add_case()]:
            site.sign_by_hand(case)
        hanging.may_answer.clear()
        threads = DeliveryThreads(site.installation, lambda job_id: run_job(site.installation, job_id))
        for job in site.rows(Job, Job.state == JobState.QUEUED) * 2:
            threads.submit(job.id)

        def states(destination_id):
            return [(job.state, job.error) for job in site.rows(Job, Job.destination_id == destination_id)]

        wait_for(lambda: hanging.requests and states(2) == [("succeeded", None)] * 2)
        assert states(1) == [("running", None), ("queued", None)]
        hanging.may_answer.set()
        wait_for(lambda: states(1) == [("succeeded", None)] * 2)
        assert (len(hanging.requests), len(peer.requests)) == (2, 2)


@pytest.mark.parametrize(
    ("header", "minutes"), [("3600", 60), (timedelta(hours=2), 120), ("9999999", 24 * 60), ("soon", 0)]
)
def test_retry_after_is_honoured(site, peer, header, minutes):
    add(site, {"kind": "webhook", "url": peer.url})
    asked = header if isinstance(header, str) else format_datetime(datetime.now(UTC) + header, usegmt=True)
    peer.status, peer.headers = 429, {"Retry-After": asked}
    pause = datetime.fromisoformat(deliver(site)["due_at"]) - now()
    assert pause / timedelta(minutes=1) == pytest.approx(minutes, abs=10)


def test_a_webhook_that_answers_410_gets_nothing_more_until_it_is_switched_on(site, peer):
    add(site, {"kind": "webhook", "url": peer.url})
    peer.status = 410
    assert [deliver(site)["state"] for _ in range(2)] == ["failed", "failed"]
    assert site.get("/projects/ceph/destinations")["items"][0]["switched_off"]
    assert (len(peer.requests), problems(site)) == (1, [("ceph", "Archive", 0, 2)])

    peer.status = 204
    site.admin.post("/api/v1/destinations/1/resending").raise_for_status()
    site.work()
    assert (len(peer.requests), problems(site)) == (3, [])
