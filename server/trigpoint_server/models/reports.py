"""A signature's report, and the DICOM files that are written from it."""

from datetime import datetime

from sqlalchemy import ForeignKey, Index, false
from sqlalchemy.orm import Mapped, mapped_column, relationship

from trigpoint_ml.imaging.header import DicomFacts
from trigpoint_ml.protocols.protocol import Protocol
from trigpoint_server.models.base import Json, Row
from trigpoint_server.models.cases import Case
from trigpoint_server.models.findings import Findings
from trigpoint_server.models.images import Patient
from trigpoint_server.models.projects import ProtocolVersion


class Result(Row):
    """One DICOM instance of ours. Its UIDs are fixed at signing, and a job writes its file."""

    __tablename__ = "results"
    __table_args__ = (Index(None, "project_id", "study_instance_uid"),)

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    report_id: Mapped[int] = mapped_column(ForeignKey("reports.id"), index=True)
    sop_instance_uid: Mapped[str] = mapped_column(unique=True)
    study_instance_uid: Mapped[str]
    dicom: Mapped[DicomFacts] = mapped_column(Json(DicomFacts))
    file_checksum: Mapped[str | None] = mapped_column(index=True)


class Report(Row):
    """One signature."""

    __tablename__ = "reports"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    case_id: Mapped[int] = mapped_column(ForeignKey("cases.id"), index=True)
    revision: Mapped[int]
    replaces_id: Mapped[int | None] = mapped_column(ForeignKey("reports.id"), index=True)
    patient_id: Mapped[int] = mapped_column(ForeignKey("patients.id"), index=True)
    """Whose the image was at the time."""
    protocol_version: Mapped[int]
    findings: Mapped[Findings] = mapped_column(Json(Findings))
    withdrawn_at: Mapped[datetime | None]
    withdrawal: Mapped[str | None]
    """Why its findings no longer stand, where a later signature does not simply replace them."""
    is_misfiled: Mapped[bool] = mapped_column(default=False, server_default=false())
    """Whether it was withdrawn for lying under the wrong patient or study."""

    case: Mapped[Case] = relationship(back_populates="reports")
    patient: Mapped[Patient] = relationship()
    version: Mapped[ProtocolVersion] = relationship(
        primaryjoin="(foreign(Report.project_id) == ProtocolVersion.project_id)"
        " & (foreign(Report.protocol_version) == ProtocolVersion.number)",
        viewonly=True,
    )
    replaces: Mapped["Report | None"] = relationship(remote_side="Report.id")
    results: Mapped[list[Result]] = relationship(order_by=Result.id)
    """None for an image that is in no study."""

    @property
    def protocol(self) -> Protocol:
        return self.version.protocol

    @property
    def signed_results(self) -> list[Result]:
        return [each for each in self.results if each.dicom.modality != "KO"]

    @property
    def rejection_notes(self) -> list[Result]:
        return [each for each in self.results if each.dicom.modality == "KO"]

    def result(self, modality: str) -> DicomFacts | None:
        return next((each.dicom for each in self.results if each.dicom.modality == modality), None)
