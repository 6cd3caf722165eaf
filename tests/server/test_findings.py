"""What is signed never changes. A correction of the image opens an amendment, and changes no signature."""

import csv
import io

import numpy as np
import pytest
from PIL import Image as Picture
from pydicom import dcmread

from harness.dicoms import dicom_bytes, dicom_dataset
from harness.reports import items_named
from tests.server.scripted_cases import ask, confirmed, read, save
from tests.server.test_flags import release_changed
from trigpoint_server.models.cases import Report, Result

PIXELS = np.add.outer(np.arange(400), np.arange(320)).astype(np.uint16)


@pytest.fixture
def dataset():
    return dicom_dataset(PIXELS, PatientID="ID-1", PatientName="First^Patient")


@pytest.fixture
def opened(site, dataset):
    site.release()
    return site.add_case(dicom_bytes(dataset))


@pytest.fixture
def signed(site, opened):
    case = site.sign(opened, moved(opened, "sella", 6, 8))
    site.work()
    return case


def moved(case, name, right, down=0):
    point = next(each for each in case["landmarks"] if each["name"] == name)
    return {"name": name, "status": "moved", "x": point["x"] + right, "y": point["y"] + down}


def send_again(site, dataset, **attributes):
    dataset.update(attributes)
    assert site.stow(dicom_bytes(dataset)).status_code == 200
    site.work()
    return site.case(1)


def findings(site):
    return site.get("/cases/1/findings")


def value(shown, name):
    return next(each["value"] for each in shown["measurements"] if each["name"] == name)


def amend(site, case, reason="A second look"):
    body = {"revision": case["revision"], "reason": reason}
    return site.admin.post("/api/v1/cases/1/amendment", json=body).raise_for_status().json()


def cancel(site, case):
    return site.admin.delete("/api/v1/cases/1/amendment", params={"revision": case["revision"]})


def exported(site):
    text = site.admin.get("/api/v1/projects/ceph/export").raise_for_status().text
    return list(csv.DictReader(io.StringIO(text)))


@pytest.mark.sql
def test_a_new_spacing_opens_an_amendment_and_leaves_the_signature(site, dataset, signed):
    before, rows = findings(site), exported(site)
    case = send_again(site, dataset, PixelSpacing=[0.625, 0.625])

    assert (case["state"], case["amendment"]) == (
        "open",
        "The spacing was corrected from 0.5 mm to 0.625 mm.",
    )
    assert case["revision"] > signed["revision"]
    assert value(case, "MW") == pytest.approx(1.25 * value(signed, "MW"))
    assert findings(site) == before | {"amendment": case["amendment"]}
    assert exported(site) == rows
    assert cancel(site, case).status_code == 409

    site.sign(case)
    assert value(findings(site)["findings"], "MW") == pytest.approx(1.25 * value(signed, "MW"))
    first, second = site.rows(Report)
    assert (first.findings.spacing.x, second.replaces_id) == (0.5, first.id)


