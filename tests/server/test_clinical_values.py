"""What the page and the PACS are told of a value: its norm, its scale, and when it has no class."""

import csv
import io
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations
from pydicom import dcmread

from harness.dicoms import dicom_bytes, dicom_dataset
from harness.fixed_model import write_fixed_model
from harness.reports import as_moved, groups_in, items_named, validator_errors
from tests.faces import RELEASED_CEPH19, textbook_face
from trigpoint_ml.geometry import Spacing
from trigpoint_ml.pipeline.card import read_card
from trigpoint_ml.protocols.protocol import load_protocol
from trigpoint_ml.uncertainty.familiarity import Familiarity
from trigpoint_server.cases.protocol_versions import update_built_in_protocols
from trigpoint_server.models.cases import Result
from trigpoint_server.models.images import Image
from trigpoint_server.models.job_registry import JobKind
from trigpoint_server.models.jobs import Job, JobState
from trigpoint_server.models.projects import Project

MIGRATIONS = Path(__file__).parents[2] / "migrations" / "trigpoint_migrations" / "versions"
ASPECT_ONLY = {"PixelSpacing": None, "PixelAspectRatio": [2, 1]}
AT_DETECTOR = {"PixelSpacing": None, "ImagerPixelSpacing": [0.55, 0.55]}
DISTANCES = {"DistanceSourceToDetector": 1650, "DistanceSourceToPatient": 1500}


def radiograph(rows=400, **attributes):
    return dicom_dataset(np.random.default_rng(0).integers(0, 255, (rows, 360), np.uint8), **attributes)


def traced(site, image, aspect=1):
    """A case with the textbook face on it, in pixels that are 0.5 mm wide."""
    case = site.add_case(dicom_bytes(image))
    face = textbook_face(mm_a_pixel=0.5, aspect=aspect)
    hidden = [
        {"name": name, "status": "not_visible"} for name in site.project.protocol.names if name not in face
    ]
    return site.review(case, *as_moved(face), *hidden).raise_for_status().json()


def value(case, name):
    (found,) = (each for each in case["measurements"] if each["name"] == name)
    return round(found["value"], 3), found["class"], found["caveat"]


def calibrate(site, case, millimetres, end=(220, 30)):
    ends = {"start": {"x": 20, "y": 30}, "end": dict(zip("xy", end, strict=True))}
    body = {"revision": case["revision"], "millimetres": millimetres} | ends
    return site.admin.put(f"/api/v1/cases/{case['id']}/spacing", json=body)


def sent_again(site, case, image):
    assert site.stow(dicom_bytes(image)).status_code == 200
    return site.case(case["id"])


def results_of(site, case):
    """The paths of its structured report and its presentation state."""
    site.sign(case)
    site.work()
    return [site.file_of(each) for each in site.rows(Result)]


def number_in(group):
    (number,) = (each for each in group.values() if each.ValueType == "NUM")
    return number


def test_a_textbook_face_goes_to_the_pacs_as_normal_with_its_bounds(site):
    path, _ = results_of(site, traced(site, radiograph()))
    groups = groups_in(dcmread(path))
    textbook = {"SNA": (80, 84), "SNB": (78, 82), "ANB": (0, 4), "FHA": (27, 37), "OVERJET": (1, 4)}
    for name, bounds in textbook.items():
        number = number_in(groups[name])
        properties = {each.ConceptNameCodeSequence[0].CodeValue: each for each in number.ContentSequence}
        # PS3.16: TID 310 and 312, and CID 223.
        assert properties["121402"].ConceptCodeSequence[0].CodeMeaning == "Normal"
        limits = [properties[code].MeasuredValueSequence[0] for code in ("385524004", "371933006")]
        assert tuple(each.NumericValue for each in limits) == bounds
        unit = number.MeasuredValueSequence[0].MeasurementUnitsCodeSequence
        assert all(each.MeasurementUnitsCodeSequence == unit for each in limits)
    assert "Steiner 1953" in items_named(number_in(groups["SNA"]), "Normal Range Authority")[0].TextValue
    assert "ContentSequence" not in number_in(groups["MW"])
    assert validator_errors(path) == []


def test_a_magnified_length_has_no_class_in_the_pacs_or_in_an_export(site):
    case = traced(site, radiograph(**AT_DETECTOR))
    assert (value(case, "OVERJET"), value(case, "SNA")) == ((3.3, None, "magnified"), (82, "normal", None))
    path, _ = results_of(site, case)
    overjet = groups_in(dcmread(path))["OVERJET"]
    assert "ContentSequence" not in number_in(overjet)
    assert overjet["Caveat"].ConceptCodeSequence[0].CodeValue == "magnified"
    assert validator_errors(path) == []
    assert value(site.case(case["id"]), "OVERJET") == (3.3, None, "magnified")
    assert {row["spacing_basis"] for row in exported(site)} == {"detector"}


