import errno
import os
import sqlite3
from contextlib import closing
from datetime import timedelta
from inspect import signature

import pytest
from sqlalchemy import update

from trigpoint_ml.progress import Progress
from trigpoint_server.core.broker import Broker
from trigpoint_server.jobs import leases
from trigpoint_server.models.base import now
from trigpoint_server.models.cases import Prediction
from trigpoint_server.models.job_registry import JobKind
from trigpoint_server.models.jobs import Job
from trigpoint_server.operations.sweep import sweep
from trigpoint_worker.handlers.predict import predict_case
from trigpoint_worker.runner import load_handler, run_job

pytestmark = pytest.mark.sql

LONG_AGO = now() - timedelta(minutes=1)


@pytest.fixture
def job(site, new_heads):
    site.release()
    site.stow(new_heads.paths[0].read_bytes())
    (job,) = site.rows(Job)
    return job


def messages(site):
    """Takes what waits on each queue of the real broker: the arguments of each task."""
    with site.installation.broker.celery.connection_for_read() as connection:
        queues = {name: connection.SimpleQueue(name, no_ack=True) for name in ("predict", "train")}
        return {
            name: [own.get(timeout=5).payload[0] for _ in range(own.qsize())] for name, own in queues.items()
        }


def age(site, **times):
    with site.installation.transaction() as session:
        session.execute(update(Job).values(times))


def claim(site, job):
    with site.installation.transaction() as session:
        return leases.claim(session, job.id)


def test_a_message_holds_an_id_and_each_kind_has_its_queue(site, job):
    training = site.admin.post("/api/v1/projects/ceph/trainings")

    assert training.status_code == 202
    assert messages(site) == {"predict": [[job.id]], "train": [[training.json()["id"]]]}


def test_a_doubled_message_does_no_harm(site, job):
    assert site.case(job.case_id)["state"] == "predicting"
    for _ in range(2):
        run_job(site.installation, job.id)

    shown = site.get(f"/jobs/{job.id}")
    assert (shown["state"], shown["progress"], shown["attempts"], shown["error"]) == ("succeeded", 1, 1, None)
    assert len(site.rows(Prediction)) == 1


def test_a_lost_message_is_sent_again_and_delivered_ones_are_pruned(site, job):
    messages(site)
    sweep(site.installation)
    with closing(sqlite3.connect(site.installation.settings.home / "broker.db")) as broker:
        assert broker.execute("SELECT count(*) FROM kombu_message").fetchone() == (0,)

    age(site, sent_at=LONG_AGO)
    for _ in range(2):
        sweep(site.installation)
    assert messages(site)["predict"] == [[job.id]]


def test_an_image_is_acknowledged_while_the_broker_is_down(site, new_heads, tmp_path):
    site.release()
    site.installation.broker = Broker(f"redis+socket://{tmp_path}/no.sock", tmp_path)

    assert site.stow(new_heads.paths[0].read_bytes()).status_code == 200
    assert [job.state for job in site.rows(Job)] == ["queued"]


def test_a_worker_that_lost_its_lease_stores_nothing(site, job):
    stale = claim(site, job)
    sweep(site.installation)
    assert claim(site, job) is None

    age(site, lease_until=LONG_AGO)
    sweep(site.installation)
    fresh = claim(site, job)
    with pytest.raises(leases.LeaseLostError):
        predict_case(site.installation, stale, Progress())
    assert site.rows(Prediction) == []

    predict_case(site.installation, fresh, Progress())
    assert site.case(job.case_id)["state"] == "open"


def test_a_lost_lease_is_not_mistaken_for_the_work_of_an_unfinished_erasure(site, job):
    lease = claim(site, job)
    site.admin.post(f"/api/v1/jobs/{job.id}/cancellation").raise_for_status()
    with site.installation.transaction() as session:
        session.add(Job(project_id=site.project.id, kind=JobKind.ERASE, attempts=1))

    with pytest.raises(leases.LeaseLostError), site.installation.transaction() as session:
        leases.extend(session, lease)


@pytest.mark.parametrize("kind", JobKind)
def test_every_kind_names_a_handler(kind):
    assert list(signature(load_handler(kind)).parameters)[:3] == ["installation", "lease", "progress"]


def test_a_job_that_keeps_killing_workers_fails(site, job):
    for _ in range(3):
        assert claim(site, job)
        age(site, lease_until=LONG_AGO)
        sweep(site.installation)

    assert site.get(f"/jobs/{job.id}")["state"] == "failed"
    assert [each.crashes for each in site.rows(Job)] == [3]
    assert "3 times" in site.case(job.case_id)["error"]


def test_a_failed_case_fails_alone_and_can_be_traced_by_hand(site, job, new_heads):
    lost = new_heads.paths[0].read_bytes()
    next(path for path in site.stored_files() if path.read_bytes() == lost).write_bytes(b"damaged")

    assert site.add_case(new_heads.paths[1].read_bytes())["state"] == "open"
    case = site.case(job.case_id)
    assert case["state"] == "failed"
    assert case["error"] == site.get(f"/jobs/{job.id}")["error"]
    assert case["error"].startswith("the image's file is damaged in the store")
    assert site.review(case, {"name": "sella", "status": "moved", "x": 1, "y": 1}).json()["state"] == "open"


def test_with_no_worker_the_copies_of_a_message_do_not_pile_up(site, job, monkeypatch):
    monkeypatch.setattr("trigpoint_server.operations.sweep._HEAD_OF_QUEUE", 2)
    for _ in range(10):
        age(site, sent_at=LONG_AGO)
        sweep(site.installation)

    assert messages(site)["predict"] == [[job.id]] * 4


def test_a_job_is_postponed_by_a_full_disk_however_often_it_meets_it(site, job, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(site.installation.store, "local_path", full)
        for _ in range(5):
            age(site, due_at=LONG_AGO, created_at=now() - timedelta(days=30))
            site.work()
    (waiting,) = site.rows(Job)
    assert (waiting.state, waiting.attempts, waiting.error) == ("queued", 5, "the disk is full")

    age(site, due_at=LONG_AGO)
    site.work()
    assert (site.case(job.case_id)["state"], site.get(f"/jobs/{job.id}")["error"]) == ("open", None)


def test_what_a_killed_process_left_is_removed_after_a_day(site):
    site.add_case()
    incoming, drafts = site.installation.incoming, site.installation.store.drafts
    (incoming / "upload").mkdir()
    old, fresh = [incoming / "upload" / "0", incoming / "upload", drafts / "draft"], incoming / "under way"
    fresh.touch()
    for path in old:
        path.touch()
        os.utime(path, (0, (now() - timedelta(hours=25)).timestamp()))

    sweep(site.installation)
    assert [path for path in [*old, fresh] if path.exists()] == [fresh]
    assert len(site.stored_files()) == 1
