"""Reading the audit trail: all that touched a case, names, plain words and one time zone."""

from datetime import UTC, datetime

import numpy as np
import pytest

from harness.dicoms import dicom_bytes, dicom_dataset
from trigpoint_server.cases.protocol_versions import add_protocol_version
from trigpoint_server.core.permissions import OPERATOR
from trigpoint_server.models.audit import AuditEvent
from trigpoint_server.models.projects import Project

pytestmark = pytest.mark.sql


def events(site, **filters):
    return site.get("/audit", **filters)["items"][::-1]


def actions(site, **filters):
    return [each["action"] for each in events(site, **filters)]


def radiograph(shade, **attributes):
    return dicom_dataset(np.eye(40, 30, dtype=np.uint8) * shade, **attributes)


def test_a_case_has_the_events_of_its_image_and_its_downloads(site):
    image, other = radiograph(1), radiograph(2)
    site.stow(dicom_bytes(image), dicom_bytes(other))
    for each in (image, other):
        site.admin.get(f"/dicomweb/ceph/studies/{each.StudyInstanceUID}").raise_for_status()
    image.PixelSpacing, image.PatientName, image.StudyInstanceUID = [0.25, 0.25], "Test^Two", "1.2.3"
    site.stow(dicom_bytes(image))

    found = events(site, subject="cases/1")
    by_action = {each["action"]: each for each in found}
    assert set(by_action) >= {"image.stored", "image.header_corrected", "image.spacing_corrected"}
    assert [each["details"]["cases"] for each in found if each["action"] == "study.retrieved"] == [[1]]
    assert by_action["image.spacing_corrected"]["details"]["after"]["x"] == 0.25
    assert by_action["image.stored"]["subject_name"] == "image 1, of case 1"
    assert actions(site, subject="cases/2") == ["image.stored", "study.retrieved"]
    assert "Test" not in str(found)


def test_a_download_that_was_recorded_by_its_uids_alone_is_found(site):
    image = radiograph(1)
    site.stow(dicom_bytes(image))
    study = {"study_instance_uid": image.StudyInstanceUID}
    series = study | {"series_instance_uid": image.SeriesInstanceUID}
    held_it = [study, series, series | {"sop_instance_uid": image.SOPInstanceUID}, {"cases": [21, 1]}]
    did_not = [study | {"series_instance_uid": "1.2"}, series | {"sop_instance_uid": "1.2"}, {"cases": [11]}]
    with site.installation.transaction() as session:
        for details in held_it + did_not:
            session.add(
                AuditEvent(actor="a", action="study.retrieved", subject="projects/1", details=details)
            )

    assert [each["details"] for each in events(site, subject="cases/1", action="study.")] == held_it


def test_plain_words_find_events(site):
    first, second = site.add_case(), site.add_case()
    site.sign_by_hand(second)
    site.person("Özil Test").get(f"/api/v1/cases/{first['id']}")

    assert actions(site, search="signed") == actions(site, action="signed") == ["case.signed"]
    assert actions(site, search="Signed case 2 ceph") == ["case.signed"]
    assert actions(site, search="signed case 1") == []
    assert events(site, subject="case 2") == events(site, search="case #2") == events(site, subject="cases/2")
    assert actions(site, search="özil") == ["account.added", "login.succeeded", "case.viewed"]
    assert actions(site, search="logged in") == ["login.succeeded"]
    assert actions(site, search="100%") == actions(site, search="case 99999999999999") == []


def test_subjects_have_names_and_a_token_is_never_taken_for_a_person(site):
    site.add_case()
    person, token = site.person("viewer", "viewer"), site.client("viewer")
    for client in (person, token):
        client.get("/api/v1/cases/1")

    added = [each["subject_name"] for each in events(site, action="account.added")]
    assert added == ["admin (token)", "viewer", "viewer (token)"]
    assert [
        (each["actor_kind"], each["description"], each["subject_name"], each["project"])
        for each in events(site, actor="viewer", action="case.viewed")
    ] == [(kind, "Viewed the case", "case 1", "ceph") for kind in ("person", "token")]


def test_days_are_those_of_the_time_zone_that_is_given(site):
    with site.installation.transaction() as session:
        for hour in (14, 15):  # Tokyo is nine hours ahead, so its 2 March begins at 15:00.
            moment = datetime(2020, 3, 1, hour, tzinfo=UTC)
            session.add(AuditEvent(created_at=moment, actor="a", action=f"at.{hour}", details={}))

    assert actions(site, since="2020-03-02", until="2020-03-02", time_zone="Asia/Tokyo") == ["at.15"]
    assert actions(site, since="0001-01-01", until="2020-03-01", time_zone="Asia/Tokyo") == ["at.14"]
    for unknown in ("Mars/Olympus", "Europe"):
        assert site.admin.get(f"/api/v1/audit?since=2020-03-01&time_zone={unknown}").status_code == 422


def test_a_case_has_its_referral_its_exports_and_its_new_protocol(site):
    signed, referred = site.sign_by_hand(site.add_case()), site.add_case()
    body = {"colleague_id": site.person("Second reader").id, "text": "Please look"}
    site.admin.post(f"/api/v1/cases/{referred['id']}/referral", json=body).raise_for_status()
    site.admin.get("/api/v1/projects/ceph/export?format=csv").raise_for_status()
    with site.installation.transaction() as session:
        project = session.get(Project, site.project.id)
        add_protocol_version(
            session, OPERATOR, project, project.protocol.model_copy(update={"tolerance_mm": 3.0})
        )

    of_signed, of_referred = (
        set(actions(site, subject=f"cases/{each['id']}")) for each in (signed, referred)
    )
    assert of_signed - of_referred >= {"labels.exported"}
    assert of_referred - of_signed == {"case.referral", "project.protocol_changed"}
    assert events(site, action="case.referral")[0]["details"]["to_name"] == "Second reader"