def exported(site):
    answer = site.admin.get("/api/v1/projects/ceph/export", params={"format": "csv"}).raise_for_status()
    return list(csv.DictReader(io.StringIO(answer.text)))


def test_the_two_distances_give_the_magnification(site):
    assert value(traced(site, radiograph(**AT_DETECTOR, **DISTANCES)), "OVERJET") == (3, "normal", None)


def test_an_aspect_shapes_the_angles_the_ruler_and_the_presentation_state(site):
    case = traced(site, radiograph(200, **ASPECT_ONLY), aspect=2)
    assert (value(case, "SNA"), case["pixel_aspect"]) == ((82, "normal", None), 2)
    _, state = results_of(site, case)
    assert dcmread(state).DisplayedAreaSelectionSequence[0].PresentationPixelAspectRatio == [2, 1]
    assert {float(row["pixel_aspect"]) for row in exported(site)} == {2}

    other = traced(site, radiograph(200, **ASPECT_ONLY), aspect=2)
    other = calibrate(site, other, 50, end=(80, 70)).json()  # 60 by 80 widths
    assert (other["spacing_mm"]["x"], other["spacing_mm"]["y"]) == (0.5, 1)


def test_the_model_sees_the_aspect(site):
    site.release()
    square = site.add_case(dicom_bytes(radiograph()))
    squeezed = site.add_case(dicom_bytes(radiograph(200, **ASPECT_ONLY)))
    assert value(squeezed, "SNA")[0] == pytest.approx(value(square, "SNA")[0], abs=0.2)


def test_a_corrected_aspect_opens_an_amendment(site):
    image = radiograph(200, PixelSpacing=None)
    case = site.sign(traced(site, image, aspect=2))
    image.PixelAspectRatio = [2, 1]
    amended = sent_again(site, case, image)
    assert (amended["state"], value(amended, "SNA")[0]) == ("open", 82)
    assert "shape of the pixels" in amended["amendment"]
    assert site.get(f"/cases/{case['id']}/findings")["findings"]["pixel_aspect"] == 1


@pytest.mark.parametrize(
    "attributes", [AT_DETECTOR, {"PixelSpacing": [0.4, 0.4]}], ids=["detector", "stated"]
)
def test_a_ruler_replaces_any_spacing_until_the_file_states_a_new_one(site, attributes):
    image = radiograph(**attributes)
    case = calibrate(site, traced(site, image), 100).raise_for_status().json()
    assert value(case, "OVERJET") == (3, "normal", None)

    assert sent_again(site, case, image)["revision"] == case["revision"]
    image.PatientName = "Corrected^Name"
    assert sent_again(site, case, image)["spacing_mm"] == case["spacing_mm"]
    image.PixelSpacing = [0.6, 0.6]
    assert value(sent_again(site, case, image), "OVERJET") == (3.6, "normal", None)


def test_a_spacing_that_is_no_longer_magnified_opens_an_amendment(site):
    image = radiograph(**AT_DETECTOR)
    case = site.sign(traced(site, image))
    image.PixelSpacing, image.PixelSpacingCalibrationType = [0.55, 0.55], "FIDUCIAL"
    amended = sent_again(site, case, image)
    assert (amended["state"], value(amended, "OVERJET")) == ("open", (3.3, "normal", None))
    assert "from 0.55 mm at the detector to 0.55 mm" in amended["amendment"]


def test_a_slip_on_the_ruler_is_named_and_can_be_corrected(site):
    case = calibrate(site, traced(site, radiograph(PixelSpacing=None)), 10).json()
    assert "implausible: it makes the landmarks span 12 mm" in case["scale_warning"]
    assert value(case, "OVERJET") == (0.3, None, "implausible scale")

    one_mark = calibrate(site, case, 100, end=(20, 30))
    assert (one_mark.status_code, "20 pixels apart" in one_mark.text) == (422, True)
    case = calibrate(site, case, 100).json()
    assert (case["scale_warning"], value(case, "OVERJET")) == (None, (3, "normal", None))


def test_a_given_spacing_serves_and_corrects_only_an_image_that_states_none(site):
    def uploaded(image, spacing):
        files = {"files": ("a.dcm", dicom_bytes(image))}
        site.admin.post(
            "/api/v1/projects/ceph/images", params={"spacing": spacing}, files=files
        ).raise_for_status()
        (case,) = site.cases(sop_instance_uid=image.SOPInstanceUID)
        return [site.case(case["id"])["spacing_mm"][axis] for axis in "xy"]

    stated, shaped = radiograph(), radiograph(**ASPECT_ONLY)
    assert [uploaded(stated, each) for each in (0.1, 0.2)] == [[0.5, 0.5], [0.5, 0.5]]
    assert [uploaded(shaped, each) for each in (0.1, 0.2)] == [[0.1, 0.2], [0.2, 0.4]]


