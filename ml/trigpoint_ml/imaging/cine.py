"""Tell which files are phases of one cine."""

import hashlib

from pydicom import Dataset

from trigpoint_ml.imaging.attributes import number, numbers, text
from trigpoint_ml.imaging.header import Phase


def phase_of(dataset: Dataset) -> Phase | None:
    """For a file of one frame. None where it is not timed by the heart, or does not say where it lies."""
    time = number(dataset, "TriggerTime")
    if time is None:
        time = number(dataset, "NominalCardiacTriggerDelayTime")
    if time is None:
        return None
    series, position = text(dataset, "SeriesInstanceUID"), numbers(dataset, "ImagePositionPatient")
    if not (series and position):
        return None
    # Rounded, since scanners work the position out anew for each phase.
    plane = [round(10 * millimetres) for millimetres in position]
    plane += [round(100 * cosine) for cosine in numbers(dataset, "ImageOrientationPatient")]
    same_in_each = (series, plane, text(dataset, "Rows"), text(dataset, "Columns"))
    return Phase(hashlib.sha256(repr(same_in_each).encode()).hexdigest(), time)
