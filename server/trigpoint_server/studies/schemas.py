from datetime import datetime
from typing import Literal, Self

from trigpoint_server.studies.tables import Image
from trigpoint_server.web.schemas import Answer


class UploadedFile(Answer):
    name: str
    result: Literal["stored", "already_stored", "refused"]
    case_ids: list[int] = []  # noqa: RUF012 (pydantic copies defaults)
    reason: str | None = None
    """Why it was refused, or why it was stored and made no case."""


class UploadOut(Answer):
    items: list[UploadedFile]


class LeftOut(Answer):
    id: int
    name: str | None
    sop_instance_uid: str | None
    patient_id: str | None
    patient_name: str | None
    series_description: str | None
    reason: str
    created_at: datetime

    @classmethod
    def of(cls, image: Image) -> Self:
        dicom = image.dicom
        return cls(
            id=image.id,
            name=image.name,
            sop_instance_uid=image.sop_instance_uid,
            patient_id=(dicom and dicom.patient_id) or None,
            patient_name=(dicom and dicom.patient_name) or None,
            series_description=(dicom and dicom.series_description) or None,
            reason=image.left_out or "",
            created_at=image.created_at,
        )
