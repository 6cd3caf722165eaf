"""A search's keys as SQL (PS3.4, section C.2.2.2)."""

import re
from enum import IntEnum

from pydicom.datadict import dictionary_VR, keyword_for_tag
from sqlalchemy import ColumnElement, and_, func, true

from trigpoint_server.refusals import BrokenBodyError


class Level(IntEnum):
    STUDY = 1
    SERIES = 2
    INSTANCE = 3


# Each attribute that can be matched and is returned: its level, and its field of `DicomFacts`.
KEYS = {
    "StudyInstanceUID": (Level.STUDY, "study_instance_uid"),
    "StudyDate": (Level.STUDY, "study_date"),
    "StudyTime": (Level.STUDY, "study_time"),
    "StudyID": (Level.STUDY, "study_id"),
    "StudyDescription": (Level.STUDY, "study_description"),
    "AccessionNumber": (Level.STUDY, "accession_number"),
    "ReferringPhysicianName": (Level.STUDY, "referring_physician"),
    "PatientName": (Level.STUDY, "patient_name"),
    "PatientID": (Level.STUDY, "patient_id"),
    "IssuerOfPatientID": (Level.STUDY, "patient_issuer"),
    "PatientBirthDate": (Level.STUDY, "patient_birth_date"),
    "PatientSex": (Level.STUDY, "patient_sex"),
    "SeriesInstanceUID": (Level.SERIES, "series_instance_uid"),
    "Modality": (Level.SERIES, "modality"),
    "SeriesNumber": (Level.SERIES, "series_number"),
    "SeriesDescription": (Level.SERIES, "series_description"),
    "SOPInstanceUID": (Level.INSTANCE, "sop_instance_uid"),
    "SOPClassUID": (Level.INSTANCE, "sop_class_uid"),
    "InstanceNumber": (Level.INSTANCE, "instance_number"),
}
_MOST_CHARACTERS = 10_000
_RANGE_ENDS = {"DA": r"(\d{8})?", "TM": r"(\d\d(\d\d(\d\d(\.\d{1,6})?)?)?)?"}


def keyword_of(key: str) -> str:
    """A key may be a keyword, or a tag in eight hexadecimal digits."""
    return keyword_for_tag(int(key, 16)) or key if re.fullmatch(r"[0-9A-Fa-f]{8}", key) else key


def matches(column: ColumnElement[str], keyword: str, value: str) -> ColumnElement[bool]:
    if len(value) > _MOST_CHARACTERS or "\0" in value:
        raise BrokenBodyError(f"{keyword} is too long, or holds a NUL")
    kind = dictionary_VR(keyword)
    if not value.strip("*"):
        return true()
    if kind == "UI" or keyword == "ModalitiesInStudy":
        return column.in_(re.split(r"[,\\]", value))
    if kind in _RANGE_ENDS:
        return _in_range(column, keyword, value, _RANGE_ENDS[kind])
    if kind != "PN" and not re.search(r"[*?]", value):
        return column == value
    pattern = re.sub(r"[%_/]", r"/\g<0>", value).replace("*", "%").replace("?", "_")
    return column.ilike(pattern, escape="/")


def _in_range(column: ColumnElement[str], keyword: str, value: str, end: str) -> ColumnElement[bool]:
    low, dash, high = value.partition("-")
    high = high if dash else low
    if not (re.fullmatch(end, low) and re.fullmatch(end, high)):
        raise BrokenBodyError(f"{keyword} must be a DICOM date or time, or two with a hyphen between")
    # Cut to the bound's length, so that 0830 takes in all of that minute.
    return and_(column != "", column >= low, func.substr(column, 1, len(high)) <= high)
