"""A result that lies under the wrong patient, or whose image was rejected, at its destinations."""

import io
from email import message_from_bytes

import numpy as np
import pytest
from pydicom import dcmread, uid
from standardwebhooks import Webhook

from harness.dicoms import dicom_bytes, dicom_dataset
from harness.reports import validator_errors
from tests.peers import closed_port, dicom_peer, web_peer
from tests.server.test_deliveries import REPORT, STATE, add, add_pacs, change, resend, trial
from tests.server.test_erasure import erase
from tests.server.test_jobs import LONG_AGO, age, claim
from trigpoint_server.models.base import now
from trigpoint_server.models.cases import Result
from trigpoint_server.models.job_registry import JobKind
from trigpoint_server.models.jobs import Job

NOTE = uid.KeyObjectSelectionDocumentStorage
# PS3.16, CID 7010.
FOR_QUALITY, FOR_SAFETY = "113001", "113037"


@pytest.fixture
def peer():
    with web_peer() as peer:
        yield peer


@pytest.fixture
def source():
    return dicom_dataset(np.eye(60, 40, dtype=np.uint8), PatientID="WRONG-1", PatientName="Åsh^Bo")


def sign(site, source):
    site.sign_by_hand(site.add_case(dicom_bytes(source)))


def correct_patient(site, source):
    source.PatientID, source.PatientName = "RIGHT-2", "Elm^Cy"
    site.stow(dicom_bytes(source)).raise_for_status()


def reject(site):
    for step in ("amendment", "rejection"):
        body = {"revision": site.case(1)["revision"], "reason": "It is blurred"}
        site.admin.post(f"/api/v1/cases/1/{step}", json=body).raise_for_status()


def instances(request):
    head = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
    parts = request.body.split(b"--" + message_from_bytes(head).get_boundary().encode())[1:-1]
    return [dcmread(io.BytesIO(part.partition(b"\r\n\r\n")[2][:-2])) for part in parts]


def title(note):
    return note.ConceptNameCodeSequence[0].CodeValue


def on_the_case(site):
    return [(each["is_withdrawal"], each["state"]) for each in site.get("/cases/1/deliveries")["items"]]


@pytest.mark.sql
def test_a_misfiled_result_is_rejected_under_the_old_patient_and_sent_under_the_new(site, peer, source):
    add_pacs(site, peer)
    sign(site, source)
    site.work()
    correct_patient(site, source)
    assert on_the_case(site) == [(True, "queued")]
    site.work()
    site.sign(site.case(1))
    site.work()

    misfiled, (note,), corrected = map(instances, peer.requests)
    assert (note.SOPClassUID, title(note)) == (NOTE, FOR_SAFETY)
    assert (note.PatientID, note.PatientName) == ("WRONG-1", "Åsh^Bo")
    (study,) = note.CurrentRequestedProcedureEvidenceSequence
    rejected = [
        each.ReferencedSOPSequence[0].ReferencedSOPInstanceUID for each in study.ReferencedSeriesSequence
    ]
    assert rejected == [each.SOPInstanceUID for each in misfiled]
    assert note.StudyInstanceUID == study.StudyInstanceUID == source.StudyInstanceUID
    assert [each.PatientID for each in corrected] == ["RIGHT-2"] * 2
    assert "PredecessorDocumentsSequence" not in corrected[0]
    assert on_the_case(site) == [(False, "succeeded")]

    served = site.admin.get("/dicomweb/ceph/instances").json()
    assert [each["00100020"]["Value"] for each in served] == [["RIGHT-2"]] * 3
    # A PACS that routes it back gets no error.
    stored = site.file_of(next(each for each in site.rows(Result) if each.dicom.modality == "KO"))
    assert site.stow(stored.read_bytes()).status_code == 200
    assert validator_errors(stored) == []


def test_a_rejected_image_takes_its_result_with_it_and_a_wrong_patient_is_graver(site, peer, source):
    add_pacs(site, peer)
    sign(site, source)
    site.work()
    reject(site)
    site.work()
    correct_patient(site, source)
    site.work()
    assert [title(*instances(each)) for each in peer.requests[1:]] == [FOR_QUALITY, FOR_SAFETY]
    assert validator_errors(site.file_of(site.rows(Result)[2])) == []