def test_a_picture_uploaded_with_another_spacing_does_the_same(site):
    file = io.BytesIO()
    Picture.fromarray((PIXELS // 3).astype(np.uint8)).save(file, "PNG")

    def upload(spacing):
        files = {"files": ("a.png", file.getvalue())}
        site.admin.post(
            "/api/v1/projects/ceph/images", files=files, params={"spacing": spacing}
        ).raise_for_status()
        return site.case(1)

    signed = site.sign_by_hand(upload(0.5))
    assert upload(0.5) == signed
    assert (upload(0.6)["state"], findings(site)["findings"]["spacing"]["x"]) == ("open", 0.5)


@pytest.mark.sql
def test_another_patient_withdraws_the_result_and_the_next_is_filed_under_them(site, dataset, signed):
    case = send_again(site, dataset, PatientID="ID-2", PatientName="Second^Patient")
    old = findings(site)
    assert (case["state"], case["patient_name"]) == ("open", "Second^Patient")
    assert (old["findings"]["patient"]["name"], old["withdrawal"]) == (
        "First^Patient",
        "The patient was corrected.",
    )

    site.sign(case)
    site.work()
    new = findings(site)
    assert (new["findings"]["patient"]["id"], new["withdrawal"]) == ("ID-2", None)
    assert "First^Patient" not in str(new)
    reports = [dcmread(site.file_of(each)) for each in site.rows(Result) if each.dicom.modality == "SR"]
    assert [each.PatientID for each in reports] == ["ID-1", "ID-2"]
    (remarks,) = items_named(reports[1], "Qualitative Evaluations")
    assert "not a certified medical device" in items_named(remarks, "Notice")[0].TextValue


@pytest.mark.parametrize(
    "correction",
    [{"PixelSpacing": [0.6, 0.6]}, {"PatientName": "Other^Name"}, {"ImageLaterality": "L"}],
    ids=lambda correction: next(iter(correction)),
)
def test_nobody_signs_what_changed_behind_their_page(site, dataset, opened, correction):
    on_screen = site.review(opened, *confirmed(*site.project.protocol.names)).json()
    send_again(site, dataset, **correction)
    assert site.review(on_screen, sign=True).status_code == 409


def test_the_same_file_again_changes_nothing(site, dataset, signed):
    assert send_again(site, dataset) == signed
    dataset.private_block(0x0009, "A PACS", create=True).add_new(1, "LO", "its own number")
    assert send_again(site, dataset) == signed


def test_a_corrected_side_is_served(site, dataset, opened):
    send_again(site, dataset, ImageLaterality="R")
    address = f"/dicomweb/ceph/studies/{dataset.StudyInstanceUID}/metadata"
    assert site.admin.get(address).json()[0]["00200062"]["Value"] == ["R"]


def picture(site):
    return np.asarray(Picture.open(io.BytesIO(site.admin.get("/api/v1/cases/1/image").content)), int)


def test_a_corrected_polarity_is_shown_and_predicted(site, dataset, opened):
    before = picture(site)
    case = send_again(site, dataset, PhotometricInterpretation="MONOCHROME1")
    assert np.abs(picture(site) - (255 - before)).max() <= 1
    assert case["image_version"] != opened["image_version"]
    assert [each["kind"] for each in site.get("/cases/1/history")["entries"]].count("prediction") == 2


def test_a_corrected_window_reaches_an_open_case_and_a_signed_one_keeps_its_picture(site, dataset, opened):
    send_again(site, dataset, WindowCenter=300, WindowWidth=400)
    narrow = picture(site)
    assert (narrow[0, 99], narrow[300, 201]) == (0, 255)  # their values are 99 and 501

    signed = site.sign(site.case(1))
    assert send_again(site, dataset, WindowCenter=360, WindowWidth=720) == signed
    assert (picture(site) == narrow).all()


def test_the_last_signature_holds_during_an_amendment_which_can_be_cancelled(site, signed):
    before, rows = findings(site), exported(site)
    draft = site.review(amend(site, signed), moved(signed, "sella", 20)).json()
    assert (findings(site)["findings"], exported(site)) == (before["findings"], rows)

    assert cancel(site, signed).status_code == 409
    back = cancel(site, draft).json()
    for field in ("state", "landmarks", "measurements", "signature"):
        assert back[field] == signed[field]
    assert (findings(site), len(site.rows(Report))) == (before, 1)
    assert amend(site, back)["landmarks"] == signed["landmarks"]


def test_a_report_names_every_signer_and_what_each_changed(site, opened):
    first, second, third = (site.person(name) for name in ("first", "second", "third"))
    names = site.project.protocol.names
    save(first, 1, confirmed(*names)).raise_for_status()
    ask(first, 1).raise_for_status()
    tracing = [moved(opened, name, 20 if name == "menton" else 0) for name in names]
    save(second, 1, tracing, sign=True).raise_for_status()
    save(third, 1, [moved(opened, "menton", 20)], sign=True).raise_for_status()
    site.sign(amend(site, read(site.admin, 1)), moved(opened, "porion", 6, 8))

    signers = findings(site)["signers"]
    assert [(each["by"], each["role"]) for each in signers] == [
        ("first", "first opinion"),
        ("second", "second opinion"),
        ("third", "adjudicated"),
        ("admin", "amended"),
    ]
    assert signers[1]["changes"] == ["Disagreed on Menton."]
    assert (signers[3]["reason"], signers[3]["changes"][0]) == (
        "A second look",
        "Porion was moved by 5.0 mm.",
    )


def test_rejecting_an_amended_case_withdraws_its_findings(site, signed):
    body = {"revision": amend(site, signed)["revision"], "reason": "A frontal view"}
    site.admin.post("/api/v1/cases/1/rejection", json=body).raise_for_status()
    assert findings(site)["withdrawal"] == "The image was rejected."


def test_an_unsigned_case_has_no_findings(site, opened):
    assert site.admin.get("/api/v1/cases/1/findings").status_code == 404


def test_the_findings_keep_their_intervals_during_an_amendment(site, dataset, tmp_path):
    release_changed(site, tmp_path / "model", interval_factors={"SNA": 1.0})
    signed = site.sign(site.add_case(dicom_bytes(dataset)))
    intervals = {each["name"]: each["interval"] for each in signed["measurements"] if each["interval"]}
    assert list(intervals) == ["SNA"]
    amended = send_again(site, dataset, PixelSpacing=[0.6, 0.6])
    site.review(amended, moved(amended, "sella", 6, 8)).raise_for_status()
    assert findings(site)["intervals"] == intervals
