"""Read and repair attributes that scanners leave empty, malformed or deep in a functional group."""

import logging
import math
import warnings

from pydicom import Dataset, uid
from pydicom.multival import MultiValue
from pydicom.pixels.common import PhotometricInterpretation

from trigpoint_ml.errors import InputError

_ONE_SAMPLE = {"MONOCHROME1", "MONOCHROME2", "PALETTE COLOR"}
_VALID = {"BitsAllocated": {1, 8, 16, 32, 64}, "SamplesPerPixel": {1, 3}, "PixelRepresentation": {0, 1}}


def get_text(dataset: Dataset, keyword: str | int) -> str:
    """Return "" for an absent attribute. Some scanners pad with NUL, which databases reject."""
    return "\\".join(map(str, _get_values(dataset, keyword))).replace("\0", "").strip()


def get_numbers(dataset: Dataset, keyword: str | int) -> list[float]:
    """Return [] unless every value is a finite number. Programs with a European locale write commas."""
    try:
        values = [float(str(value).replace(",", ".")) for value in _get_values(dataset, keyword)]
    except ValueError:
        return []
    return values if all(map(math.isfinite, values)) else []


def get_number(dataset: Dataset, keyword: str) -> float | None:
    """Return the first value, or None."""
    return next(iter(get_numbers(dataset, keyword)), None)


def get_functional_group(dataset: Dataset, keyword: str, index: int) -> Dataset | None:
    """Return an enhanced file's item for the frame at `index`: the frame's own, or the shared one."""
    per_frame = dataset.get("PerFrameFunctionalGroupsSequence") or []
    shared = dataset.get("SharedFunctionalGroupsSequence") or []
    groups: list[Dataset] = [*per_frame[index : index + 1], *shared]
    return next((group[keyword][0] for group in groups if group.get(keyword)), None)


def silence_parsers() -> None:
    """Keep the parsers' warnings out of the logs, since they quote header values, which are patient data.

    The effect is lasting and process-wide, since `warnings.catch_warnings` is not thread-safe.
    """
    warnings.filterwarnings("ignore", module=r"(pydicom|PIL)\.")
    for library in ("pydicom", "PIL"):
        logger = logging.getLogger(library)
        logger.handlers = [logging.NullHandler()]
        logger.propagate = False


def complete_layout(dataset: Dataset) -> None:
    """Repair attributes of the Image Pixel module (PS3.3, C.7.6.3), where the others leave no doubt."""
    if space := get_text(dataset, "PhotometricInterpretation").upper():
        dataset.PhotometricInterpretation = space
        if not get_number(dataset, "SamplesPerPixel"):
            dataset.SamplesPerPixel = 1 if space in _ONE_SAMPLE else 3
    # A compressed stream orders its own samples, whatever the header says (PS3.5, 8.2).
    is_compressed = dataset.file_meta.TransferSyntaxUID not in uid.UncompressedTransferSyntaxes
    if get_number(dataset, "SamplesPerPixel") == 3 and (
        is_compressed or not get_number(dataset, "PlanarConfiguration")
    ):
        dataset.PlanarConfiguration = 0
    allocated = int(get_number(dataset, "BitsAllocated") or 0)
    # Floats have neither a sign attribute nor stored bits.
    if "PixelRepresentation" in dataset and not 0 < (get_number(dataset, "BitsStored") or 0) <= allocated:
        highest = int(get_number(dataset, "HighBit") or allocated - 1)
        dataset.BitsStored = min(highest + 1, allocated)
        dataset.HighBit = max(dataset.BitsStored - 1, 0)


def check_layout(dataset: Dataset, has_floats: bool, name: str) -> None:
    """Reject a file that lacks one of these attributes, since a guess could turn bone into air."""
    wrong = [
        keyword
        for keyword, valid in _VALID.items()
        if get_number(dataset, keyword) not in valid and not (has_floats and keyword == "PixelRepresentation")
    ]
    if get_text(dataset, "PhotometricInterpretation") not in set(PhotometricInterpretation):
        wrong.insert(0, "PhotometricInterpretation")
    if wrong:
        raise InputError(f"{name}: its header has no valid {wrong[0]}")


def _get_values(dataset: Dataset, keyword: str | int) -> list[object]:
    try:
        value = dataset.get(keyword) if isinstance(keyword, str) else dataset[keyword].value
    except ValueError:  # pydicom converts on first access
        return []
    if value is None:
        return []
    return list(value) if isinstance(value, MultiValue | list) else [value]
