"""One radiograph as different senders encode it. DCMTK compresses, where it can."""

import io
import subprocess

import numpy as np
import PIL.Image
import pydicom
from pydicom import uid

from harness.dicoms import dicom_bytes, dicom_dataset
from harness.needs import dcmtk

INEXACT = ("12 bits, rounded", "baseline JPEG")


def encodings(grey, folder, spacing):
    """From 8-bit pixels, files by name. All but the `INEXACT` hold exactly what those do."""

    def plain(pixels, low, high, **attributes):
        window = {"WindowCenter": (low + high + 1) / 2, "WindowWidth": high - low + 1}
        return dicom_dataset(pixels, PixelSpacing=[spacing] * 2, **window, **attributes)

    def twelve_bits(pixels, **attributes):
        return plain(pixels, 0, 4080, BitsStored=12, HighBit=11, **attributes)

    def compressed(dataset, name, *options):
        (folder / "in").write_bytes(dicom_bytes(dataset))
        subprocess.run([dcmtk(name), *options, folder / "in", folder / "out"], check=True)
        return (folder / "out").read_bytes()

    twelve, sixteen = grey.astype(np.uint16) * 16, grey.astype(np.uint16) * 257
    stream, jpeg_2000 = io.BytesIO(), plain(sixteen, 0, 65535)
    PIL.Image.fromarray(sixteen).save(stream, "JPEG2000", no_jp2=True)
    jpeg_2000.add_new("PixelData", "OB", pydicom.encaps.encapsulate([stream.getvalue()]))
    jpeg_2000.file_meta.TransferSyntaxUID = uid.JPEG2000Lossless
    return {
        "8 bits": dicom_bytes(plain(grey, 0, 255)),
        "12 bits": dicom_bytes(twelve_bits(twelve)),
        "16 bits": dicom_bytes(plain(sixteen, 0, 65535)),
        "signed": dicom_bytes(plain(twelve.astype(np.int16) - 2048, -2048, 2032)),
        "MONOCHROME1": dicom_bytes(twelve_bits(4080 - twelve, PhotometricInterpretation="MONOCHROME1")),
        "RGB": dicom_bytes(dicom_dataset(np.dstack([grey] * 3), PixelSpacing=[spacing] * 2)),
        "RLE": compressed(twelve_bits(twelve), "dcmcrle"),
        "lossless JPEG": compressed(twelve_bits(twelve), "dcmcjpeg", "--encode-lossless-sv1"),
        "JPEG-LS": compressed(twelve_bits(twelve), "dcmcjpls"),
        "JPEG 2000": dicom_bytes(jpeg_2000),
        "12 bits, rounded": dicom_bytes(plain(np.rint(grey / 255 * 4095).astype(np.uint16), 0, 4095)),
        "baseline JPEG": compressed(plain(grey, 0, 255), "dcmcjpeg", "--encode-baseline", "--quality", "95"),
    }
