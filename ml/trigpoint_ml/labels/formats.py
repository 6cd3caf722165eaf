"""The formats that labels can be written in."""

from enum import StrEnum


class Format(StrEnum):
    CSV = "csv"
    CSV_WIDE = "csv-wide"
    ISBI = "isbi"
    COCO = "coco"
    CVAT = "cvat"
    LABEL_STUDIO = "label-studio"
    SLICER = "slicer"
    SLICER_RAS = "slicer-ras"
