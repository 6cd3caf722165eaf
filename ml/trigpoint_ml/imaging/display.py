"""DICOM's path from stored values to the screen: modality LUT, window, inversion."""

from copy import deepcopy

import numpy as np
from pydicom import Dataset
from pydicom.pixels.processing import apply_color_lut, apply_modality_lut, apply_voi, apply_windowing

from trigpoint_ml.arrays import Pixels
from trigpoint_ml.imaging.attributes import functional_group, number, text
from trigpoint_ml.imaging.grey import Stored, full_range


def as_displayed(values: Stored, dataset: Dataset, index: int) -> Pixels:
    if text(dataset, "PhotometricInterpretation") == "PALETTE COLOR":
        return full_range(apply_color_lut(values, dataset)[..., :3])
    if values.ndim == 3:
        return full_range(values)
    if values.itemsize > 2:
        return _monochrome(values, dataset, index)
    # A radiograph has millions of pixels but few distinct values, so each value is worked out once.
    low, high = int(values.min()), int(values.max())
    levels = _monochrome(np.arange(low, high + 1), dataset, index)
    return levels[np.subtract(values, low, dtype=np.int32)]


def _monochrome(values: Stored, dataset: Dataset, index: int) -> Pixels:
    rescaling = functional_group(dataset, "PixelValueTransformationSequence", index) or dataset
    windowing = functional_group(dataset, "FrameVOILUTSequence", index) or dataset
    levels = _window(_rescale(values, rescaling), windowing)
    return 1 - levels if text(dataset, "PhotometricInterpretation") == "MONOCHROME1" else levels


def as_presented(values: Stored, dataset: Dataset, index: int) -> Dataset:
    """The same path for a grey frame, as the attributes of a presentation state (PS3.3, A.33.1)."""
    state, voi = Dataset(), Dataset()
    rescaling = functional_group(dataset, "PixelValueTransformationSequence", index) or dataset
    if rescaling.get("ModalityLUTSequence"):
        state.ModalityLUTSequence = rescaling.ModalityLUTSequence[:1]
    elif _is_rescaled_linearly(rescaling):
        state.RescaleSlope = _decimal(number(rescaling, "RescaleSlope"))
        state.RescaleIntercept = _decimal(number(rescaling, "RescaleIntercept"))
        state.RescaleType = text(rescaling, "RescaleType") or "US"

    windowing = functional_group(dataset, "FrameVOILUTSequence", index) or dataset
    if window := _unit_window(windowing):
        voi.WindowCenter, voi.WindowWidth = _decimal(window.WindowCenter), _decimal(window.WindowWidth)
        voi.VOILUTFunction = window.VOILUTFunction
    elif windowing.get("VOILUTSequence"):
        voi.VOILUTSequence = windowing.VOILUTSequence[:1]
    else:
        levels = _rescale(values, rescaling)
        low, high = float(np.nanmin(levels)), float(np.nanmax(levels))
        voi.WindowCenter, voi.WindowWidth = _decimal((low + high + 1) / 2), _decimal(high - low + 1)
    state.SoftcopyVOILUTSequence = [voi]
    is_inverted = text(dataset, "PhotometricInterpretation") == "MONOCHROME1"
    state.PresentationLUTShape = "INVERSE" if is_inverted else "IDENTITY"
    return state


def _decimal(value: float | None) -> str:
    """Within the 16 characters that DICOM allows."""
    return f"{value:.9g}"


def _is_rescaled_linearly(source: Dataset) -> bool:
    return bool(number(source, "RescaleSlope")) and number(source, "RescaleIntercept") is not None


def _rescale(values: Stored, source: Dataset) -> Stored:
    is_rescaled = _is_rescaled_linearly(source) or source.get("ModalityLUTSequence")
    return apply_modality_lut(values, source) if is_rescaled else values


def _window(values: Stored, source: Dataset) -> Pixels:
    """The first window, or else the first VOI LUT, or else the frame's own range."""
    if window := _unit_window(source):
        return np.nan_to_num(apply_windowing(values, window).astype(np.float32), copy=False).clip(0, 1)
    if source.get("VOILUTSequence"):
        return _look_up(values, source)
    return full_range(values)


def _unit_window(source: Dataset) -> Dataset | None:
    """pydicom windows onto the range of the stored bits, so a dataset of one bit gives 0 to 1."""
    centre, width = number(source, "WindowCenter"), number(source, "WindowWidth")
    if centre is None or width is None or width <= 0:
        return None
    function = text(source, "VOILUTFunction").upper()
    if function not in {"SIGMOID", "LINEAR_EXACT"}:
        function = "LINEAR" if width > 1 else "LINEAR_EXACT"
    window = Dataset()
    window.PhotometricInterpretation = "MONOCHROME2"
    window.BitsStored, window.PixelRepresentation = 1, 0
    window.WindowCenter, window.WindowWidth, window.VOILUTFunction = centre, width, function
    return window


def _look_up(values: Stored, source: Dataset) -> Pixels:
    table = deepcopy(source.VOILUTSequence[0])
    entries, first, bits = table.LUTDescriptor
    # pydicom counts entries in the output's type, so an 8-bit table would wrap at 256.
    table.LUTDescriptor = [entries, first, 16]
    widened = Dataset()
    widened.VOILUTSequence = [table]
    widened.set_original_encoding(*source.original_encoding)
    inputs = np.rint(values, dtype=np.float64).clip(first, first + (entries or 2**16) - 1).astype(np.int32)
    levels: Pixels = (apply_voi(inputs, widened) / (2**bits - 1)).clip(0, 1).astype(np.float32)
    return levels
