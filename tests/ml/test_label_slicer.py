"""Where Slicer puts an image. The positions of the pixel (43, 11) are those that SimpleITK 2.6 gives."""

import json

import numpy as np
import PIL.Image
import pytest
from pydicom import Dataset, uid

from harness.dicoms import dicom_bytes, dicom_dataset
from tests.label_files import markups, write_picture
from trigpoint_ml.errors import InputError
from trigpoint_ml.files.output import save
from trigpoint_ml.labels.formats.registry import Format
from trigpoint_ml.labels.image_files import ImageFiles
from trigpoint_ml.labels.label import Label, Status
from trigpoint_ml.labels.reader import read_labels
from trigpoint_ml.labels.writer import convert_labels

BOTH = {"PixelSpacing": [0.2, 0.3], "ImagerPixelSpacing": [0.4, 0.5]}
OBLIQUE = {"ImagePositionPatient": [5, -7, 9], "ImageOrientationPatient": [0, 0.6, 0.8, 1, 0, 0]}


def write_dicom(path, shape=(40, 64), **attributes):
    path.write_bytes(dicom_bytes(dicom_dataset(np.zeros(shape, np.uint8), **attributes)))
    return path


def read_beside(image, *positions, name="F.mrk.json", warn=pytest.fail, **options):
    file = image.with_name(name)
    file.write_text(markups(*((f"p{index}", each) for index, each in enumerate(positions))))
    return [label.point for label in read_labels(file, None, None, warn, **options)]


@pytest.mark.parametrize(
    ("attributes", "position"),
    [
        (BOTH, [21.5, 4.4, 0]),
        ({"PixelSpacing": [0.2, 0.3]}, [43, 11, 0]),
        (BOTH | {"SOPClassUID": uid.ComputedRadiographyImageStorage}, [21.5, 4.4, 0]),
        (BOTH | {"SOPClassUID": uid.SecondaryCaptureImageStorage}, [12.9, 2.2, 0]),
        (BOTH | OBLIQUE | {"SOPClassUID": uid.MRImageStorage}, [7.2, 0.74, 19.32]),
    ],
)
def test_a_dicom_image_lies_where_itk_puts_it(tmp_path, attributes, position):
    assert read_beside(write_dicom(tmp_path / "IM1", **attributes), position) == [pytest.approx((43, 11))]


@pytest.mark.parametrize(
    ("name", "orientation", "position", "upright"),
    [
        ("a.png", 1, [43, 11, 0], (43, 11)),
        ("a.bmp", 1, [43, 11, 0], (43, 11)),
        ("a.tif", 1, [4.3, 2.2, 0], (43, 11)),
        ("a.jpg", 1, [4.3, 2.2, 0], (43, 11)),
        ("a.jpg", 3, [4.3, 2.2, 0], (20, 28)),
        ("a.jpg", 6, [4.3, 2.2, 0], (28, 43)),
        ("a.jpg", 8, [4.3, 2.2, 0], (11, 20)),
    ],
)
def test_a_picture_lies_where_itk_puts_it(tmp_path, name, orientation, position, upright):
    exif = PIL.Image.Exif()
    exif[274] = orientation
    image = write_picture(tmp_path / name, (64, 40), dpi=(254, 127), exif=exif)
    assert read_beside(image, position) == [pytest.approx(upright)]


def test_a_spacing_that_was_changed_in_slicer_is_asked_for(tmp_path):
    image, positions = write_picture(tmp_path / "a.png"), [[5, 2, 0], [15, 8, 0], [10, 5, 0]]
    with pytest.raises(InputError, match=r"near the top left.*--slicer-spacing"):
        read_beside(image, *positions)
    with pytest.raises(InputError, match=r"outside the image.*--slicer-spacing"):
        read_beside(image, [500, 20, 0])
    assert read_beside(image, *positions, slicer_spacing_mm=0.1) == [(50, 20), (150, 80), (100, 50)]


def test_points_that_fit_two_spacings_are_not_guessed_at(tmp_path):
    image = write_dicom(tmp_path / "a.dcm", PixelSpacing=[0.1, 0.1])
    with pytest.raises(InputError, match=r"at 1 mm a pixel.*its own 0\.1 mm too"):
        read_beside(image, [4.3, 1.1, 0])
    assert read_beside(image, [4.3, 1.1, 0], slicer_spacing_mm=0.1) == [(43, 11)]


@pytest.mark.parametrize(("regions", "position"), [(1, [8.6, 3.3, 0]), (2, [43, 11, 0])])
def test_an_ultrasound_image_has_the_spacing_of_its_only_region(tmp_path, regions, position):
    """As in Slicer's DICOMImageSequencePlugin, which leaves an image of several regions at 1 mm."""
    region = Dataset()
    region.RegionSpatialFormat = region.RegionDataType = 1
    region.PhysicalUnitsXDirection = region.PhysicalUnitsYDirection = 3
    region.PhysicalDeltaX, region.PhysicalDeltaY = 0.02, 0.03
    ultrasound = {"SOPClassUID": uid.UltrasoundImageStorage, "Modality": "US", "PixelSpacing": None}
    image = write_dicom(tmp_path / "echo.dcm", SequenceOfUltrasoundRegions=[region] * regions, **ultrasound)

    labels = [Label("echo.dcm", "apex", (43, 11), "")]
    (text,) = convert_labels(labels, Format.SLICER, None, ImageFiles([image]), pytest.fail).values()

    assert json.loads(text)["markups"][0]["controlPoints"][0]["position"] == pytest.approx(position)
    assert read_beside(image, position) == [pytest.approx((43, 11))]


def test_a_file_that_could_be_of_several_images_or_frames_is_refused(tmp_path):
    cine = write_dicom(tmp_path / "cine.dcm", (4, 40, 64))
    with pytest.raises(InputError, match="has 4 frames; name one"):
        read_beside(cine, [43, 11, 2])
    write_picture(tmp_path / "other.png")
    with pytest.raises(InputError, match="name the file after its image"):
        read_beside(cine, [43, 11, 2])
    assert read_beside(cine, [43, 11, 2], name="cine.frame3.mrk.json") == [(43, 11)]


def test_raters_and_statuses_survive_being_saved_again_by_slicer(tmp_path):
    images = ImageFiles([write_dicom(tmp_path / "a.dcm", **BOTH), write_picture(tmp_path / "b.png")])
    labels = [
        Label("a.dcm", "apex", (43, 11), "", Status.UNCHECKED),
        Label("a.dcm", "base", (50, 30), "", Status.CONFIRMED, rater="first"),
        Label("b.png", "apex", None, "", Status.NOT_VISIBLE, rater="second"),
    ]
    save(convert_labels(labels, Format.SLICER_RAS, None, images, pytest.fail), tmp_path / "out")
    for file in (tmp_path / "out").rglob("*.json"):
        file.write_text(json.dumps({"markups": json.loads(file.read_text())["markups"]}))

    def facts(labels):
        return [(each.image, each.landmark, each.point, each.status, each.rater) for each in labels]

    assert facts(read_labels(tmp_path / "out", None, images)) == facts(labels)
