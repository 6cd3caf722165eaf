"""Stored files that have rotted or gone: never used, named by a command, and mended."""

import numpy as np
import PIL.Image
import pytest

from harness.dicoms import dicom_bytes, dicom_dataset
from harness.reports import as_moved, placed
from harness.service import environment, trigpoint
from trigpoint_server.core.store import DamagedFileError, checksum_of
from trigpoint_server.models.images import Image
from trigpoint_server.models.releases import Release

PIXELS = np.random.default_rng(0).integers(0, 255, (60, 40), np.uint8)


def stored(site, checksum):
    return site.installation.settings.home / "store" / checksum[:2] / checksum


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[-1] ^= 1
    path.write_bytes(content)


def remove(path):
    path.unlink()


harms = pytest.mark.parametrize(("harm", "fault"), [(flip_a_bit, "is damaged"), (remove, "is missing")])


def run(site, *arguments):
    settings = site.installation.settings
    env = environment(home=settings.home, database_url=settings.database_url or "")
    return trigpoint(*arguments, env=env, check=False)


def refusal(answer):
    assert answer.status_code == 409, answer.text
    return answer.json()["detail"]


@harms
def test_an_image_that_is_not_whole_is_not_shown_retrieved_or_signed(site, harm, fault):
    image = dicom_dataset(PIXELS)
    case = site.add_case(dicom_bytes(image))
    harm(site.file_of(site.rows(Image)[0]))

    assert f"the image's file {fault}" in refusal(site.admin.get(f"/api/v1/cases/{case['id']}/pixels"))
    study = f"/dicomweb/ceph/studies/{image.StudyInstanceUID}"
    frame = f"{study}/series/{image.SeriesInstanceUID}/instances/{image.SOPInstanceUID}/frames/1"
    for path in (study, f"{study}/metadata", frame):
        assert fault in refusal(site.admin.get(path))
    points = as_moved(placed(40, 60, "ceph19"))
    assert fault in refusal(site.review(case, *points, sign=True))
    assert site.review(case, *points).status_code == 200, "a reviewer's work is still saved"


@harms
def test_a_release_that_is_not_whole_predicts_nothing_and_says_why(site, harm, fault):
    site.release()
    (release,) = site.rows(Release)
    harm(stored(site, release.files["weights.safetensors"]))

    case = site.add_case()
    assert case["state"] == "failed"
    assert f"weights.safetensors of release 1 {fault}" in case["error"]
    assert fault in refusal(site.admin.get(f"/api/v1/releases/{release.id}/archive"))
    harm(stored(site, release.files["model.json"]))
    assert fault in refusal(site.admin.get(f"/api/v1/releases/{release.id}/provenance"))


@harms
def test_check_store_reads_every_file_and_names_those_at_fault(site, harm, fault):
    site.release()
    for _ in range(3):
        site.add_case()
    assert "all 5 files match" in run(site, "check", "store").stdout
    image, weights = site.rows(Image)[1].file_checksum, site.rows(Release)[0].files["weights.safetensors"]
    for checksum in (image, weights):
        harm(stored(site, checksum))

    checked = run(site, "check", "store")

    assert checked.returncode == 1
    for line in ("2 of 5 files", f"{image} the image of case 2", f"{weights} a file of release 1 of ceph"):
        assert line in checked.stdout


def test_a_large_file_is_hashed_once_for_many_frames_and_again_when_it_changes(site, tmp_path, monkeypatch):
    store, hashed = site.installation.store, []
    (tmp_path / "cine").write_bytes(b"frames")
    checksum = store.put(tmp_path / "cine")
    monkeypatch.setattr("trigpoint_server.core.store._LARGE_BYTES", 1)
    monkeypatch.setattr("trigpoint_server.core.store.monotonic", lambda: 0)
    monkeypatch.setattr(
        "trigpoint_server.core.store.checksum_of", lambda at: hashed.append(at) or checksum_of(at)
    )

    for _ in range(3):
        store.verify(checksum)
    assert len(hashed) == 1

    stored(site, checksum).write_bytes(b"rot")
    with pytest.raises(DamagedFileError):
        store.verify(checksum)


def test_a_release_that_is_not_whole_does_not_become_the_active_one(site):
    first, second = site.release(), site.release()
    with site.installation.transaction() as session:
        release = session.get_one(Release, first)
        release.files = release.files | {"weights.safetensors": "0" * 64}

    for path in (f"{first}/activation", f"{second}/rollback"):
        answer = site.admin.post(f"/api/v1/releases/{path}", json={"reason": "a trial"})
        assert "weights.safetensors of release 1 is missing" in refusal(answer)
    assert [each.state for each in site.rows(Release)] == ["retired", "active"]


def test_cases_that_failed_are_predicted_once_the_files_are_restored(site, tmp_path):
    site.release()
    run(site, "backup", tmp_path / "backup.tar")
    flip_a_bit(stored(site, site.rows(Release)[0].files["weights.safetensors"]))
    assert site.add_case()["state"] == "failed"

    assert run(site, "restore", "--files-only", tmp_path / "backup.tar").returncode == 0
    site.work()

    assert (site.case(1)["state"], site.case(1)["landmarks"][0]["bin"] > 0) == ("open", True)


def as_a_pacs_sends_it(image):
    image.file_meta.SourceApplicationEntityTitle = "PACS"
    return dicom_bytes(image)


@harms
@pytest.mark.parametrize("written", [dicom_bytes, as_a_pacs_sends_it])
def test_sending_an_image_again_mends_it_and_its_case(site, harm, fault, written):
    site.release()
    image = dicom_dataset(PIXELS)
    site.stow(dicom_bytes(image))
    harm(site.file_of(site.rows(Image)[0]))
    site.work()
    assert fault in site.case(1)["error"]

    assert site.stow(written(image)).status_code == 200
    site.work()

    assert site.case(1)["state"] == "open"
    assert site.file_of(site.rows(Image)[0]).read_bytes() == written(image)
    assert run(site, "check", "store").returncode == 0


def test_a_signed_image_is_mended_under_its_signature_and_an_erasure_takes_the_remains(site):
    image = dicom_dataset(PIXELS, PatientID="ID-OF-THE-DAMAGED", ImageLaterality="L")
    case = site.sign_by_hand(site.add_case(dicom_bytes(image)))
    site.work()
    shown = site.admin.get("/api/v1/cases/1/pixels").content
    flip_a_bit(site.file_of(site.rows(Image)[0]))

    site.stow(as_a_pacs_sends_it(image))

    assert (site.case(1)["state"], site.case(1)["revision"]) == ("signed", case["revision"])
    assert site.admin.get("/api/v1/cases/1/pixels").content == shown
    site.admin.post("/api/v1/projects/ceph/erasures", json={"patient": image.PatientID}).raise_for_status()
    site.work()
    assert site.stored_files() == []


def test_importing_a_picture_again_mends_it_however_it_is_compressed(site, tmp_path):
    picture = tmp_path / "head.png"
    for level in (1, 0):
        for image in site.rows(Image):
            remove(site.file_of(image))
        PIL.Image.fromarray(PIXELS).save(picture, compress_level=level)
        site.import_([picture])

    (image,) = site.rows(Image)
    assert site.file_of(image).read_bytes() == picture.read_bytes()
