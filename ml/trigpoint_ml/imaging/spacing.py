"""The size of a pixel in the patient, from whichever attribute states it best."""

import math

from pydicom import Dataset

from trigpoint_ml.imaging.attributes import functional_group, number, numbers, text
from trigpoint_ml.imaging.header import Spacing

_CENTIMETRES = 3  # the code in PhysicalUnitsXDirection
_MAGNIFICATION = "EstimatedRadiographicMagnificationFactor"


def dicom_spacing(dataset: Dataset, frames: int) -> Spacing | None:
    """None where the file states none, or several that disagree: a wrong spacing is worse than none."""
    stated = {_of_frame(dataset, index) for index in range(frames)} - {None} or _of_regions(dataset)
    if not stated:
        return _of_image(dataset)
    first, *others = filter(None, stated)
    return first if all(_same(first, other) for other in others) else None


def _of_image(dataset: Dataset) -> Spacing | None:
    stated = _pair(dataset, "PixelSpacing")
    at_detector = [_pair(dataset, name) for name in ("ImagerPixelSpacing", "NominalScannedPixelSpacing")]
    detector = next(filter(None, at_detector), None)
    if stated is None:
        return detector and _in_patient(detector, dataset)
    calibrated = Spacing(stated.x, stated.y, "PixelSpacing, calibrated")
    if text(dataset, "PixelSpacingCalibrationType"):
        return calibrated
    if detector is None:
        return stated
    # A PixelSpacing that only repeats the detector's has not been corrected.
    repeated = next((other for other in at_detector if other and _same(stated, other)), None)
    return _in_patient(repeated, dataset) if repeated else calibrated


def _of_frame(dataset: Dataset, index: int) -> Spacing | None:
    measures = functional_group(dataset, "PixelMeasuresSequence", index)
    if measures and (spacing := _pair(measures, "PixelSpacing", " in PixelMeasuresSequence")):
        return spacing
    x_ray = functional_group(dataset, "FramePixelDataPropertiesSequence", index)
    if x_ray and (spacing := _pair(x_ray, "ImagerPixelSpacing", " in FramePixelDataPropertiesSequence")):
        return _in_patient(spacing, dataset)
    return None


def _of_regions(dataset: Dataset) -> set[Spacing | None]:
    """Regions with time or velocity on an axis, such as a Doppler trace, hold no anatomy."""
    found: set[Spacing | None] = set()
    for region in dataset.get("SequenceOfUltrasoundRegions") or []:
        units = {number(region, f"PhysicalUnits{axis}Direction") for axis in "XY"}
        x, y = (number(region, f"PhysicalDelta{axis}") for axis in "XY")
        if units == {_CENTIMETRES} and x and y:
            found.add(Spacing(10 * abs(x), 10 * abs(y), "PhysicalDeltaX and Y of the ultrasound region"))
    return found


def _in_patient(detector: Spacing, dataset: Dataset) -> Spacing:
    factor = number(dataset, _MAGNIFICATION)
    if factor is None or factor <= 0:
        return Spacing(detector.x, detector.y, f"{detector.source}, at the detector")
    source = f"{detector.source}, divided by magnification {factor:g}"
    return Spacing(detector.x / factor, detector.y / factor, source)


def _pair(dataset: Dataset, keyword: str, place: str = "") -> Spacing | None:
    values = numbers(dataset, keyword)
    if len(values) != 2 or min(values) <= 0:
        return None
    between_rows, between_columns = values
    return Spacing(x=between_columns, y=between_rows, source=keyword + place)


def _same(a: Spacing, b: Spacing) -> bool:
    return math.isclose(a.x, b.x, rel_tol=1e-4) and math.isclose(a.y, b.y, rel_tol=1e-4)
