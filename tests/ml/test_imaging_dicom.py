import hashlib
import subprocess
import sys
from pathlib import Path

import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid

from harness.dicoms import dicom_bytes, dicom_dataset, dicom_facts, item
from harness.needs import real_data
from trigpoint_ml.geometry import Spacing
from trigpoint_ml.imaging.header import Header
from trigpoint_ml.imaging.reader import pixel_checksum, read_header, read_pixels

SAMPLES = Path(pydicom.__file__).parent / "data" / "test_files"
RAMP = np.array([[0, 100, 200], [300, 400, 1000]], np.uint16)
RAMP_SHOWN = [[0, 0.1, 0.2], [0.3, 0.4, 1]]


@pytest.fixture
def save(tmp_path):
    def saved(dataset):
        path = tmp_path / str(len(list(tmp_path.iterdir())))
        path.write_bytes(dicom_bytes(dataset))
        return path

    return saved


def table(first, bits, values):
    lut = item(LUTDescriptor=[len(values), first, bits])
    lut.add_new("LUTData", "OW", np.asarray(values, "<u2").tobytes())
    return [lut]


def test_header(save):
    dataset = dicom_dataset(
        RAMP,
        SOPInstanceUID="1.2.3",
        StudyInstanceUID="1.2",
        SeriesInstanceUID="1.2.4",
        SpecificCharacterSet="ISO_IR 100",
        PatientName="Müller^Jörg",
        PatientID="P1",
        IssuerOfPatientID="North",
        PixelSpacing=[0.2, 0.3],
    )
    radiograph = "1.2.840.10008.5.1.4.1.1.1.1"
    facts = dicom_facts(
        sop_instance_uid="1.2.3",
        sop_class_uid=radiograph,
        study_instance_uid="1.2",
        series_instance_uid="1.2.4",
        modality="DX",
        study_date="20240131",
        patient_id="P1",
        patient_issuer="North",
        patient_name="Müller^Jörg",
        bits_allocated="16",
    )
    assert read_header(save(dataset)) == Header(3, 2, 1, Spacing(0.3, 0.2, "PixelSpacing"), facts)


