"""A ceph19 project as schema 0005 stored it, with the harm that its release allowed.

Its cases: 1 signed; 2 signed, then sent with another spacing; 3 signed, then sent as another patient's;
4 in the middle of an amendment; 5 amended; 6 with one imported point; 7 and 8 of two people with one id;
9 erased. The images are synthetic, and the model has fixed answers.
"""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest
from fastapi.testclient import TestClient
from sqlalchemy import select

from harness.dicoms import dicom_bytes, dicom_dataset
from harness.fixed_model import teach_the_worker
from harness.service import environment, stow_request
from trigpoint_ml.progress import Progress
from trigpoint_server.api.app import create_app
from trigpoint_server.backup.restore import restore
from trigpoint_server.core.settings import Settings
from trigpoint_server.models.images import Patient
from trigpoint_server.models.jobs import Job, JobState
from trigpoint_server.operations.upgrade import open_and_upgrade
from trigpoint_worker.runner import run_job

pytestmark = pytest.mark.sql

SAMPLE = Path(__file__).parents[1] / "promises" / "upgrades" / "schema-0005-ceph19.tar.xz"


class Upgraded:
    def __init__(self, installation, expected):
        self.installation, self.expected = installation, expected
        headers = {"Authorization": f"Bearer {expected['token']}"}
        self.client = TestClient(create_app(installation), headers=headers)

    def get(self, path, **query):
        return self.client.get(f"/api/v1{path}", params=query).raise_for_status().json()

    def rows(self, query):
        with self.installation.transaction() as session:
            return session.scalars(query).all()


@pytest.fixture(params=["data folder", "backup"])
def upgraded(request, tmp_path, monkeypatch, database_url):
    with tarfile.open(SAMPLE) as archive:
        archive.extractall(tmp_path, filter="data")
    if request.param == "backup":
        monkeypatch.setattr("os.environ", environment(home=tmp_path / "new", database_url=database_url))
        installation = open_and_upgrade(Settings())
        restore(installation, tmp_path / "backup", Progress())
    else:
        monkeypatch.setattr("os.environ", environment(home=tmp_path / "home"))
        installation = open_and_upgrade(Settings())
    yield Upgraded(installation, json.loads((tmp_path / "expected.json").read_text()))
    installation.engine.dispose()


def values(shown, class_="class"):
    return [(each["name"], each["value"], each[class_]) for each in shown["measurements"]]


def points(case):
    return [
        (each["name"], each["x"], each["y"], each["status"], each["flagged"]) for each in case["landmarks"]
    ]


def test_what_was_signed_keeps_what_it_said_and_what_was_changed_under_it_is_amended(upgraded):
    cases = {number: upgraded.get(f"/cases/{number}") for number in range(1, 9)}
    reports = {number: upgraded.get(f"/cases/{number}/findings") for number in range(1, 6)}
    as_signed, last_shown = upgraded.expected["as_signed"], upgraded.expected["last_shown"]

    for number, report in reports.items():
        signed, findings = as_signed[str(number)], report["findings"]
        assert values(findings, "class_") == values(signed)
        assert (findings["patient"]["id"], findings["protocol_version"]) == (signed["patient_id"], 1)
    for number in (1, 2, 3, 4, 5, 7, 8):
        assert points(cases[number]) == points(last_shown[str(number)])
    assert values(cases[1]) == values(as_signed["1"])
    assert [(case["state"], case["amendment"], case["can_cancel_amendment"]) for case in cases.values()][
        :6
    ] == [
        ("signed", None, False),
        ("open", "The spacing was corrected.", False),
        ("open", "The patient was corrected.", False),
        ("open", "A second look", True),
        ("signed", "A second look", False),
        ("open", None, False),
    ]
    assert [each["role"] for each in reports[5]["signers"]] == ["signed", "amended"]
    assert len(upgraded.rows(select(Patient).where(Patient.identifier == "SHARED"))) == 2

    body = {"revision": cases[3]["revision"], "landmarks": [], "sign": True}
    upgraded.client.put("/api/v1/cases/3/review", json=body).raise_for_status()
    actions = [each["action"] for each in upgraded.get("/audit", subject="cases/3")["items"]]
    assert "report.withdrawn" in actions


def test_the_project_moves_to_the_corrected_protocol_and_goes_on_working(upgraded):
    norms = {
        each["name"]: each["normal"] for each in upgraded.get("/projects/ceph")["protocol"]["measurements"]
    }
    assert (norms["SNA"], norms["SNB"], norms["ANB"], norms["MW"]) == ([80, 84], [78, 82], [0, 4], None)
    listed = upgraded.get("/projects/ceph/cases", only="earlier_protocol", order="oldest")["items"]
    assert [each["id"] for each in listed] == [1, 5]

    teach_the_worker()
    file = dicom_bytes(dicom_dataset(np.eye(400, 320, dtype=np.uint8)))
    upgraded.client.post("/dicomweb/ceph/studies", **stow_request(file)).raise_for_status()
    for job_id in upgraded.rows(select(Job.id).where(Job.state == JobState.QUEUED).order_by(Job.id.desc())):
        run_job(upgraded.installation, job_id)
    assert [upgraded.get(f"/cases/{number}")["release"] for number in (6, 7, 10)] == [1, 1, 1]
    assert {each["name"] for each in upgraded.get("/cases/7")["measurements"]} == set(norms)
