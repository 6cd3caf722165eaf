"""An erasure as a job: in batches, beside other work, truthful about its end, and outlasting a restore."""

import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import event

from harness.dicoms import dicom_bytes
from tests.server.stored import all_bytes, all_rows
from tests.server.test_erasure import ID, erase, post, radiograph, stored
from tests.server.test_erasure_preview import OTHER, correct
from tests.server.test_jobs import LONG_AGO, age
from trigpoint_server.erasure.deletion import ERASED_TABLES
from trigpoint_server.models.base import Base
from trigpoint_server.models.images import Image
from trigpoint_worker.runner import run_job


def unfinished(site):
    return [each["job"] for each in site.get("/unfinished-erasures")["items"]]


def test_every_key_that_an_erasure_follows_has_an_index():
    """Without one, each deleted row costs a scan of the table that may point at it."""
    for table in Base.metadata.tables.values():
        leading = {next(iter(each.columns)).name for each in table.indexes}
        unique = (each for each in table.constraints if each.__visit_name__ != "foreign_key_constraint")
        leading |= {next(iter(each.columns)).name for each in unique if each.columns}
        keys = {key.parent.name for key in table.foreign_keys if key.column.table.name in ERASED_TABLES}
        assert keys <= leading, table.name


@pytest.mark.sql
def test_a_worker_erases_in_batches_behind_new_images(site, monkeypatch):
    monkeypatch.setattr("trigpoint_server.erasure.job_steps.IMAGES_AT_ONCE", 2)
    site.release()
    models, datasets = stored(site), [radiograph(seed) for seed in range(5)]
    site.stow(*map(dicom_bytes, datasets))
    site.work()
    started = erase(site, wait=False)
    job_id = started.json()["job"]
    assert (started.status_code, started.json()["finished"], len(site.cases())) == (202, False, 5)
    assert site.admin.post(f"/api/v1/jobs/{job_id}/cancellation").status_code == 409

    post(site, radiograph(9, **OTHER))
    run_job(site.installation, job_id)
    (job,) = unfinished(site)
    assert (job["state"], job["progress"] < 1, len(site.rows(Image))) == ("queued", True, 4)
    assert site.get("/audit", action="patient.erased")["items"] == []

    # It turns out to be another patient's, just in time.
    correct(site, datasets[-1], **OTHER)
    for _ in range(2):
        site.work()
    assert (unfinished(site), site.get(f"/jobs/{job_id}")["state"]) == ([], "succeeded")
    assert [image.dicom.patient_id for image in site.rows(Image)] == ["OTHER-1"] * 2
    assert (ID in all_rows(site.installation), len(stored(site) - models)) == (False, 2)
    assert site.get("/audit", subject="cases/1", action="patient.erased")["items"][0]["actor"] == "admin"


def test_it_is_not_finished_while_a_reader_keeps_the_name_in_sqlites_log(site, database_url):
    if database_url:
        pytest.skip("the log is SQLite's")
    post(site, radiograph())
    with closing(sqlite3.connect(site.installation.settings.home / "trigpoint.db")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM images").fetchall()
        answer = erase(site)
        assert (answer.status_code, answer.json()["finished"], site.cases()) == (202, False, [])
        assert "log still holds the patient" in unfinished(site)[0]["error"]
        assert b"Quillfeather" in all_bytes(site.installation)

    age(site, due_at=LONG_AGO)
    site.work()
    assert (unfinished(site), b"Quillfeather" in all_bytes(site.installation)) == ([], False)


@pytest.mark.sql
@pytest.mark.parametrize(
    "route",
    [
        "GET /api/v1/cases/{id}",
        pytest.param("GET /api/v1/cases/{id}/findings", marks=pytest.mark.slow),
        pytest.param("GET /api/v1/cases/{id}/history", marks=pytest.mark.slow),
        pytest.param("GET /api/v1/cases/{id}/pixels", marks=pytest.mark.slow),
        "PUT /api/v1/cases/{id}/lease",
        pytest.param("GET /api/v1/projects/ceph/export?format=csv", marks=pytest.mark.slow),
    ],
)
def test_a_request_gets_no_500_whichever_of_its_reads_an_erasure_comes_before(site, route, monkeypatch):
    monkeypatch.setattr("trigpoint_server.erasure.job_steps.PAUSE_SECONDS", 0)
    monkeypatch.setattr("trigpoint_server.erasure.job_steps.truncate_log", lambda _: True)
    reviewer, statuses, reads_left = site.client("admin"), [], None

    @event.listens_for(site.installation.engine, "before_cursor_execute")
    def erase_first(connection, cursor, statement, *_):
        nonlocal reads_left
        if reads_left == 0:
            reads_left = None
            erase(site).raise_for_status()
        elif reads_left is not None:
            # From its first write on, the request holds locks that an erasure would wait for.
            reads_left = reads_left - 1 if statement.startswith("SELECT") else -1

    while reads_left is None:
        case = site.sign_by_hand(site.add_case(dicom_bytes(radiograph())))
        reads_left = len(statuses)
        statuses.append(reviewer.request(*route.format(id=case["id"]).split()).status_code)
    assert len(statuses) > 2
    assert set(statuses) <= {200, 404, 409, 422}
