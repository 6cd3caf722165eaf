"""Every command and the Python interface give an image the same spacing."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

import trigpoint as library
from harness.dicoms import dicom_bytes, dicom_dataset
from harness.fixed_model import FixedNetworks, write_fixed_model
from harness.service import trigpoint
from tests.faces import RELEASED_CEPH19, textbook_face
from trigpoint_ml.pipeline.card import read_card
from trigpoint_ml.pipeline.model import TrainedModel
from trigpoint_ml.protocols.protocol import load_protocol
from trigpoint_ml.uncertainty.familiarity import Familiarity

CEPH = ("--protocol", "ceph19")
ASPECT_ONLY = {"PixelSpacing": None, "PixelAspectRatio": [2, 1]}
AT_DETECTOR = {"PixelSpacing": None, "ImagerPixelSpacing": [0.5, 0.5]}


@pytest.fixture(autouse=True)
def _in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "images").mkdir()


@pytest.fixture
def model(tmp_path, monkeypatch):
    def load(folder, device):
        card = read_card(folder)
        return TrainedModel(card, FixedNetworks(card.protocol, device))

    monkeypatch.setattr("trigpoint_ml.pipeline.model.load_model", load)
    return write_fixed_model(tmp_path / "model", minds_scale=True)


def write_image(rows=400, **attributes):
    noise = np.random.default_rng(0).integers(0, 255, (rows, 360), np.uint8)
    Path("images/a.dcm").write_bytes(dicom_bytes(dicom_dataset(noise, **attributes)))


def write_points(name, aspect=1, right=0, **columns):
    """The textbook face, in pixels that are 0.5 mm wide."""
    face = textbook_face(mm_a_pixel=0.5, aspect=aspect)
    with Path(name).open("w", newline="") as file:
        rows = (["a.dcm", landmark, x + right, y, *columns.values()] for landmark, (x, y) in face.items())
        csv.writer(file).writerows([["image", "landmark", "x", "y", *columns], *rows])
    return name


def measured(labels, *options):
    rows = csv.DictReader(trigpoint("measure", labels, *CEPH, *options).stdout.splitlines())
    return {row["measurement"]: (float(row["value"]), row["class"], row.get("caveat", "")) for row in rows}


def predicted(model, *options):
    said = trigpoint("predict", model, "images", "--out", "predicted.csv", *options).stderr
    with Path("predicted.csv").open() as file:
        return list(csv.DictReader(file)), " ".join(said.split())


@pytest.mark.parametrize(
    ("attributes", "aspect", "columns", "options"),
    [
        ({}, 1, {"spacing_x": 0.3, "spacing_y": 0.3}, ["--spacing", 0.1]),
        ({"PixelSpacing": [1, 0.5]}, 2, {}, []),
        ({"PixelSpacing": None}, 1, {"spacing_x": 0.5, "spacing_y": 0.5}, ["--spacing", 0.1]),
        ({"PixelSpacing": [2, 2]}, 1, {"spacing_x": 0.5, "spacing_y": 0.5, "spacing_basis": "ruler"}, []),
        (ASPECT_ONLY, 2, {}, ["--spacing", 0.5]),
    ],
    ids=["the file's", "not square", "the labels'", "a ruler's", "given, with an aspect"],
)
def test_measure_evaluate_and_convert_agree(attributes, aspect, columns, options):
    write_image(**attributes)
    labels, options = write_points("labels.csv", aspect, **columns), ["--images", "images", *options]
    found = measured(labels, *options)
    assert (found["SNA"], found["OVERJET"]) == ((82, "normal", ""), (3, "normal", ""))

    ten_pixels_off = write_points("off.csv", aspect, right=10)
    summary = json.loads(trigpoint("evaluate", ten_pixels_off, "--labels", labels, "--json", *options).stdout)
    assert (summary["mean_error"], summary["unit"]) == (pytest.approx(5), "mm")

    trigpoint("convert", labels, "--to", "coco", "--out", "labels.json", *options)
    assert measured("labels.json") == found


@pytest.mark.slow
def test_compare_reads_the_images_spacing():
    write_image()
    labels, off = write_points("labels.csv"), write_points("off.csv", right=10)
    said = trigpoint("compare", off, "--labels", labels, "--images", "images", "--out", "runs.html").stdout
    assert "mean error, mm" in said
    assert "5.0" in said


@pytest.mark.parametrize("format_", ["csv", "coco", "cvat"])
@pytest.mark.parametrize(
    ("attributes", "aspect", "overjet"),
    [(ASPECT_ONLY, 2, (6, "", "")), (AT_DETECTOR, 1, (3, "", "magnified"))],
    ids=["aspect", "magnified"],
)
def test_what_a_file_says_of_its_pixels_travels_with_the_labels(attributes, aspect, overjet, format_):
    write_image(**attributes)
    labels = write_points("labels.csv", aspect)
    trigpoint("convert", labels, "--to", format_, "--out", "converted", "--images", "images")
    for found in (measured(labels, "--images", "images"), measured("converted")):
        assert (found["SNA"], found["OVERJET"]) == ((82, "normal", ""), overjet)


def test_an_implausible_scale_is_named():
    done = trigpoint("measure", write_points("labels.csv"), *CEPH, "--spacing", 0.05)
    said = " ".join(done.stderr.split())
    assert "a.dcm: The scale is implausible: it makes the landmarks span 12 mm" in said
    assert "Give --images" in said
    assert "a.dcm,OVERJET,0.300,mm,,implausible scale" in done.stdout


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"spacing_x": 1, "spacing_y": 1, "spacing_basis": "film"}, "spacing_basis is 'film'"),
        ({"pixel_aspect": 0}, "pixel_aspect is 0"),
    ],
)
def test_a_bad_cell_is_named(columns, cause):
    done = trigpoint("measure", write_points("labels.csv", **columns), *CEPH, check=False)
    assert done.returncode == 1
    assert f"line 2: {cause}" in done.stderr


def test_a_missing_image_is_not_given_the_operators_spacing():
    write_image()
    Path("other.csv").write_text("image,landmark,x,y\nb.dcm,sella,5,5\n")
    for command in (("measure", "other.csv", *CEPH), ("evaluate", "other.csv", "--labels", "other.csv")):
        done = trigpoint(*command, "--images", "images", "--spacing", 0.1, check=False)
        assert (done.returncode, "b.dcm" in done.stderr) == (1, True)


@pytest.mark.parametrize("spacing", [None, 0.5])
def test_a_model_sees_the_true_shape_of_an_image_with_an_aspect(model, spacing):
    write_image()
    predicted(model)
    square = measured("predicted.csv")

    write_image(200, **ASPECT_ONLY)
    rows, _ = predicted(model, *(["--spacing", spacing] if spacing else []))
    assert measured("predicted.csv")["SNA"][0] == pytest.approx(square["SNA"][0], abs=0.2)
    sella = library.load_model(model, device="cpu").predict("images/a.dcm", spacing=spacing)["sella"]
    assert (sella.x, sella.y) == pytest.approx((float(rows[0]["x"]), float(rows[0]["y"])), abs=1e-3)


def test_predictions_of_a_magnified_image_give_lengths_no_class(model):
    write_image(**AT_DETECTOR)
    predicted(model)
    assert measured("predicted.csv")["OVERJET"][1:] == ("", "magnified")


def test_an_implausible_scale_flags_every_point(model):
    write_image(PixelSpacing=[0.05, 0.05])
    rows, said = predicted(model)
    assert {(row["reason"], row["typical_error_low_mm"]) for row in rows} == {("implausible scale", "")}
    assert "The scale is implausible" in said


def test_an_unfamiliar_image_gets_no_class_and_no_typical_error(model):
    write_image()
    rows, _ = predicted(model)
    assert all(row["typical_error_low_mm"] for row in rows)
    assert measured("predicted.csv")["ANB"][1]

    knows_nothing = Familiarity(usual=[0] * 19, limit=-100)
    card = read_card(model).model_copy(update={"familiarity": knows_nothing})
    (model / "model.json").write_text(card.model_dump_json())
    rows, _ = predicted(model)
    assert not any(row["typical_error_low_mm"] for row in rows)
    assert {each[1:] for each in measured("predicted.csv").values()} == {("", "unfamiliar image")}


def test_other_modalities_are_refused_by_a_released_model_too(model):
    write_fixed_model(model, load_protocol(RELEASED_CEPH19), minds_scale=True)
    assert read_card(model).protocol == load_protocol("ceph19")
    write_image(Modality="CT")
    done = trigpoint("predict", model, "images", "--out", "predicted.csv", check=False)
    assert (done.returncode, "its modality is CT" in done.stderr) == (1, True)
    with pytest.raises(library.InputError, match="its modality is CT"):
        library.load_model(model, device="cpu").predict("images/a.dcm")
