"""Whom an erasure takes: one person of two with an id, and all that is theirs under whatever name."""

import io

import numpy as np
import PIL.Image
import pytest
from alembic import command
from sqlalchemy import create_engine, delete, inspect, select, text
from typer.testing import CliRunner

from harness.dicoms import dicom_bytes
from tests.server.stored import all_bytes, all_rows
from tests.server.test_erasure import ID, NAME, comment, erase, post, radiograph, search, stored
from tests.server.test_upload import upload
from trigpoint.main import app
from trigpoint_server.core.database import alembic_config
from trigpoint_server.ingest.patients import delete_unused_patients
from trigpoint_server.models.base import now
from trigpoint_server.models.cases import Report
from trigpoint_server.models.images import FormerPatient, Image
from trigpoint_server.models.job_registry import JobKind
from trigpoint_server.models.jobs import Job
from trigpoint_server.models.reviews import Note

OTHER = {"PatientID": "OTHER-1", "PatientName": "Ashdown^Bo"}


def preview(site, patient=ID, **more):
    return erase(site, patient, route="erasure-previews", **more).raise_for_status().json()


def traces(site, *words):
    rows, content = all_rows(site.installation).casefold(), all_bytes(site.installation).lower()
    return [word for word in words if word.casefold() in rows or word.lower().encode() in content]


def correct(site, dataset, **attributes):
    dataset.update(attributes)
    post(site, dataset)


@pytest.mark.sql
def test_two_people_with_one_id_are_shown_and_erased_apart(site):
    site.add_case(dicom_bytes(radiograph(1, PatientBirthDate="20010203", StudyDate="20240506")))
    assert site.get("/cases/1/namesakes")["items"] == []
    his = site.add_case(dicom_bytes(radiograph(2, PatientName="Ashdown^Bo", PatientBirthDate="19700101")))
    comment(site, his, f"His id is {ID}, like Zoë Quillfeather's")
    assert site.get("/cases/1/namesakes")["items"] == [{"name": "Ashdown^Bo", "birth_date": "19700101"}]

    refused = erase(site)
    (_, him), (_, her) = search(site, ID)
    assert (refused.status_code, f"{her} or {him}" in refused.json()["detail"]) == (409, True)
    erased = erase(site, her).raise_for_status().json()
    assert erased["studies"] == [
        {"name": NAME, "date": "20240506", "description": "", "images": 1, "cases": [1]}
    ]
    assert [(each["patient"], each["relation"]) for each in erased["related"]] == [
        (him, "same_id_other_person")
    ]
    assert [case["id"] for case in site.cases()] == [his["id"]]
    assert site.rows(Note)[0].text == f"His id is {ID}, like [erased]'s"
    assert (traces(site, "Quillfeather", "20010203"), search(site, ID)) == ([], [("ceph", ID)])


def test_a_namesake_in_another_project_is_shown_only_to_its_members(site):
    site.add_project("other")
    post(site, radiograph(1))
    post(site, radiograph(2, PatientName="Ashdown^Bo"), "other")
    assert len(site.get("/cases/1/namesakes")["items"]) == 1
    assert site.client("viewer").get("/api/v1/cases/1/namesakes").json()["items"] == []


@pytest.mark.sql
def test_whatever_may_be_the_same_person_is_offered_and_stays_unless_it_is_named(site):
    jpeg = io.BytesIO()
    PIL.Image.fromarray(np.random.default_rng(0).integers(0, 255, (60, 40), np.uint8)).save(jpeg, "JPEG")
    born = {"PatientBirthDate": "20010203"}
    post(site, radiograph(pixels=np.asarray(PIL.Image.open(jpeg)), **born))
    post(site, radiograph(2, IssuerOfPatientID="NORTH"))
    post(site, radiograph(3, PatientID="TEMP-9", **born))
    post(site, radiograph(4, **OTHER, **born))
    named = io.BytesIO()
    PIL.Image.new("L", (40, 60)).rotate(9, fillcolor=200).save(named, "PNG")
    upload(site, [("export.jpg", jpeg.getvalue()), ("quillfeather_zoe.png", named.getvalue())])

    related = preview(site)["related"]
    assert [(each["name"], each["relation"]) for each in related] == [
        (NAME, "same_id"),
        (NAME, "same_name"),
        ("export.jpg", "same_pixels"),
        ("quillfeather_zoe.png", "file_name"),
    ]
    erased = erase(site, also=[each["patient"] for each in related]).json()
    assert (erased["images"], erased["related"]) == (5, [])
    assert [image.dicom.patient_id for image in site.rows(Image)] == ["OTHER-1"]
    assert traces(site, "Quillfeather", ID, "TEMP-9", "export.jpg") == []


