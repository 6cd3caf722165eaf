import numpy as np
import pytest
from PIL import ExifTags, Image

from trigpoint_ml.errors import InputError
from trigpoint_ml.imaging.header import Header
from trigpoint_ml.imaging.reader import pixel_checksum, read_header, read_pixels

# Flat blocks of 8 pixels, which JPEG keeps exactly.
GREY = np.array([[0, 50, 100], [150, 200, 250]], np.uint8).repeat(8, 0).repeat(8, 1)
PICTURE = Image.fromarray(GREY)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "no-ending"


@pytest.mark.parametrize(
    ("image", "kind"),
    [
        *[(PICTURE.convert(mode), "PNG") for mode in ("L", "LA", "P", "RGB", "RGBA")],
        *[(PICTURE.convert(mode), kind) for mode in ("L", "RGB") for kind in ("JPEG", "BMP", "TIFF")],
        *[(Image.fromarray(GREY.astype(np.uint16) * 200), kind) for kind in ("PNG", "TIFF")],
        (Image.fromarray((GREY.astype(np.uint16) * 200).astype(">u2")), "TIFF"),
        (Image.fromarray(GREY.astype(np.int32) - 99), "TIFF"),
        (Image.fromarray(GREY.astype(np.float32) / 7 - 3), "TIFF"),
    ],
)
def test_formats_and_depths_read_alike_and_state_no_spacing(path, image, kind):
    image.save(path, kind, dpi=(254, 254), **({"quality": 100} if kind == "JPEG" else {}))
    assert read_header(path) == Header(24, 16, 1, None, None)
    pixels = read_pixels(path)
    assert pixels.dtype == np.float32
    np.testing.assert_allclose(pixels, GREY / 250, atol=1e-6)


def test_a_palette_is_looked_up(path):
    image = Image.fromarray(GREY)
    image.putpalette([255 - index for index in range(256) for _ in "RGB"])
    image.save(path, "PNG")
    np.testing.assert_allclose(read_pixels(path), 1 - GREY / 250, atol=1e-6)


def test_a_deep_tiff_whose_zero_is_white(path):
    Image.fromarray(GREY.astype(np.uint16)).save(path, "TIFF", tiffinfo={262: 0})
    np.testing.assert_allclose(read_pixels(path), 1 - GREY / 250, atol=1e-6)


def test_flat_and_non_finite_pixels_stay_in_range(path):
    Image.fromarray(np.float32([[np.nan, 2, 3], [4, np.inf, -np.inf]])).save(path, "TIFF")
    assert read_pixels(path).tolist() == [[0, 0, 0.5], [1, 1, 0]]
    Image.new("L", (3, 1), 7).save(path, "PNG")
    assert read_pixels(path).tolist() == [[0, 0, 0]]


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize(
    ("orientation", "upright"),
    list(
        enumerate(
            [
                *(GREY, GREY[:, ::-1], GREY[::-1, ::-1], GREY[::-1]),
                *(GREY.T, np.rot90(GREY, -1), GREY[::-1, ::-1].T, np.rot90(GREY)),
            ],
            start=1,
        )
    ),
)
def test_header_pixels_and_checksum_agree_on_an_exif_rotation(path, tmp_path, kind, orientation, upright):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    PICTURE.save(path, kind, exif=exif, **({"quality": 100} if kind == "JPEG" else {}))
    Image.fromarray(upright).save(tmp_path / "upright.png")
    header = read_header(path)
    assert (header.height, header.width) == upright.shape
    np.testing.assert_allclose(read_pixels(path), upright / 250, atol=1e-6)
    assert pixel_checksum(path) == pixel_checksum(tmp_path / "upright.png")


def test_tiff_pages_are_frames_and_a_preview_is_not(path):
    preview = PICTURE.reduce(8)
    preview.encoderinfo = {"tiffinfo": {254: 1}}
    PICTURE.save(path, "TIFF", save_all=True, append_images=[preview, Image.fromarray(GREY[::-1])])
    assert read_header(path).frames == 2
    np.testing.assert_allclose(read_pixels(path, 2), GREY[::-1] / 250, atol=1e-6)


def test_tiff_pages_of_different_sizes_are_refused(path):
    PICTURE.save(path, "TIFF", save_all=True, append_images=[PICTURE.reduce(2)])
    with pytest.raises(InputError, match="pages differ in size"):
        read_header(path)
