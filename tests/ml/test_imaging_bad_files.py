import io
import struct
import subprocess
from pathlib import Path

import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate, get_frame
from pydicom.pixels import get_decoder

from harness.dicoms import dicom_bytes, dicom_dataset
from harness.needs import dcmtk
from trigpoint_ml.errors import InputError
from trigpoint_ml.imaging.dicom import file
from trigpoint_ml.imaging.dicom.image import read_sop_uids
from trigpoint_ml.imaging.limits import NoPixelsError, TooLargeError, TransferSyntaxError, as_input_error
from trigpoint_ml.imaging.reader import pixel_checksum, read_header, read_pixels

SAMPLES = Path(pydicom.__file__).parent / "data" / "test_files"
NOISE = np.random.default_rng(0).integers(0, 256, (20, 30), np.uint8)
COMPRESSED = ["MR_small_RLE", "MR_small_jp2klossless", "MR_small_jpeg_ls_lossless"]
COMPRESSED += ["SC_rgb_jpeg_gdcm", "SC_rgb_jpeg_dcmtk"]


@pytest.fixture
def refusal(tmp_path):
    def refused(content, read=pixel_checksum):
        (tmp_path / "stored").write_bytes(content)
        with pytest.raises(InputError, match=r"^scan 7: ") as caught:
            read(tmp_path / "stored", name="scan 7")
        return caught.value

    return refused


def encoded(kind):
    file = io.BytesIO()
    Image.fromarray(NOISE).save(file, kind)
    return file.getvalue()


def in_syntax(syntax):
    dataset = dicom_dataset(NOISE)
    dataset.file_meta.TransferSyntaxUID = syntax
    return dicom_bytes(dataset)


def with_stream(sample, change):
    dataset = pydicom.dcmread(SAMPLES / f"{sample}.dcm")
    dataset.PixelData = encapsulate([change(get_frame(dataset.PixelData, 0))])
    return dicom_bytes(dataset)


@pytest.mark.parametrize("read", [read_header, read_pixels, pixel_checksum])
def test_what_is_no_image(refusal, tmp_path, read):
    assert "is empty" in str(refusal(b"", read))
    assert "not an image" in str(refusal(b"image,landmark,x,y\n", read))
    assert "not an image" in str(refusal(encoded("GIF"), read))
    with pytest.raises(InputError, match=r"absent\.png: cannot be read"):
        read(tmp_path / "absent.png")


@pytest.mark.parametrize(
    "syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian]
)
def test_dicom_cut_off_anywhere(refusal, syntax):
    whole = in_syntax(syntax)
    for length in range(132, len(whole) - 2, 5):
        error = refusal(whole[:length], read_header)
        assert type(error) is InputError
        assert "cut off" in str(error)


@pytest.mark.parametrize("read", [read_pixels, pixel_checksum])
@pytest.mark.parametrize("kind", ["PNG", "JPEG", "BMP", "TIFF"])
def test_a_picture_cut_off_anywhere(refusal, kind, read):
    whole = encoded(kind)
    for length in range(4, len(whole) - 24, 13):
        assert "cut off" in str(refusal(whole[:length], read))


@pytest.mark.parametrize("sample", COMPRESSED)
def test_compressed_dicom_cut_off(refusal, sample):
    assert "cut off" in str(refusal((SAMPLES / f"{sample}.dcm").read_bytes()[:-300], read_header))


@pytest.mark.parametrize("sample", COMPRESSED)
def test_a_cut_off_stream_in_a_whole_file(refusal, capfd, sample):
    assert "cut off" in str(refusal(with_stream(sample, lambda stream: stream[:-300])))
    assert capfd.readouterr().err == ""


def test_lossless_jpeg_that_ends_early_is_not_taken_for_whole(refusal):
    assert "damaged" in str(refusal(with_stream("SC_rgb_jpeg_gdcm", lambda s: s[:-300] + b"\xff\xd9")))


def test_pixel_data_shorter_than_declared_is_not_filled_from_what_follows(refusal):
    dataset = dicom_dataset(NOISE, Rows=21, DataSetTrailingPadding=bytes(100))
    assert "smaller than its header declares" in str(refusal(dicom_bytes(dataset)))


def test_fewer_compressed_frames_than_declared(refusal):
    dataset = pydicom.dcmread(SAMPLES / "SC_rgb_rle_2frame.dcm")
    dataset.NumberOfFrames = 3
    assert "cut off" in str(refusal(dicom_bytes(dataset)))