@pytest.mark.parametrize("modality", ["CT", "MR", "US"])
def test_other_modalities_make_no_case(site, modality):
    assert site.stow(dicom_bytes(radiograph(Modality=modality))).status_code == 200
    assert site.cases() == []


def test_an_unfamiliar_image_shows_no_class_until_its_points_are_checked(site, tmp_path):
    folder = write_fixed_model(tmp_path / "model")
    card = read_card(folder).model_copy(update={"familiarity": Familiarity(usual=[0] * 19, limit=-100)})
    (folder / "model.json").write_text(card.model_dump_json())
    site.release(folder)
    case = site.add_case(dicom_bytes(radiograph()))
    assert {(each["class"], each["caveat"]) for each in case["measurements"]} == {(None, "unfamiliar image")}
    assert not any(each["typical_error_mm"] for each in case["landmarks"])

    checked = [{"name": name, "status": "confirmed"} for name in ("sella", "nasion", "a_point")]
    case = site.review(case, *checked).json()
    assert [each["name"] for each in case["measurements"] if each["class"]] == ["SNA"]


def test_a_released_project_and_model_take_the_corrected_norms_and_signatures_keep_theirs(site, tmp_path):
    project = site.add_project("old", RELEASED_CEPH19)
    site.project = project
    site.release(write_fixed_model(tmp_path / "model", load_protocol(RELEASED_CEPH19)))

    def arrives():
        image = radiograph()
        site.stow(dicom_bytes(image), slug="old")
        site.work()
        case = site.case(site.cases("old", sop_instance_uid=image.SOPInstanceUID)[0]["id"])
        assert case["release"] == 1
        return site.review(case, *as_moved(textbook_face(mm_a_pixel=0.5))).raise_for_status().json()

    signed, unsigned = site.sign(arrives()), arrives()
    with site.installation.transaction() as session:
        session.get_one(Project, project.id).built_in = "ceph19"
    with site.installation.transaction() as session:
        update_built_in_protocols(session)

    assert value(site.case(signed["id"]), "ANB") == (2, "below", None)
    for case in (site.case(unsigned["id"]), arrives()):
        assert (value(case, "ANB"), value(case, "OVERJET")) == ((2, "normal", None), (3, "normal", None))


@pytest.mark.sql
def test_an_upgrade_corrects_the_spacings_that_the_release_misread(site):
    def as_released(attributes, spacing, aspect=1):
        case = traced(site, radiograph(400 // aspect, **attributes), aspect)
        with site.installation.transaction() as session:
            image = session.get_one(Image, site.rows(Image)[-1].id)
            image.spacing, image.dicom = spacing, replace(image.dicom, pixel_aspect=1)
        return site.case(case["id"])

    magnified = Spacing(0.55, 0.55, "ImagerPixelSpacing, at the detector")
    cases = [
        site.sign(as_released(ASPECT_ONLY, None, aspect=2)),
        as_released(AT_DETECTOR | DISTANCES, magnified),
        site.sign(as_released(AT_DETECTOR | DISTANCES, magnified)),
        as_released(AT_DETECTOR | {"PixelSpacing": [1, 1]}, Spacing(1, 1, "PixelSpacing, calibrated")),
        site.sign(as_released({"PixelSpacing": None}, Spacing(0.5, 0.5, "measured on a ruler by admin"))),
    ]
    certain = traced(site, radiograph(PerformedProcedureStepStartDate="20240131"))
    with site.installation.transaction() as session:
        image = session.get_one(Image, site.rows(Image)[-1].id)
        image.dicom = replace(image.dicom, procedure_step_date="")
    (migration,) = MIGRATIONS.glob("*_read_stored_headers_again.py")
    with (
        site.installation.engine.begin() as connection,
        Operations.context(MigrationContext.configure(connection)),
    ):
        runpy.run_path(migration)["upgrade"]()
    site.work()

    (job,) = site.rows(Job, Job.kind == JobKind.REREAD)
    assert (job.state, len(job.payload["images"])) == (JobState.SUCCEEDED, len(cases) + 1)
    assert len(site.admin.get("/dicomweb/ceph/series?PerformedProcedureStepStartDate=20240131").json()) == 1
    cases = [site.case(each["id"]) for each in cases]
    assert [(each["state"], value(each, "OVERJET")) for each in cases] == [
        ("open", (6, None, None)),
        ("open", (3, "normal", None)),
        ("signed", (3.3, None, "magnified")),
        ("open", (3.3, None, "magnified")),
        ("signed", (3, "normal", None)),
    ]
    assert value(cases[0], "SNA")[0] == 82
    assert site.case(certain["id"]) == certain