@pytest.mark.sql
@pytest.mark.parametrize("is_signed_again", [False, True])
def test_a_name_that_was_corrected_away_is_found_and_erased_and_the_image_stays(site, is_signed_again):
    dataset = radiograph()
    site.sign_by_hand(site.add_case(dicom_bytes(dataset)))
    correct(site, dataset, **OTHER)
    comment(site, {"id": 1}, "This came as Zoe Quillfeather")
    if is_signed_again:
        site.sign(site.case(1))
    site.work()
    before, findings = site.case(1), [each.findings for each in site.rows(Report)]
    assert search(site, "quillfeather") == [("ceph", ID)]

    erased = erase(site).raise_for_status().json()
    assert [erased[key] for key in ("images", "signed_reports", "corrected_cases")] == [0, 1, [1]]
    assert (traces(site, ID, "Quillfeather"), search(site, ID)) == ([], [])
    assert [each.findings for each in site.rows(Report)] == findings[1:]
    after = site.case(1)
    assert [after[key] for key in ("state", "landmarks")] == [before[key] for key in ("state", "landmarks")]
    assert after["revision"] > before["revision"]
    assert site.admin.get("/api/v1/cases/1/pixels").status_code == 200
    assert site.get("/cases/1/history")
    if not is_signed_again:
        site.sign(after)
    assert site.get("/cases/1/findings")["findings"]["patient"]["id"] == "OTHER-1"


@pytest.mark.sql
def test_a_name_that_only_an_earlier_file_holds_is_found_by_the_upgrades_job(site):
    misfiled, rescaled = radiograph(1), radiograph(2, **OTHER)
    for dataset, correction in ((misfiled, OTHER), (rescaled, {"PixelSpacing": [0.5, 0.5]})):
        post(site, dataset)
        correct(site, dataset, **correction)
    with site.installation.transaction() as session:
        (hers,) = session.scalars(delete(FormerPatient).returning(FormerPatient.patient_id))
        delete_unused_patients(session, [hers])
        session.add_all(Job(project_id=site.project.id, kind=JobKind.FORMER_PATIENTS) for _ in range(2))
    assert search(site, "quillfeather") == []

    site.work()
    assert (search(site, "quillfeather"), len(site.rows(FormerPatient))) == ([("ceph", ID)], 1)
    erase(site).raise_for_status()
    assert (traces(site, ID, "Quillfeather"), len(site.cases())) == ([], 2)


def test_a_misspelt_name_goes_with_the_patient_and_another_patients_name_stays(site):
    misspelt, misfiled = radiograph(1, PatientName="Quilfether^Zoe"), radiograph(2, **OTHER)
    for dataset in (misspelt, misfiled):
        site.sign_by_hand(site.add_case(dicom_bytes(dataset)))
        correct(site, dataset, PatientID=ID, PatientName=NAME)
    site.work()
    before = stored(site)
    his = site.add_case(dicom_bytes(radiograph(3, **OTHER)))
    comment(site, his, "Bo Ashdown, not Zoe Quilfether")

    erased = erase(site).raise_for_status().json()
    assert [(each["patient"], each["relation"]) for each in erased["related"]] == [
        ("OTHER-1", "earlier_name")
    ]
    assert traces(site, ID, "Quillfeather", "Quilfether", misfiled.StudyInstanceUID) == []
    assert (stored(site) & before, site.rows(Note)[0].text) == (set(), "Bo Ashdown, not [erased]")


def test_a_name_in_a_signed_reason_stays_and_is_listed_and_one_in_an_open_amendment_goes(site):
    for case in [site.add_case(), site.add_case()]:
        body = {"revision": site.sign_by_hand(case)["revision"], "reason": "Taken for Zoe Quillfeather"}
        site.admin.post(f"/api/v1/cases/{case['id']}/amendment", json=body).raise_for_status()
    site.sign(site.case(1))
    post(site, radiograph(9))
    before = site.case(2)

    assert erase(site).json()["named_in"] == [1]
    assert site.get("/cases/1/findings")["findings"]["amendment"] == "Taken for Zoe Quillfeather"
    assert (site.case(2)["amendment"], site.case(2)["revision"]) == (
        "Taken for [erased]",
        before["revision"] + 1,
    )


def test_the_command_lists_who_may_be_the_same_person_and_takes_them(site):
    post(site, radiograph(1))
    post(site, radiograph(2, IssuerOfPatientID="NORTH"))
    erasing = ["patient", "erase", "ceph", ID]
    assert f"{ID}^^^NORTH" in CliRunner().invoke(app, erasing, input="n\n").output
    assert CliRunner().invoke(app, [*erasing, "--also", f"{ID}^^^NORTH", "--yes"]).exit_code == 0
    assert site.rows(Image) == []


def test_the_upgrade_queues_a_search_for_earlier_names_where_an_image_was_corrected(tmp_path):
    engine = create_engine(f"sqlite:///{tmp_path / 'old.db'}")
    with engine.begin() as connection:
        command.upgrade(alembic_config(connection), "0009")

        def insert(table, **values):
            required = (
                each["name"] for each in inspect(connection).get_columns(table) if not each["nullable"]
            )
            row = dict.fromkeys(required, values["id"]) | values
            connection.execute(
                text(f"INSERT INTO {table} ({', '.join(row)}) VALUES (:{', :'.join(row)})"), row
            )

        for number, corrected in ((1, None), (2, "a checksum")):
            insert("projects", id=number)
            insert("images", id=number, corrected_file_checksum=corrected)
        command.upgrade(alembic_config(connection), "0010")
        queued = select(Job.project_id, Job.kind).where(Job.state == "queued", Job.sent_at <= now())
        assert connection.execute(queued).all() == [(2, JobKind.FORMER_PATIENTS)]
    engine.dispose()
