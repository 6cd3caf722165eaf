"""A project's DICOM instances, images and results alike, as one table to query."""

import re
from enum import IntEnum
from urllib.parse import quote

from pydicom.datadict import dictionary_VR, keyword_for_tag
from sqlalchemy import (
    ColumnElement,
    Integer,
    Subquery,
    and_,
    cast,
    func,
    literal,
    null,
    select,
    true,
    union_all,
)

from trigpoint_ml.imaging.header import DicomFacts
from trigpoint_server.cases.blind_reads import select_withheld_cases
from trigpoint_server.core.errors import BadRequestError
from trigpoint_server.core.permissions import Actor
from trigpoint_server.models.cases import Report, Result
from trigpoint_server.models.images import Image


def instances_of(actor: Actor, project_id: int) -> Subquery:
    """A corrected image is served as last sent. A result is listed once its file is written.

    Results that are withdrawn, or whose case is withheld from this person, are left out.
    """
    images = select(
        Image.id.label("image_id"),
        Image.created_at,
        Image.study_instance_uid,
        Image.sop_instance_uid,
        Image.dicom,
        func.coalesce(Image.corrected_file_checksum, Image.file_checksum).label("file_checksum"),
        Image.frames,
        Image.width,
        Image.height,
        cast(null(), Integer).label("report_id"),
    ).where(Image.project_id == project_id, Image.study_instance_uid.is_not(None))
    withheld = select(Report.id).where(
        Report.case_id.in_(select_withheld_cases(actor)) | Report.withdrawn_at.is_not(None)
    )
    results = select(
        null(),
        Result.created_at,
        Result.study_instance_uid,
        Result.sop_instance_uid,
        Result.dicom,
        Result.file_checksum,
        literal(0),
        null(),
        null(),
        Result.report_id,
    ).where(
        Result.project_id == project_id, Result.file_checksum.is_not(None), Result.report_id.not_in(withheld)
    )
    return union_all(images, results).subquery()


def fact(instances: Subquery, name: str) -> ColumnElement[str]:
    """A field of `DicomFacts`, from its own indexed column where it has one."""
    column: ColumnElement[str] = (
        instances.c[name] if name in instances.c else instances.c.dicom[name].as_string()
    )
    return column


# JOINED: A search's keys as SQL (PS3.4, section C.2.2.2).


class Level(IntEnum):
    STUDY = 1
    SERIES = 2
    INSTANCE = 3


def retrieve_url(root: str, facts: DicomFacts, level: Level) -> str:
    """Where WADO-RS serves the instance, its series or its study."""
    steps = [
        ("studies", facts.study_instance_uid),
        ("series", facts.series_instance_uid),
        ("instances", facts.sop_instance_uid),
    ]
    return root + "".join(f"/{name}/{quote(uid, safe='')}" for name, uid in steps[:level])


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
    "PerformedProcedureStepStartDate": (Level.SERIES, "procedure_step_date"),
    "PerformedProcedureStepStartTime": (Level.SERIES, "procedure_step_time"),
    "SOPInstanceUID": (Level.INSTANCE, "sop_instance_uid"),
    "SOPClassUID": (Level.INSTANCE, "sop_class_uid"),
    "InstanceNumber": (Level.INSTANCE, "instance_number"),
}
REQUESTS = "RequestAttributesSequence"
# The attributes of that sequence's items, whose fields hold a value for each item.
REQUEST_KEYS = {
    "ScheduledProcedureStepID": "scheduled_step_ids",
    "RequestedProcedureID": "requested_procedure_ids",
}
_MOST_CHARACTERS = 10_000
_RANGE_ENDS = {"DA": r"(\d{8})?", "TM": r"(\d\d(\d\d(\d\d(\.\d{1,6})?)?)?)?"}


def keyword_of(key: str) -> str:
    """A key is a keyword or a tag in eight hexadecimal digits. Dots reach into a sequence."""
    return ".".join(
        keyword_for_tag(int(step, 16)) or step if re.fullmatch(r"[0-9A-Fa-f]{8}", step) else step
        for step in key.split(".")
    )


def matches(column: ColumnElement[str], keyword: str, value: str) -> ColumnElement[bool]:
    if len(value) > _MOST_CHARACTERS or "\0" in value:
        raise BadRequestError(f"{keyword} is too long, or holds a NUL")
    kind = dictionary_VR(keyword)
    if not value.strip("*"):
        return true()
    if kind == "UI" or keyword == "ModalitiesInStudy":
        return column.in_(re.split(r"[,\\]", value))
    if kind in _RANGE_ENDS:
        return _in_range(column, keyword, value, _RANGE_ENDS[kind])
    is_literal = kind != "PN" and not re.search(r"[*?]", value)
    pattern = re.sub(r"[%_/]", r"/\g<0>", value).replace("*", "%").replace("?", "_")
    if keyword in REQUEST_KEYS:
        items = literal("\\") + column + "\\"
        if is_literal:  # SQLite's LIKE would ignore the letter case.
            return func.replace(items, f"\\{value}\\", "") != items
        return items.ilike(f"%\\{pattern}\\%", escape="/")
    if is_literal:
        return column == value
    return column.ilike(pattern, escape="/")


def _in_range(column: ColumnElement[str], keyword: str, value: str, end: str) -> ColumnElement[bool]:
    low, dash, high = value.partition("-")
    high = high if dash else low
    if not (re.fullmatch(end, low) and re.fullmatch(end, high)):
        raise BadRequestError(f"{keyword} must be a DICOM date or time, or two with a hyphen between")
    # Cut to the bound's length, so that 0830 takes in all of that minute.
    return and_(column != "", column >= low, func.substr(column, 1, len(high)) <= high)
