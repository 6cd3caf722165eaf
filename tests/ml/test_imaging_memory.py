"""Large frames are worked on in strips, and readers claim the memory that they take."""

import hashlib
import io
import random
import subprocess
import sys
import tracemalloc
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps
from pydicom import uid

from harness.dicoms import dicom_bytes, dicom_dataset, enhanced_cine
from trigpoint_ml.imaging.dicom.file import inflate
from trigpoint_ml.imaging.dicom.image import DicomImage
from trigpoint_ml.imaging.dicom.uncompressed import read_uncompressed_attributes
from trigpoint_ml.imaging.limits import MemoryLimitExceeded, memory_limit
from trigpoint_ml.imaging.reader import pixel_checksum, read_pixels
from trigpoint_ml.imaging.viewer_levels import read_levels


def peak_of(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def deflated(dataset):
    dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    return dataset


@pytest.mark.parametrize("orientation", range(1, 9))
def test_strips_make_up_the_whole_picture(tmp_path, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    colours = np.random.default_rng(0).integers(0, 256, (610, 450, 3), np.uint8)
    Image.fromarray(colours).save(tmp_path / "a.png", exif=exif, compress_level=0)
    with Image.open(tmp_path / "a.png") as picture:
        upright = np.asarray(ImageOps.exif_transpose(picture))

    whole = f"{upright.shape} |u1\n".encode() + upright.tobytes()
    assert pixel_checksum(tmp_path / "a.png") == hashlib.sha256(whole).hexdigest()
    luma = upright @ [0.299, 0.587, 0.114]
    np.testing.assert_allclose(read_pixels(tmp_path / "a.png"), (luma - luma.min()) / np.ptp(luma), atol=1e-5)


def test_an_inflated_stream_reads_like_its_bytes():
    chance = random.Random(0)
    content = chance.randbytes(300_000) + bytes(900_000) + chance.randbytes(1000)
    stream = inflate(io.BytesIO(zlib.compress(content, 1, wbits=-15)), "it")
    assert stream.seek(0, io.SEEK_END) == len(content)
    for _ in range(40):
        start, size = chance.randrange(len(content) + 10), chance.choice([1, 1000, 700_000])
        stream.seek(start)
        assert stream.read(size) == content[start : start + size]


@pytest.mark.parametrize("side", [60, 700])
def test_all_frames_of_a_deflated_file_take_a_few_passes(side):
    class Counted(io.BytesIO):
        total = 0

        def read(self, size):
            self.total += len(data := super().read(size))
            return data

    frames = np.random.default_rng(0).integers(0, 2, (5_000_000 // side**2, side, side), np.uint8)
    stream = Counted(dicom_bytes(deflated(dicom_dataset(frames))))
    assert np.array_equal(list(DicomImage(None, stream, "it").stored(range(len(frames)))), frames)
    assert stream.total < 3 * len(stream.getvalue())


def test_one_frame_of_a_deflated_file_costs_one_frame(tmp_path):
    frames = np.zeros((200, 400, 400), np.uint8)
    frames[150, 7, 9] = 1
    (tmp_path / "a").write_bytes(dicom_bytes(deflated(dicom_dataset(frames))))
    assert np.argwhere(read_pixels(tmp_path / "a", 151)).tolist() == [[7, 9]]
    assert peak_of(lambda: read_levels(tmp_path / "a", 151, "it")) < frames.nbytes / 5


@pytest.mark.parametrize(
    ("dtype", "shape", "attributes"),
    [
        (np.uint16, (2000, 2000), {"BitsStored": 12}),
        (np.uint16, (3, 1500, 1500), {}),
        (np.uint8, (1500, 1500, 3), {"PhotometricInterpretation": "YBR_FULL"}),
    ],
)
def test_the_claim_for_pixels_covers_what_they_take(tmp_path, dtype, shape, attributes):
    pixels = np.random.default_rng(0).integers(0, 200, shape, dtype)
    (tmp_path / "a").write_bytes(dicom_bytes(dicom_dataset(pixels, **attributes)))
    for work in (lambda: pixel_checksum(tmp_path / "a"), lambda: read_levels(tmp_path / "a", 1, "it")):
        taken = peak_of(work)
        with pytest.raises(MemoryLimitExceeded), memory_limit(taken):
            work()


@pytest.mark.parametrize(
    "dataset",
    [
        lambda: enhanced_cine([(place, 0) for place in range(200)]),
        lambda: deflated(dicom_dataset(np.zeros((2, 2), np.uint8), ICCProfile=bytes(3_000_000))),
    ],
    ids=["many items", "a large value"],
)
def test_the_claim_for_a_header_covers_its_json(tmp_path, dataset):
    (tmp_path / "a").write_bytes(dicom_bytes(dataset()))
    taken = peak_of(lambda: read_uncompressed_attributes(tmp_path / "a").to_json())
    with pytest.raises(MemoryLimitExceeded), memory_limit(taken):
        read_uncompressed_attributes(tmp_path / "a")


def test_the_decoders_child_process_imports_little():
    script = "import sys, trigpoint_ml.imaging.dicom.isolation; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "pydicom" in loaded
    assert not {"pydantic", "scipy", "torch"} & set(loaded)
