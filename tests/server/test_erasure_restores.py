"""An erasure outlasts the restore of an earlier backup."""

import shutil
from uuid import uuid4

import pytest

from harness.programs import Seaweed
from harness.service import environment, trigpoint
from tests.server.stored import all_bytes, all_rows
from tests.server.test_erasure import ID, erase, post, radiograph
from tests.server.test_erasure_preview import OTHER, correct
from tests.server.test_jobs import LONG_AGO
from trigpoint_server.core.settings import Settings
from trigpoint_server.core.store import Store
from trigpoint_server.erasure.erasure_requests import queue_missed_erasures
from trigpoint_server.erasure.ledger import Ledger, LedgerEntry
from trigpoint_server.installation import Installation
from trigpoint_server.models.images import Image
from trigpoint_server.models.job_registry import JobKind
from trigpoint_server.models.jobs import Job
from trigpoint_worker.runner import run_job


@pytest.fixture
def backup(site, tmp_path):
    """It has an image of hers, one that was corrected to another patient, and one that will be."""
    once, seeming = radiograph(2), radiograph(3)
    for dataset in (radiograph(1), once, seeming):
        post(site, dataset)
    correct(site, once, **OTHER)
    trigpoint("backup", tmp_path / "monday.tar", env=environment(home=site.installation.settings.home))
    correct(site, seeming, **OTHER)
    erase(site).raise_for_status()
    return tmp_path / "monday.tar"


@pytest.fixture
def database_url():
    return ""


def restored(backup, *options):
    home = backup.with_name(f"new-{len(options)}")
    done = trigpoint("restore", backup, *options, env=environment(home=home))
    return Installation(Settings(home=home)), done.stdout + done.stderr


def test_a_restore_into_a_new_folder_erases_again(backup):
    installation, said = restored(backup)
    assert "Erased again: 1 patient" in said
    assert b"Quillfeather" not in all_bytes(installation)
    assert ID.encode() not in all_bytes(installation)
    with installation.transaction() as session:
        assert [(each.id, each.dicom.patient_id) for each in session.query(Image)] == [(2, "OTHER-1")]
    assert len(list((installation.settings.home / "erasures").iterdir())) == 1


def test_a_restore_says_when_the_record_is_gone_and_takes_a_copy_of_it(site, backup, tmp_path):
    shutil.move(site.installation.settings.home / "erasures", tmp_path / "kept")
    installation, said = restored(backup)
    assert ("--erasures" in said, ID in all_rows(installation)) == (True, True)

    assert ID not in all_rows(restored(backup, "--erasures", tmp_path / "kept")[0])


def test_a_database_that_was_put_back_is_erased_again_and_a_reused_id_is_not(site, backup, tmp_path):
    shutil.move(site.installation.settings.home / "erasures", tmp_path / "kept")
    installation, _ = restored(backup)
    with installation.transaction() as session:
        session.get(Image, 1).created_at = LONG_AGO  # as another image under that id would have
    shutil.copytree(tmp_path / "kept", installation.settings.home / "erasures", dirs_exist_ok=True)

    for _ in range(2):
        queue_missed_erasures(installation)
    with installation.transaction() as session:
        (job,) = session.query(Job).filter_by(kind=JobKind.ERASE)
    run_job(installation, job.id)
    with installation.transaction() as session:
        assert sorted(each.id for each in session.query(Image)) == [1, 2]


@pytest.mark.slow
def test_the_ledger_in_a_bucket(tmp_path, monkeypatch):
    entry = LedgerEntry(id=uuid4(), project_id=1, patients={}, images={7: LONG_AGO}, corrected={})
    with Seaweed() as s3:
        monkeypatch.setattr("os.environ", environment(home=tmp_path, store_url=s3.url) | s3.variables)
        ledger = Ledger.of(Settings())
        assert (ledger.exists(), list(ledger.entries())) == (False, [])
        ledger.create()
        ledger.add(entry)
        ledger.add(entry.model_copy(update={"images": {}}))
        assert (list(ledger.entries()), list(ledger.entries(skip={str(entry.id)}))) == ([entry], [])
        assert list(Store(s3.url).checksums()) == []
