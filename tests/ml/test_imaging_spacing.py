import numpy as np
import pytest
from pydicom import Dataset

from harness.dicoms import dicom_bytes, dicom_dataset
from trigpoint_ml.imaging.reader import read_header

DETECTOR = {"ImagerPixelSpacing": [0.11, 0.22]}
DISTANCES = {"DistanceSourceToDetector": 1650, "DistanceSourceToPatient": 1500}
MAGNIFIED = {"EstimatedRadiographicMagnificationFactor": 1.1}


def item(**attributes):
    dataset = Dataset()
    dataset.update(attributes)
    return dataset


def measures(*spacing):
    return item(PixelMeasuresSequence=[item(PixelSpacing=list(spacing))])


def region(x, y, x_unit=3):
    return item(PhysicalUnitsXDirection=x_unit, PhysicalUnitsYDirection=3, PhysicalDeltaX=x, PhysicalDeltaY=y)


def file_with(attributes):
    return dicom_bytes(dicom_dataset(np.zeros((2, 4, 6), np.uint8), **{"PixelSpacing": None} | attributes))


def spacing_of(tmp_path, content):
    (tmp_path / "image").write_bytes(content)
    return read_header(tmp_path / "image").spacing


@pytest.mark.parametrize(
    ("attributes", "x", "y", "source"),
    [
        ({"PixelSpacing": [0.1, 0.2]}, 0.2, 0.1, "PixelSpacing"),
        (DETECTOR, 0.22, 0.11, "ImagerPixelSpacing, at the detector"),
        (DETECTOR | MAGNIFIED, 0.2, 0.1, "ImagerPixelSpacing, divided by magnification 1.1"),
        (
            DETECTOR | {"EstimatedRadiographicMagnificationFactor": 0, "PixelSpacing": [0, 0]},
            *(0.22, 0.11, "ImagerPixelSpacing, at the detector"),
        ),
        (
            {"NominalScannedPixelSpacing": [0.11, 0.22]} | MAGNIFIED,
            *(0.2, 0.1, "NominalScannedPixelSpacing, divided by magnification 1.1"),
        ),
        (
            {"PixelSpacing": [0.11, 0.22]} | DETECTOR | MAGNIFIED,
            *(0.2, 0.1, "ImagerPixelSpacing, divided by magnification 1.1"),
        ),
        ({"PixelSpacing": [0.09, 0.18]} | DETECTOR | MAGNIFIED, 0.18, 0.09, "PixelSpacing, calibrated"),
        (
            {"PixelSpacing": [0.11, 0.22], "PixelSpacingCalibrationType": "FIDUCIAL"} | DETECTOR | MAGNIFIED,
            *(0.22, 0.11, "PixelSpacing, calibrated"),
        ),
        (DETECTOR | DISTANCES, 0.2, 0.1, "ImagerPixelSpacing, divided by magnification 1.1"),
        (
            DETECTOR | DISTANCES | {"EstimatedRadiographicMagnificationFactor": 1},
            *(0.2, 0.1, "ImagerPixelSpacing, divided by magnification 1.1"),
        ),
        *(
            (
                DETECTOR | DISTANCES | {"DistanceSourceToPatient": wrong},
                0.22,
                0.11,
                "ImagerPixelSpacing, at the detector",
            )
            for wrong in (0, 150, 1650, 1800)
        ),
        (
            {"PixelSpacing": [1, 1]} | DETECTOR,
            *(0.22, 0.11, "ImagerPixelSpacing in place of an implausible PixelSpacing of 1, at the detector"),
        ),
        ({"PixelSpacing": [1, 1]}, 1, 1, "PixelSpacing"),
        ({"SharedFunctionalGroupsSequence": [measures(1, 2)]}, 2, 1, "PixelSpacing in PixelMeasuresSequence"),
        (
            {"PerFrameFunctionalGroupsSequence": [measures(1, 2), measures(1, 2)]},
            *(2, 1, "PixelSpacing in PixelMeasuresSequence"),
        ),
        (
            {"SharedFunctionalGroupsSequence": [item(FramePixelDataPropertiesSequence=[item(**DETECTOR)])]},
            *(0.22, 0.11, "ImagerPixelSpacing in FramePixelDataPropertiesSequence, at the detector"),
        ),
        (
            {"SequenceOfUltrasoundRegions": [region(0.004, 0.05, x_unit=4), region(0.02, 0.03)]},
            *(0.2, 0.3, "PhysicalDeltaX and Y of the ultrasound region"),
        ),
    ],
)
def test_each_source_of_spacing(tmp_path, attributes, x, y, source):
    spacing = spacing_of(tmp_path, file_with(attributes))
    assert (spacing.x, spacing.y, spacing.source) == (pytest.approx(x), pytest.approx(y), source)


@pytest.mark.parametrize(
    "attributes",
    [
        {},
        {"PixelSpacing": ""},
        {"PixelSpacing": [0, 0.1]},
        {"PixelSpacing": [-0.1, 0.1]},
        {"PixelSpacing": 0.1},
        {"PerFrameFunctionalGroupsSequence": [measures(1, 2), measures(1, 3)]},
        {"SequenceOfUltrasoundRegions": [region(0.02, 0.02), region(0.01, 0.01)]},
    ],
)
def test_a_missing_or_ambiguous_spacing_is_unknown(tmp_path, attributes):
    assert spacing_of(tmp_path, file_with(attributes)) is None


@pytest.mark.parametrize(("modality", "is_known"), [("DX", False), ("OT", False), ("MR", True)])
def test_one_millimetre_is_a_placeholder_in_a_large_radiograph(tmp_path, modality, is_known):
    image = dicom_dataset(np.zeros((2400, 4), np.uint8), PixelSpacing=[1, 1], Modality=modality)
    assert bool(spacing_of(tmp_path, dicom_bytes(image))) == is_known


@pytest.mark.parametrize(("ratio", "aspect"), [([2, 1], 2), ([3, 4], 0.75), ([0, 0], 1), (None, 1)])
def test_the_aspect_is_height_over_width(tmp_path, ratio, aspect):
    assert spacing_of(tmp_path, file_with({"PixelAspectRatio": ratio})) is None
    assert read_header(tmp_path / "image").aspect == aspect


@pytest.mark.parametrize("malformed", [b"0,1,0,2", b"nan\\inf"])
def test_a_malformed_spacing_is_unknown(tmp_path, malformed):
    content = file_with({"PixelSpacing": [0.1, 0.2]}).replace(b"0.1\\0.2", malformed)
    assert spacing_of(tmp_path, content) is None
