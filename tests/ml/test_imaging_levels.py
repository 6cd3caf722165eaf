import numpy as np
import pytest
from PIL import Image

from harness.dicoms import dicom_bytes, dicom_dataset
from trigpoint_ml.imaging.reader import read_pixels
from trigpoint_ml.imaging.viewer_levels import read_levels

RAMP = np.arange(0, 60000, 5).reshape(100, 120)
WINDOW = {"WindowCenter": 20000, "WindowWidth": 8000}


def windowed(levels):
    return ((levels.values - levels.black) / (levels.white - levels.black)).clip(0, 1)


@pytest.mark.parametrize(
    ("pixels", "attributes"),
    [
        (RAMP.astype(np.uint16), WINDOW),
        (RAMP.astype(np.uint16), {}),
        (RAMP.astype(np.uint16), WINDOW | {"PhotometricInterpretation": "MONOCHROME1"}),
        ((RAMP - 30000).astype(np.int16), WINDOW | {"RescaleSlope": -2, "RescaleIntercept": 100}),
        ((RAMP // 20).astype(np.uint16), {"WindowCenter": 0, "WindowWidth": 20000}),
    ],
    ids=["window", "no window", "inverted", "signed and rescaled", "window wider than the pixels"],
)
def test_the_default_looks_as_the_model_saw_it_and_no_level_is_lost(tmp_path, pixels, attributes):
    path = tmp_path / "ramp.dcm"
    path.write_bytes(dicom_bytes(dicom_dataset(pixels, **attributes)))
    levels = read_levels(path, 1, "ramp")

    assert windowed(levels) == pytest.approx(read_pixels(path), abs=1e-3)
    assert len(np.unique(levels.values)) == len(np.unique(pixels))


def test_a_sigmoid_window_keeps_its_shape(tmp_path):
    path = tmp_path / "ramp.dcm"
    path.write_bytes(dicom_bytes(dicom_dataset(RAMP.astype(np.uint16), VOILUTFunction="SIGMOID", **WINDOW)))
    expected = 1 / (1 + np.exp(-4 * (RAMP - 20000) / 8000))  # DICOM PS3.3 C.11.2.1.3.1
    assert windowed(read_levels(path, 1, "ramp")) == pytest.approx(expected, abs=1e-3)


def test_a_16_bit_png_keeps_every_level(tmp_path):
    Image.fromarray(RAMP.astype(np.uint16)).save(tmp_path / "ramp.png")
    assert windowed(read_levels(tmp_path / "ramp.png", 1, "ramp")) == pytest.approx(
        RAMP / RAMP.max(), abs=1e-5
    )
