"""Jobs that stall, workers that freeze, and a clock that is set back."""

import os
import signal
import subprocess
import sys
import threading
import time
from datetime import timedelta
from functools import partial

import pytest
from sqlalchemy import update

from harness.service import is_running, wait_for
from trigpoint_server.core.broker import Queue
from trigpoint_server.jobs import leases
from trigpoint_server.models.base import now
from trigpoint_server.models.cases import Case
from trigpoint_server.models.images import Image
from trigpoint_server.models.jobs import Job
from trigpoint_server.models.monitoring import Worker
from trigpoint_server.operations.sweep import sweep
from trigpoint_server.operations.workers import count_live_workers, mark_alive
from trigpoint_worker import heartbeat, supervisor

HOUR = timedelta(hours=1)
# Stands in for a worker: it notes its process id, and sends pulses.
PULSING = """
import os, sys, time
with open(sys.argv[1], "a") as started:
    print(os.getpid(), file=started)
while os.write(0, b"."):
    time.sleep(0.02)
"""
# The real worker, with two seconds in place of minutes. At a low priority, a busy machine would starve it.
IMPATIENT = """
import datetime, os, runpy, trigpoint_worker.heartbeat
os.nice = lambda increment: 0
trigpoint_worker.heartbeat.stall_limit = lambda queue: datetime.timedelta(seconds=2)
runpy.run_module("trigpoint_worker", run_name="__main__")
"""


@pytest.fixture
def lease(site):
    job = site.admin.post("/api/v1/projects/ceph/trainings").json()
    with site.installation.transaction() as session:
        return leases.claim(session, job["id"])


def change(site, table, **values):
    with site.installation.transaction() as session:
        session.execute(update(table).values(values))


def test_a_job_may_run_for_hours_but_not_stall(site, lease, monkeypatch):
    minutes, statuses, ended = 0, [], threading.Event()
    monkeypatch.setattr(heartbeat, "monotonic", lambda: minutes * 60)
    monkeypatch.setattr(heartbeat, "_EVERY_SECONDS", 0.01)
    monkeypatch.setattr(os, "_exit", lambda status: (statuses.append(status), ended.set()))

    with heartbeat.heartbeat(site.installation, lease) as progress:
        for step in range(10):
            progress.report(step / 10, "Training")
            minutes += 29
            time.sleep(0.03)
        assert statuses == []
        minutes += 2
        assert ended.wait(60)
    time.sleep(0.05)

    assert set(statuses) == {supervisor.STALLED}


@pytest.mark.slow
def test_a_job_that_hangs_every_worker_fails_with_that_reason(site, monkeypatch):
    site.sign_by_hand(site.add_case())
    # The job that writes the results waits for ever at this pipe.
    stored = site.file_of(site.rows(Image)[0])
    stored.unlink()
    os.mkfifo(stored)
    change(site, Job, crashes=1)
    monkeypatch.setattr(supervisor, "_COMMAND", [sys.executable, "-c", IMPATIENT])
    # The site's settings are in a stand-in for the environment, which no child inherits.
    monkeypatch.setattr(subprocess, "Popen", partial(subprocess.Popen, env=os.environ))

    with supervisor.supervise_workers([Queue.DELIVER], site.installation):
        (failed,) = wait_for(lambda: site.rows(Job, Job.state == "failed"))

    assert failed.attempts == 2
    assert failed.error == "a worker stopped during this job 3 times; the last made no progress"


@pytest.fixture
def started(tmp_path, monkeypatch):
    """Gives the process ids of the stand-ins that have been started."""
    log = tmp_path / "started"
    log.touch()
    monkeypatch.setattr(supervisor, "_COMMAND", [sys.executable, "-I", "-S", "-c", PULSING, log])
    monkeypatch.setattr(supervisor, "_PAUSE_SECONDS", 0)
    return lambda: list(map(int, log.read_text().split()))


def test_a_frozen_worker_is_replaced_and_its_job_goes_back(site, lease, started, monkeypatch):
    with supervisor.supervise_workers([Queue.TRAIN], site.installation):
        (frozen,) = wait_for(started)
        change(site, Job, worker=leases.worker_name(frozen))
        os.kill(frozen, signal.SIGSTOP)
        with monkeypatch.context() as patch:
            patch.setattr(supervisor, "_FROZEN_AFTER_SECONDS", 0.3)
            wait_for(lambda: len(started()) > 1)

        assert not is_running(frozen)
        assert [(job.state, job.crashes) for job in site.rows(Job)] == [("queued", 1)]


def test_a_frozen_worker_does_not_keep_the_service_from_stopping(site, lease, started):
    with supervisor.supervise_workers([Queue.TRAIN], site.installation):
        (frozen,) = wait_for(started)
        change(site, Job, worker=leases.worker_name(frozen))
        os.kill(frozen, signal.SIGSTOP)

    assert not is_running(frozen)
    assert [(job.state, job.crashes) for job in site.rows(Job)] == [("queued", 0)]


@pytest.mark.sql
def test_a_dead_workers_job_goes_back_though_the_clock_was_set_back(site, lease, monkeypatch):
    mark_alive(site.installation, Queue.TRAIN)
    change(site, Worker, seen_at=now() + HOUR)
    change(site, Job, lease_until=now() + HOUR, sent_at=now() + HOUR, started_at=now() + HOUR)

    sweep(site.installation)
    assert site.rows(Job)[0].state == "running", "its worker may be alive"
    monkeypatch.setattr("trigpoint_server.operations.sweep.now", lambda: now() + timedelta(seconds=31))
    sweep(site.installation)

    with site.installation.transaction() as session:
        assert leases.claim(session, lease.job.id)
        assert not count_live_workers(session)


@pytest.mark.sql
def test_a_job_that_was_postponed_is_sent_though_the_clock_was_set_back(site, lease):
    change(site, Job, state="queued", **dict.fromkeys(["sent_at", "started_at", "due_at"], now() + HOUR))
    before = site.installation.broker.length(Queue.TRAIN)

    sweep(site.installation)

    assert site.installation.broker.length(Queue.TRAIN) == before + 1
    with site.installation.transaction() as session:
        assert leases.claim(session, lease.job.id)


@pytest.mark.sql
def test_a_reviewers_lease_runs_out_though_the_clock_was_set_back(site):
    case, gone, other = site.add_case(), site.person("gone"), site.person("other")
    change(site, Case, leased_to_id=gone.id, leased_until=now() + HOUR)

    assert other.post("/api/v1/projects/ceph/next-case").json()["case"]["id"] == case["id"]
    assert [(each.leased_to_id, each.seconds_open) for each in site.rows(Case)] == [(other.id, 0)]
