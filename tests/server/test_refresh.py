"""After an activation, open cases stay reviewable, and new images are predicted first."""

import pytest

from trigpoint_server.models.cases import Prediction
from trigpoint_server.models.job_registry import JobKind
from trigpoint_server.models.jobs import Job
from trigpoint_worker.handlers import predict
from trigpoint_worker.runner import run_job

pytestmark = pytest.mark.sql


@pytest.fixture
def cases(site, new_heads):
    site.release()
    return [site.add_case(path.read_bytes()) for path in new_heads.paths[:4]]


def test_an_activation_is_one_job_and_leaves_the_worklist_as_it_is(site, cases):
    worklist = site.cases(state="open")
    site.release()
    assert site.cases(state="open") == worklist
    assert [job.kind for job in site.rows(Job, Job.state == "queued")] == [JobKind.REFRESH]

    site.review(cases[0]).raise_for_status()
    site.work()
    assert [site.case(each["id"])["release"] for each in cases] == [1, 2, 2, 2]
    assert site.review(cases[1]).status_code == 409


def test_an_image_that_comes_meanwhile_is_predicted_next(site, cases, new_heads, monkeypatch):
    second, arrivals = site.release(), [new_heads.paths[4].read_bytes()]
    load_release = predict.load_release

    def receive_an_image(*arguments):
        if arrivals:
            site.stow(arrivals.pop())
        return load_release(*arguments)

    monkeypatch.setattr(predict, "load_release", receive_an_image)
    # The broker's order: that in which the jobs were last sent.
    while queued := site.rows(Job, Job.state == "queued"):
        run_job(site.installation, min(queued, key=lambda job: job.sent_at).id)

    assert [each.case_id for each in site.rows(Prediction, Prediction.release_id == second)] == [
        1,
        5,
        2,
        3,
        4,
    ]
    assert {job.state for job in site.rows(Job)} == {"succeeded"}


def test_stopping_the_job_leaves_no_case_waiting_for_it(site):
    case = site.add_case()
    site.release()
    assert site.case(case["id"])["state"] == "predicting"
    site.admin.post("/api/v1/jobs/1/cancellation").raise_for_status()
    assert site.case(case["id"])["state"] == "failed"

    site.admin.post("/api/v1/jobs/1/retry").raise_for_status()
    site.work()
    assert site.case(case["id"])["state"] == "open"