def test_the_webhook_hears_which_report_is_withdrawn(site, peer, source):
    key = add(site, {"kind": "webhook", "url": peer.url})["signing_key"]
    sign(site, source)
    site.work()
    correct_patient(site, source)
    site.work()

    signed, withdrawn = (Webhook(key).verify(each.body, dict(each.headers)) for each in peer.requests)
    assert (withdrawn["type"], withdrawn["data"].pop("reason")) == ("case.withdrawn", "misfiled")
    assert withdrawn["data"].items() <= signed["data"].items()
    assert withdrawn["data"]["report_uid"] == site.rows(Result)[0].sop_instance_uid
    assert len({each.headers["webhook-id"] for each in peer.requests}) == 2


def test_by_c_store(site, source):
    with dicom_peer(REPORT, STATE, NOTE) as peer, dicom_peer(REPORT, STATE) as plain:
        add(site, peer.target)
        sign(site, source)
        site.work()
        reject(site)
        site.work()
        assert peer.received == [REPORT, STATE, NOTE]
        assert "no rejection notes" not in trial(site)["detail"]
        change(site, plain.target)
        assert "no rejection notes" in trial(site)["detail"]


@pytest.mark.parametrize("was_tried", [False, True])
def test_a_withdrawn_result_that_has_not_gone_never_goes(site, peer, source, was_tried):
    with closed_port() as port:
        add(site, {"kind": "dicomweb", "url": f"http://127.0.0.1:{port}"})
        sign(site, source)
        if was_tried:
            site.work()
    correct_patient(site, source)
    change(site, {"kind": "dicomweb", "url": peer.url})

    (job,) = site.rows(Job, Job.destination_id == 1)
    assert resend(site, {"id": job.id}).status_code == 409
    assert site.admin.post(f"/api/v1/jobs/{job.id}/retry").status_code == 409
    site.admin.post("/api/v1/destinations/1/resending").raise_for_status()
    site.work()
    assert (peer.requests, on_the_case(site), site.get("/delivery-problems")["items"]) == ([], [], [])


def test_an_attempt_that_seemed_to_fail_may_have_arrived(site, peer, source):
    add_pacs(site, peer)
    sign(site, source)
    peer.status = 504
    site.work()
    correct_patient(site, source)
    peer.status = 200
    age(site, due_at=LONG_AGO)
    site.work()
    assert [[each.Modality for each in instances(one)] for one in peer.requests] == [["SR", "PR"], ["KO"]]


def test_a_withdrawal_waits_for_the_delivery_that_is_running(site, peer, source):
    add_pacs(site, peer)
    sign(site, source)
    assert claim(site, *site.rows(Job, Job.kind == JobKind.DELIVER))
    correct_patient(site, source)
    site.work()
    (withdrawal,) = site.rows(Job, Job.kind == JobKind.WITHDRAW)
    assert (peer.requests, withdrawal.due_at > now()) == ([], True)


def test_an_erasure_says_which_withdrawal_it_cancels(site, peer, source):
    add_pacs(site, peer)
    sign(site, source)
    site.work()
    correct_patient(site, source)
    for lacking in (["Archive"], []):
        assert erase(site, "WRONG-1", route="erasure-previews").json()["not_withdrawn_at"] == lacking
        site.work()


def test_a_result_that_was_misfiled_before_the_upgrade_is_withdrawn_by_its_job(
    site, peer, source, monkeypatch
):
    add_pacs(site, peer)
    sign(site, source)
    site.work()
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("trigpoint_server.cases.reports._withdraw", lambda *_, **__: None)
        correct_patient(site, source)
        site.sign(site.case(1))
    with site.installation.transaction() as session:
        session.add(Job(project_id=site.project.id, kind=JobKind.FORMER_PATIENTS))
    for _ in range(2):
        site.work()

    sent = [(each.Modality, each.PatientID) for request in peer.requests[1:] for each in instances(request)]
    assert sent == [("SR", "RIGHT-2"), ("PR", "RIGHT-2"), ("KO", "WRONG-1")]
