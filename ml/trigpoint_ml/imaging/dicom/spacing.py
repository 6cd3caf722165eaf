"""The size of a pixel in the patient, from whichever attribute states it best."""

from dataclasses import replace

from pydicom import Dataset

from trigpoint_ml.geometry import Spacing
from trigpoint_ml.imaging.dicom.attributes import get_functional_group, get_number, get_numbers, get_text

_CENTIMETRES = 3  # the code in PhysicalUnitsXDirection
# Mammography's spot views and angiography reach 2. A larger factor is a percentage, or a mix of units.
_MOST_MAGNIFICATION = 2.5
_SLICES = {"CT", "MR", "PT", "NM"}
# A radiograph with more pixels than this along a side does not have pixels of 1 mm.
_LARGEST_DETECTOR_MM = 600


def dicom_spacing(dataset: Dataset, frames: int) -> Spacing | None:
    """Return None if the file states no spacing or several that differ: a wrong one is worse than none."""
    by_frame = {_frame_spacing(dataset, index) for index in range(frames)} - {None}
    stated = by_frame or _ultrasound_spacings(dataset)
    if not stated:
        return _image_spacing(dataset)
    first, *others = filter(None, stated)
    return first if all(map(first.agrees_with, others)) else None


def pixel_aspect(dataset: Dataset) -> float:
    """Return a pixel's height over its width. The vertical size comes first (PS3.3, C.7.6.3.1.7)."""
    shape = _get_pair(dataset, "PixelAspectRatio")
    return shape.y / shape.x if shape else 1


def _image_spacing(dataset: Dataset) -> Spacing | None:
    stated = _get_pair(dataset, "PixelSpacing")
    at_detector = [_get_pair(dataset, name) for name in ("ImagerPixelSpacing", "NominalScannedPixelSpacing")]
    detector = next(filter(None, at_detector), None)
    if stated is None:
        return detector and _remove_magnification(detector, dataset)
    if _is_placeholder(stated, detector, dataset):
        note = " in place of an implausible PixelSpacing of 1"
        return detector and _remove_magnification(replace(detector, source=detector.source + note), dataset)
    calibrated = Spacing(stated.x, stated.y, "PixelSpacing, calibrated")
    if get_text(dataset, "PixelSpacingCalibrationType"):
        return calibrated
    if detector is None:
        return stated
    # A PixelSpacing that only repeats the detector's has not been corrected.
    repeated = next((other for other in at_detector if stated.agrees_with(other)), None)
    return _remove_magnification(repeated, dataset) if repeated else calibrated


def _is_placeholder(stated: Spacing, detector: Spacing | None, dataset: Dataset) -> bool:
    """Programs that wrap a picture in DICOM write 1 mm where they know no spacing."""
    if (stated.x, stated.y) != (1, 1) or get_text(dataset, "Modality") in _SLICES:
        return False
    if detector and not get_text(dataset, "PixelSpacingCalibrationType"):
        return not 1 <= detector.x <= _MOST_MAGNIFICATION
    return max(get_number(dataset, side) or 0 for side in ("Rows", "Columns")) > _LARGEST_DETECTOR_MM


def _frame_spacing(dataset: Dataset, index: int) -> Spacing | None:
    measures = get_functional_group(dataset, "PixelMeasuresSequence", index)
    if measures and (spacing := _get_pair(measures, "PixelSpacing", " in PixelMeasuresSequence")):
        return spacing
    x_ray = get_functional_group(dataset, "FramePixelDataPropertiesSequence", index)
    if x_ray and (spacing := _get_pair(x_ray, "ImagerPixelSpacing", " in FramePixelDataPropertiesSequence")):
        return _remove_magnification(spacing, dataset)
    return None


def _ultrasound_spacings(dataset: Dataset) -> set[Spacing | None]:
    """Regions with time or velocity on an axis, such as a Doppler trace, hold no anatomy."""
    found: set[Spacing | None] = set()
    for region in dataset.get("SequenceOfUltrasoundRegions") or []:
        units = {get_number(region, f"PhysicalUnits{axis}Direction") for axis in "XY"}
        x, y = (get_number(region, f"PhysicalDelta{axis}") for axis in "XY")
        if units == {_CENTIMETRES} and x and y:
            found.add(Spacing(10 * abs(x), 10 * abs(y), "PhysicalDeltaX and Y of the ultrasound region"))
    return found


def _remove_magnification(detector: Spacing, dataset: Dataset) -> Spacing:
    factor = _magnification(dataset)
    if factor is None:
        return detector.at_detector()
    source = f"{detector.source}, divided by magnification {factor:g}"
    return Spacing(detector.x / factor, detector.y / factor, source)


def _magnification(dataset: Dataset) -> float | None:
    """The stated factor is the ratio of the two distances. Exactly 1 is what scanners write for unknown."""
    to_detector, to_patient = (
        get_number(dataset, f"DistanceSourceTo{end}") for end in ("Detector", "Patient")
    )
    factors = (
        get_number(dataset, "EstimatedRadiographicMagnificationFactor"),
        to_detector and to_patient and to_detector / to_patient,
    )
    return next((factor for factor in factors if factor and 1 < factor <= _MOST_MAGNIFICATION), None)


def _get_pair(dataset: Dataset, keyword: str, place: str = "") -> Spacing | None:
    values = get_numbers(dataset, keyword)
    if len(values) != 2 or min(values) <= 0:
        return None
    between_rows, between_columns = values
    return Spacing(x=between_columns, y=between_rows, source=keyword + place)
