"""Where 3D Slicer puts an image's pixels in space.

Slicer loads images through ITK, so these are ITK's rules and not the best spacing that a file states. For
ultrasound, Slicer's DICOMImageSequencePlugin overrules ITK.
"""

import math
from pathlib import Path
from typing import Annotated, BinaryIO, Self

import numpy as np
from PIL import ExifTags, Image, TiffImagePlugin
from pydantic import Field
from pydicom import Dataset, uid

from trigpoint_ml.errors import InputError
from trigpoint_ml.files.json import ForeignRecord
from trigpoint_ml.geometry import Point, Size
from trigpoint_ml.imaging.dicom.attributes import get_functional_group, get_number, get_numbers, get_text
from trigpoint_ml.imaging.dicom.file import read_attributes
from trigpoint_ml.imaging.reader import read_header
from trigpoint_ml.labels.label import Label

_Millimetres = Annotated[float, Field(gt=-1e12, lt=1e12)]
Vector = tuple[_Millimetres, _Millimetres, _Millimetres]
_Steps = tuple[float, float]  # mm a pixel, along x and y

_PROJECTIONS = (
    uid.ComputedRadiographyImageStorage,  # the root of the digital radiographs' classes too
    uid.XRayAngiographicImageStorage,
    uid.XRayRadiofluoroscopicImageStorage,
)
_CENTIMETRES, _TWO_DIMENSIONS, _TISSUE, _COLOUR_FLOW = 3, 1, 1, 2  # codes of an ultrasound region
_JFIF_MM = {1: 25.4, 2: 10.0}
_TIFF_MM = {2: 25.4, 3: 10.0}
# By EXIF orientation: the stored directions of the upright x and y.
_STORED_AXES = {
    1: ((1, 0), (0, 1)),
    2: ((-1, 0), (0, 1)),
    3: ((-1, 0), (0, -1)),
    4: ((1, 0), (0, -1)),
    5: ((0, 1), (1, 0)),
    6: ((0, -1), (1, 0)),
    7: ((0, -1), (-1, 0)),
    8: ((0, 1), (-1, 0)),
}
_TIFF_TURNS_THAT_ITK_MAKES = (1, 4)


class SlicerGrid(ForeignRecord):
    """The pixel (x, y) lies at origin + x * across + y * down, in LPS."""

    origin: Vector
    across: Vector
    down: Vector
    thickness: float = 1.0

    @property
    def step(self) -> float:
        return min(math.hypot(*self.across), math.hypot(*self.down))

    def position(self, point: Point) -> list[float]:
        return list(map(float, np.add(self.origin, np.dot(point, (self.across, self.down)))))

    def point(self, position: Vector) -> tuple[Point, float]:
        """Return the nearest point of the image's plane, and its distance in mm."""
        x, y = np.subtract(position, self.origin) @ np.linalg.pinv((self.across, self.down))
        return (round(float(x), 6), round(float(y), 6)), math.dist(position, self.position((x, y)))

    @classmethod
    def spanning(cls, origin: object, axes: object, thickness: float = 1.0) -> Self:
        across, down = np.asarray(axes, float).tolist()
        return cls(origin=np.asarray(origin, float).tolist(), across=across, down=down, thickness=thickness)


def slicer_grid(file: Path, label: Label, spacing_mm: float | None) -> SlicerGrid:
    """Return the grid of the label's frame. `spacing_mm` is one that a person typed into Slicer."""
    header, spacing = read_header(file, label.image), (spacing_mm, spacing_mm) if spacing_mm else None
    try:
        with file.open("rb") as stream:
            if header.dicom:
                return _dicom_grid(read_attributes(stream, label.image), label.frame, spacing)
            return _picture_grid(stream, label.frame, header.size, spacing)
    except ValueError as error:
        cause = str(error) if isinstance(error, InputError) else "its position or spacing is out of range"
        raise InputError(f"{label.image}: {cause}") from error