# Windows follow the formulas of DICOM PS3.3, C.11.2.1.
@pytest.mark.parametrize(
    ("attributes", "shown"),
    [
        ({}, RAMP_SHOWN),
        ({"PhotometricInterpretation": "MONOCHROME1"}, [[1, 0.9, 0.8], [0.7, 0.6, 0]]),
        ({"WindowCenter": 300.5, "WindowWidth": 401}, [[0, 0, 0.25], [0.5, 0.75, 1]]),
        ({"WindowCenter": [300.5, 9], "WindowWidth": [401, 9]}, [[0, 0, 0.25], [0.5, 0.75, 1]]),
        (
            {"WindowCenter": 300.5, "WindowWidth": 401, "PhotometricInterpretation": "MONOCHROME1"},
            [[1, 1, 0.75], [0.5, 0.25, 0]],
        ),
        (
            {"WindowCenter": -599.5, "WindowWidth": 801, "RescaleSlope": 2, "RescaleIntercept": -1000},
            [[0, 0.25, 0.5], [0.75, 1, 1]],
        ),
        (
            {"WindowCenter": 200, "WindowWidth": 400, "VOILUTFunction": "SIGMOID"},
            [[0.119203, 0.268941, 0.5], [0.731059, 0.880797, 0.999665]],
        ),
        ({"WindowWidth": 401}, RAMP_SHOWN),
        ({"WindowCenter": 0, "WindowWidth": 0}, RAMP_SHOWN),
        ({"RescaleSlope": "", "RescaleIntercept": ""}, RAMP_SHOWN),
        (
            {"VOILUTSequence": table(100, 8, np.arange(511) // 2)},
            np.divide([[0, 0, 50], [100, 150, 255]], 255),
        ),
        ({"ModalityLUTSequence": table(0, 16, np.arange(501))}, [[0, 0.2, 0.4], [0.6, 0.8, 1]]),
    ],
)
def test_pixels_are_as_a_viewer_shows_them(save, attributes, shown):
    pixels = read_pixels(save(dicom_dataset(RAMP, **attributes)))
    assert pixels.dtype == np.float32
    np.testing.assert_allclose(pixels, shown, atol=1e-6)


def test_signed_pixels_and_unused_bits(save):
    signed = dicom_dataset(RAMP.astype(np.int16) - 500)
    np.testing.assert_allclose(read_pixels(save(signed)), RAMP_SHOWN, atol=1e-6)
    with_overlay = dicom_dataset(RAMP | np.uint16([0x8000, 0, 0]), BitsStored=12, HighBit=11)
    np.testing.assert_allclose(read_pixels(save(with_overlay)), RAMP_SHOWN, atol=1e-6)


def test_colour_and_palette_become_luma(save):
    colours = np.array([[0, 0, 0], [255, 0, 0], [0, 255, 0], [255, 255, 255]], np.uint8)
    indices = np.array([[3, 1, 2], [0, 0, 1]], np.uint8)
    palette = dicom_dataset(indices, PhotometricInterpretation="PALETTE COLOR")
    for channel, values in zip(["Red", "Green", "Blue"], colours.T, strict=True):
        palette.add_new(f"{channel}PaletteColorLookupTableDescriptor", "US", [4, 0, 16])
        palette.add_new(f"{channel}PaletteColorLookupTableData", "OW", (values.astype("<u2") * 257).tobytes())
    for dataset in (palette, dicom_dataset(colours[indices])):
        np.testing.assert_allclose(read_pixels(save(dataset)), [[1, 0.299, 0.587], [0, 0, 0.299]], atol=1e-6)


@pytest.mark.parametrize("compressed", [False, True])
def test_each_frame_has_its_own_pixels_and_window(save, compressed):
    windows = [item(FrameVOILUTSequence=[item(WindowCenter=c, WindowWidth=401)]) for c in (200.5, 300.5)]
    dataset = dicom_dataset(np.stack([RAMP.T, RAMP[::-1].T]), PerFrameFunctionalGroupsSequence=windows)
    if compressed:
        dataset.compress(uid.RLELossless, encoding_plugin="pydicom")
    path = save(dataset)
    assert read_header(path).frames == 2
    np.testing.assert_allclose(read_pixels(path, 1).T, [[0, 0.25, 0.5], [0.75, 1, 1]])
    np.testing.assert_allclose(read_pixels(path, 2).T, [[0.5, 0.75, 1], [0, 0, 0.25]])


def test_a_bare_dataset_with_no_preamble(tmp_path):
    dataset = dicom_dataset(RAMP)
    del dataset.file_meta
    dataset.save_as(tmp_path / "bare", implicit_vr=True)
    np.testing.assert_allclose(read_pixels(tmp_path / "bare"), RAMP_SHOWN, atol=1e-6)


def test_the_checksum_never_changes(save):
    stored = b"(1, 2) <u2\n" + bytes([1, 0, 0, 1])
    assert pixel_checksum(save(dicom_dataset(np.uint16([[1, 256]])))) == hashlib.sha256(stored).hexdigest()


@pytest.mark.parametrize(
    ("original", "transcoded"),
    [
        ("MR_small", "MR_small_implicit"),
        ("MR_small", "MR_small_bigendian"),
        ("MR_small", "MR_small_padded"),
        ("MR_small", "MR_small_RLE"),
        ("MR_small", "MR_small_jp2klossless"),
        ("MR_small", "MR_small_jpeg_ls_lossless"),
        ("SC_rgb_rle", "SC_rgb_jpeg_gdcm"),
        ("SC_rgb_small_odd", "SC_rgb_small_odd_big_endian"),
        ("SC_rgb_jpeg", "SC_rgb_jpeg_dcmd"),
        ("rtdose", "rtdose_rle"),
    ],
)
def test_the_checksum_survives_other_programs_transcoding(original, transcoded):
    assert pixel_checksum(SAMPLES / f"{transcoded}.dcm") == pixel_checksum(SAMPLES / f"{original}.dcm")


def test_the_checksum_follows_the_values_alone(save, tmp_path):
    grey = np.array([[0, 10, 20], [30, 40, 250]], np.uint8)
    deflated = dicom_dataset(grey)
    deflated.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    corrected = dicom_dataset(grey, WindowCenter=9, WindowWidth=9, PhotometricInterpretation="MONOCHROME1")
    others = [
        dicom_dataset(v) for v in (grey.astype(np.uint16), grey.astype(np.int16), np.dstack([grey] * 3))
    ]
    paths = [save(dataset) for dataset in (deflated, corrected, *others)]
    for mode, name in [("L", "a.png"), ("RGBA", "b.png"), ("L", "c.bmp"), ("RGB", "d.bmp"), ("P", "e.tif")]:
        Image.fromarray(grey).convert(mode).save(tmp_path / name)
        paths.append(tmp_path / name)
    assert {pixel_checksum(path) for path in paths} == {pixel_checksum(save(dicom_dataset(grey)))}


def test_the_checksum_ignores_planar_configuration(save):
    colour = np.arange(24, dtype=np.uint8).reshape(2, 4, 3)
    planar = dicom_dataset(colour, PlanarConfiguration=1, PixelData=colour.transpose(2, 0, 1).tobytes())
    assert pixel_checksum(save(planar)) == pixel_checksum(save(dicom_dataset(colour)))


def test_the_checksum_tells_images_apart(save):
    negative = -RAMP.astype(np.int16)
    images = [RAMP, RAMP + 1, RAMP.reshape(3, 2), negative, negative.view(np.uint16)]
    images += [np.stack([RAMP.T, RAMP.T]), np.stack([RAMP.T, RAMP.T + 1])]
    assert len({pixel_checksum(save(dicom_dataset(image))) for image in images}) == len(images)


def test_jpeg_2000_whose_sign_differs_from_its_header(save):
    path = SAMPLES / "J2K_pixelrep_mismatch.dcm"
    decompressed = dicom_dataset(pydicom.dcmread(path).pixel_array)
    assert pixel_checksum(path) == pixel_checksum(save(decompressed))


def read_in_a_new_process(paths):
    script = (
        "import logging, pathlib, sys\n"
        "from trigpoint_ml.imaging.reader import *\n"
        "logging.basicConfig(level=logging.DEBUG)\n"
        "for path in map(pathlib.Path, sys.argv[1:]):\n"
        "    print(read_header(path).dicom.modality, read_pixels(path).shape, pixel_checksum(path))\n"
    )
    return subprocess.run([sys.executable, "-c", script, *paths], capture_output=True, text=True, check=True)


def test_an_invalid_value_reaches_no_log(tmp_path):
    whole = dicom_bytes(dicom_dataset(RAMP, StudyInstanceUID="1.2.3456"))
    (tmp_path / "a").write_bytes(whole.replace(b"1.2.3456", b"Jane Doe"))
    assert read_in_a_new_process([tmp_path / "a"]).stderr == ""


def test_files_from_a_real_scanner_are_read_quietly():
    result = read_in_a_new_process(real_data("sunnybrook").glob("*/*.dcm"))
    assert result.stderr == ""
    lines = set(result.stdout.splitlines())
    assert len(lines) == 40
    assert all(line.startswith("MR (256, 256)") for line in lines)