@pytest.mark.parametrize("frame", [0, 2])
def test_a_frame_that_does_not_exist(frame):
    with pytest.raises(InputError, match=rf"MR_small\.dcm: has no frame {frame}"):
        read_pixels(SAMPLES / "MR_small.dcm", frame)


def test_a_report_has_no_pixels(refusal):
    error = refusal((SAMPLES / "test-SR.dcm").read_bytes(), read_header)
    assert isinstance(error, NoPixelsError)
    assert "Comprehensive SR" in str(error)


def test_video_is_an_unsupported_syntax(refusal):
    dataset = pydicom.dcmread(SAMPLES / "SC_rgb_jpeg_dcmtk.dcm")
    dataset.file_meta.TransferSyntaxUID = uid.MPEG2MPML
    error = refusal(dicom_bytes(dataset), read_header)
    assert isinstance(error, TransferSyntaxError)
    assert "MPEG2" in str(error)


@pytest.mark.skipif(
    "pylibjpeg" in get_decoder(uid.JPEGExtended12Bit).available_plugins, reason="has the extra"
)
def test_12_bit_jpeg_names_the_extra():
    with pytest.raises(TransferSyntaxError, match=r"trigpoint\[libjpeg\]"):
        pixel_checksum(SAMPLES / "JPGExtended.dcm")


@pytest.mark.parametrize(
    "size",
    [
        {"Rows": 9000, "Columns": 9000},
        {"NumberOfFrames": 10_001},
        {"Rows": 2000, "Columns": 2000, "NumberOfFrames": 501},
    ],
)
def test_a_declared_size_over_the_limits(refusal, size):
    assert isinstance(refusal(dicom_bytes(dicom_dataset(NOISE, **size)), read_header), TooLargeError)


@pytest.mark.parametrize("side", [9000, 12_000, 60_000])
def test_a_picture_over_the_limits(refusal, side):
    bitmap = bytearray(encoded("BMP"))
    struct.pack_into("<ii", bitmap, 18, side, side)
    assert isinstance(refusal(bitmap, read_header), TooLargeError)


def test_a_deflated_file_over_the_limit(refusal, monkeypatch):
    monkeypatch.setattr(file, "MAX_INFLATED_BYTES", NOISE.size)
    assert isinstance(refusal(in_syntax(uid.DeflatedExplicitVRLittleEndian), read_header), TooLargeError)


def test_the_uids_of_a_rejected_file_are_read_where_possible(tmp_path):
    path = tmp_path / "stored"
    assert read_sop_uids(path) == ("", "")
    whole = dicom_bytes(dicom_dataset(NOISE, SOPClassUID="1.2", SOPInstanceUID="1.2.3"))
    for content, uids in [
        (whole[:-9], ("1.2", "1.2.3")),
        (whole[:140], ("", "")),
        (encoded("PNG"), ("", "")),
    ]:
        path.write_bytes(content)
        assert read_sop_uids(path) == uids


# Left in this process, GDCM 3.2 aborts on the first and has a segmentation fault on the second.
@pytest.mark.parametrize(("sample", "byte"), [("SC_rgb_jpeg_gdcm", 5), ("MR_small_jpeg_ls_lossless", 10)])
def test_a_stream_that_crashes_its_decoder(refusal, sample, byte):
    assert "damaged" in str(refusal(with_stream(sample, lambda s: s[:byte] + b"\0" + s[byte + 1 :])))


def test_a_decoder_that_takes_too_long_is_ended(refusal, monkeypatch, tmp_path):
    file = dicom_bytes(dicom_dataset(np.random.default_rng(0).integers(0, 256, (1500, 1500), np.uint8)))
    (tmp_path / "plain").write_bytes(file)
    subprocess.run([dcmtk("dcmcjpls"), tmp_path / "plain", tmp_path / "packed"], check=True)
    assert pixel_checksum(tmp_path / "packed") == pixel_checksum(tmp_path / "plain")
    monkeypatch.setattr("trigpoint_ml.imaging.dicom.isolation.MOST_SECONDS_A_FRAME", 0.001)
    assert "damaged" in str(refusal((tmp_path / "packed").read_bytes()))


def test_a_full_disk_is_not_blamed_on_the_file():
    with pytest.raises(OSError, match="No space"), as_input_error("scan 7", "is damaged"):
        Path("/dev/full").write_bytes(b"pixels")