def _dicom_grid(dataset: Dataset, frame: int, spacing: _Steps | None) -> SlicerGrid:
    def of_frame(group: str) -> Dataset:
        return get_functional_group(dataset, group, frame - 1) or dataset

    measures, place = of_frame("PixelMeasuresSequence"), of_frame("PlanePositionSequence")
    cosines = get_numbers(of_frame("PlaneOrientationSequence"), "ImageOrientationPatient")
    axes = np.reshape(cosines, (2, 3)) if len(cosines) == 6 else np.zeros((2, 3))
    if np.linalg.norm(np.cross(axes[0], axes[1])) < 0.5:
        axes = np.eye(3)[:2]
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    position = get_numbers(place, "ImagePositionPatient")
    origin = np.array(position) if len(position) == 3 else np.zeros(3)
    if place is dataset:  # frames with no place of their own are stacked 1 mm apart
        origin = origin + (frame - 1) * np.cross(axes[0], axes[1])
    scale = (
        spacing or _ultrasound_spacing(dataset) or _dicom_spacing(measures, get_text(dataset, "SOPClassUID"))
    )
    thickness = max(get_number(measures, "SliceThickness") or 1, 1)
    return SlicerGrid.spanning(origin, axes * np.reshape(scale, (2, 1)), thickness)


def _ultrasound_spacing(dataset: Dataset) -> _Steps | None:
    """Slicer takes a region's spacing only where there is one region, and it shows anatomy."""
    regions = dataset.get("SequenceOfUltrasoundRegions") or []
    if get_text(dataset, "Modality") != "US" or len(regions) != 1:
        return None
    (region,) = regions
    x, y = (get_number(region, f"PhysicalDelta{axis}") for axis in "XY")
    shows_anatomy = (
        get_number(region, "RegionSpatialFormat") == _TWO_DIMENSIONS
        and get_number(region, "RegionDataType") in (_TISSUE, _COLOUR_FLOW)
        and all(get_number(region, f"PhysicalUnits{axis}Direction") == _CENTIMETRES for axis in "XY")
    )
    return (10 * x, 10 * y) if shows_anatomy and x and y else None


def _dicom_spacing(dataset: Dataset, sop_class: str) -> _Steps:
    """ITK takes ImagerPixelSpacing for a projection, PixelSpacing for the rest, and else 1 mm."""
    keywords = ["PixelSpacing"]
    if any(f"{sop_class}.".startswith(f"{root}.") for root in _PROJECTIONS):
        keywords = ["ImagerPixelSpacing"]
    elif sop_class == uid.SecondaryCaptureImageStorage:
        keywords.append("NominalScannedPixelSpacing")
    pairs = (get_numbers(dataset, keyword) for keyword in keywords)
    between_rows, between_columns = next((each for each in pairs if len(each) == 2 and min(each) > 0), (1, 1))
    return between_columns, between_rows


def _picture_grid(stream: BinaryIO, frame: int, size: Size, spacing: _Steps | None) -> SlicerGrid:
    """Slicer ignores a photograph's EXIF orientation, while our points are on the upright image."""
    image = Image.open(stream)
    orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        if orientation not in _TIFF_TURNS_THAT_ITK_MAKES:
            raise InputError("Slicer does not show a TIFF with this orientation tag; save it upright")
        orientation = 1
    axes = np.array(_STORED_AXES.get(orientation, _STORED_AXES[1]))
    corner = np.subtract(size, 1) @ (axes < 0)
    scale = spacing or _printed_spacing(image)
    return SlicerGrid.spanning((*corner * scale, frame - 1), np.pad(axes * scale, ((0, 0), (0, 1))))


def _printed_spacing(image: Image.Image) -> _Steps:
    """ITK takes the resolution of a JPEG or TIFF for its spacing, and not that of a PNG or BMP."""
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        unit = _TIFF_MM.get(image.tag_v2.get(ExifTags.Base.ResolutionUnit, 1))
        x, y = (
            float(image.tag_v2.get(tag, 0)) for tag in (ExifTags.Base.XResolution, ExifTags.Base.YResolution)
        )
    else:
        unit = _JFIF_MM.get(image.info.get("jfif_unit", 0))
        x, y = image.info.get("jfif_density", (0, 0))
    return (unit / x, unit / y) if unit and x > 0 and y > 0 else (1, 1)
