"""One radiograph as different senders encode it. DCMTK compresses, where it can."""

import io
import itertools
import math
import subprocess

import numpy as np
import PIL.Image
import pydicom
from pydicom import uid

from tests.dicoms import dicom_bytes, dicom_dataset
from tests.needs import dcmtk

SPACING_MM = 0.3


def encodings(grey, folder, spacing=SPACING_MM):
    def plain(pixels, low, high, **attributes):
        window = {"WindowCenter": (low + high + 1) / 2, "WindowWidth": high - low + 1}
        return dicom_dataset(pixels, PixelSpacing=[spacing] * 2, **window, **attributes)

    def twelve_bits(pixels, **attributes):
        return plain(pixels, 0, 4095, BitsStored=12, HighBit=11, **attributes)

    def compressed(dataset, name, *options):
        (folder / "in").write_bytes(dicom_bytes(dataset))
        subprocess.run([dcmtk(name), *options, folder / "in", folder / "out"], check=True)
        return (folder / "out").read_bytes()

    twelve, sixteen = np.rint(grey / 255 * 4095).astype(np.uint16), grey.astype(np.uint16) * 257
    stream, jpeg_2000 = io.BytesIO(), plain(sixteen, 0, 65535)
    PIL.Image.fromarray(sixteen).save(stream, "JPEG2000", no_jp2=True)
    jpeg_2000.add_new("PixelData", "OB", pydicom.encaps.encapsulate([stream.getvalue()]))
    jpeg_2000.file_meta.TransferSyntaxUID = uid.JPEG2000Lossless
    return {
        "8 bits": dicom_bytes(plain(grey, 0, 255)),
        "12 bits": dicom_bytes(twelve_bits(twelve)),
        "16 bits": dicom_bytes(plain(sixteen, 0, 65535)),
        "signed": dicom_bytes(plain(twelve.astype(np.int16) - 2048, -2048, 2047)),
        "MONOCHROME1": dicom_bytes(twelve_bits(4095 - twelve, PhotometricInterpretation="MONOCHROME1")),
        "RGB": dicom_bytes(dicom_dataset(np.dstack([grey] * 3), PixelSpacing=[spacing] * 2)),
        "RLE": compressed(twelve_bits(twelve), "dcmcrle"),
        "lossless JPEG": compressed(twelve_bits(twelve), "dcmcjpeg", "--encode-lossless-sv1"),
        "JPEG-LS": compressed(twelve_bits(twelve), "dcmcjpls"),
        "JPEG 2000": dicom_bytes(jpeg_2000),
        "baseline JPEG": compressed(plain(grey, 0, 255), "dcmcjpeg", "--encode-baseline", "--quality", "95"),
    }


def test_eleven_encodings_are_predicted_alike(site, tiny_model, new_heads, tmp_path):
    site.release(tiny_model)
    files = encodings(pydicom.dcmread(new_heads.paths[0]).pixel_array, tmp_path)
    points = {
        name: [(each["x"], each["y"]) for each in site.add_case(file)["landmarks"]]
        for name, file in files.items()
    }

    assert (
        len({pydicom.dcmread(io.BytesIO(file)).file_meta.TransferSyntaxUID for file in files.values()}) == 6
    )
    assert {len(each) for each in points.values()} == {19}
    for one, other in itertools.combinations(points, 2):
        assert max(map(math.dist, points[one], points[other])) * SPACING_MM < 0.3, (one, other)
