"""Decode a DICOM file's frames, one at a time, with the safest decoder that can."""

from collections.abc import Iterator

from pydicom import Dataset, uid
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.utils import as_pixel_options

from trigpoint_ml.imaging.dicom_file import PixelElement
from trigpoint_ml.imaging.grey import Stored
from trigpoint_ml.imaging.refusals import TransferSyntaxError

_LOSSY_JPEG = {uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit}


def readable_syntaxes() -> list[uid.UID]:
    """Plain ones first and lossy ones last, so that a sender who offers several loses nothing."""
    twelve_bits = "pylibjpeg" in get_decoder(uid.JPEGExtended12Bit).available_plugins
    return [
        uid.ExplicitVRLittleEndian,
        uid.ImplicitVRLittleEndian,
        uid.ExplicitVRBigEndian,
        uid.DeflatedExplicitVRLittleEndian,
        uid.RLELossless,
        uid.JPEG2000Lossless,
        uid.JPEGLSLossless,
        uid.JPEGLosslessSV1,
        uid.JPEGLossless,
        uid.JPEG2000,
        uid.JPEGLSNearLossless,
        uid.JPEGBaseline8Bit,
        *[uid.JPEGExtended12Bit] * twelve_bits,
    ]


def choose_plugin(dataset: Dataset, name: str) -> str:
    """The pydicom plugin that decodes this file; empty where it is not compressed."""
    syntax = dataset.file_meta.TransferSyntaxUID
    bits, samples = dataset.BitsStored, dataset.SamplesPerPixel
    if syntax in uid.UncompressedTransferSyntaxes:
        return ""
    if syntax == uid.RLELossless:
        return "pydicom"
    if syntax in _LOSSY_JPEG and bits <= 8:
        return "pillow"
    if syntax in _LOSSY_JPEG:
        if "pylibjpeg" not in get_decoder(syntax).available_plugins:
            raise TransferSyntaxError(f"{name}: 12-bit JPEG needs an extra: pip install 'trigpoint[libjpeg]'")
        return "pylibjpeg"
    if syntax in {uid.JPEG2000Lossless, uid.JPEG2000}:
        return "pillow" if bits <= (16 if samples == 1 else 8) else "gdcm"
    if syntax in {uid.JPEGLossless, uid.JPEGLosslessSV1, *uid.JPEGLSTransferSyntaxes}:
        return "gdcm"
    raise TransferSyntaxError(f"{name}: its transfer syntax is not supported ({syntax.name})")


def decode(dataset: Dataset, element: PixelElement, plugin: str, indices: range) -> Iterator[Stored]:
    """Colour comes out as RGB, whatever its planar configuration and colour space."""
    decoder = get_decoder(dataset.file_meta.TransferSyntaxUID)
    options = as_pixel_options(dataset, pixel_keyword=element.keyword, pixel_vr=element.vr)
    element.stream.seek(element.offset)
    # With indices, pydicom searches the fragments from their start for every frame.
    wanted = None if 1 < len(indices) == options["number_of_frames"] else indices
    frames = decoder.iter_array(element.stream, indices=wanted, decoding_plugin=plugin, **options)
    for _, (values, _) in zip(indices, frames, strict=True):
        yield values
