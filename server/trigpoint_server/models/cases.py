"""Cases, their states and their predictions."""

from datetime import datetime, timedelta
from enum import StrEnum

from sqlalchemy import ForeignKey, Index, UniqueConstraint, false
from sqlalchemy.orm import Mapped, mapped_column, relationship

from trigpoint_ml.imaging.header import DicomFacts
from trigpoint_ml.protocols.protocol import Protocol
from trigpoint_ml.uncertainty.estimate import Estimate
from trigpoint_ml.uncertainty.flags import Flag
from trigpoint_server.models.accounts import Account
from trigpoint_server.models.base import Json, Row, now
from trigpoint_server.models.findings import Findings
from trigpoint_server.models.images import Image, Patient
from trigpoint_server.models.imports import ImportedLabels
from trigpoint_server.models.projects import Project, ProtocolVersion
from trigpoint_server.models.releases import Release
from trigpoint_server.models.reviews import BlindRead, Note, Review

# JOINED: A case's life, as one table.


class CaseState(StrEnum):
    PREDICTING = "predicting"
    OPEN = "open"
    SIGNED = "signed"
    FAILED = "failed"
    LABELLED = "labelled"
    REJECTED = "rejected"


class Awaited(StrEnum):
    """What an unsigned case needs in place of an ordinary review."""

    BLIND_READ = "blind_read"
    SECOND_OPINION = "second_opinion"
    ADJUDICATION = "adjudication"


BLIND = (Awaited.BLIND_READ, Awaited.SECOND_OPINION)


UNFINISHED_CASE_STATES = (CaseState.PREDICTING, CaseState.OPEN, CaseState.FAILED)


LEASE = timedelta(minutes=2)
LEASE_HORIZON = 2 * LEASE
"""A lease that ends further ahead than this was taken before the clock was set back, and has run out."""


class Prediction(Row):
    """What one release said of one case. Never changed."""

    __tablename__ = "predictions"

    case_id: Mapped[int] = mapped_column(ForeignKey("cases.id"), index=True)
    release_id: Mapped[int] = mapped_column(ForeignKey("releases.id"))
    estimates: Mapped[list[Estimate]] = mapped_column(Json(list[Estimate]))
    """Their flags are the model's own. A case's flags follow its project's policy."""

    release: Mapped[Release] = relationship()


class Case(Row):
    """`cases.workflow` makes every change to one."""

    __tablename__ = "cases"
    __table_args__ = (
        UniqueConstraint("image_id", "frame"),
        Index(None, "project_id", "state", "risk"),
        Index(None, "project_id", "state", "learning_value"),
        Index(None, "project_id", "risk"),
        Index(None, "awaits", "project_id"),
        Index(None, "referred_to_id", "project_id"),
    )

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    image_id: Mapped[int] = mapped_column(ForeignKey("images.id"))
    frame: Mapped[int]
    state: Mapped[CaseState]
    revision: Mapped[int] = mapped_column(default=0)
    """Rises whenever anything that its page shows changes."""
    touched: Mapped[bool] = mapped_column(default=False)
    """Whether a person has saved anything. No release predicts it again after that."""
    flagged: Mapped[dict[str, Flag]] = mapped_column(Json(dict[str, Flag]), default=dict, server_default="{}")
    """The landmarks that a person must check."""
    amendment: Mapped[str | None]
    """Why it is open again after a signature."""
    must_be_signed_again: Mapped[bool] = mapped_column(default=False, server_default=false())
    """Whether its last findings no longer hold, as after a correction of the image."""
    flags: Mapped[int] = mapped_column(default=0)
    risk: Mapped[float] = mapped_column(default=0.0)
    learning_value: Mapped[float] = mapped_column(default=0.0, server_default="0")
    """How much the next model would learn from its review."""
    error: Mapped[str | None]
    awaits: Mapped[Awaited | None]
    blind_chance: Mapped[float | None]
    """For a case that was drawn for a blind read, the project's share at that time."""
    seconds_open: Mapped[float] = mapped_column(default=0.0, server_default="0")
    """For how long people have held its lease."""
    leased_to_id: Mapped[int | None] = mapped_column(ForeignKey("accounts.id"))
    leased_until: Mapped[datetime | None]
    referred_to_id: Mapped[int | None] = mapped_column(ForeignKey("accounts.id"))

    leased_to: Mapped[Account | None] = relationship(foreign_keys=leased_to_id)
    referred_to: Mapped[Account | None] = relationship(foreign_keys=referred_to_id)
    notes: Mapped[list[Note]] = relationship(order_by=Note.id)
    project: Mapped[Project] = relationship()
    image: Mapped[Image] = relationship(lazy="joined", innerjoin=True)
    predictions: Mapped[list[Prediction]] = relationship(order_by=Prediction.id)
    reviews: Mapped[list[Review]] = relationship(order_by="Review.revision")
    imports: Mapped[list[ImportedLabels]] = relationship(
        primaryjoin="(Case.id == ImportedLabels.case_id) & ~ImportedLabels.is_undone",
        order_by="ImportedLabels.id",
    )
    blind_saves: Mapped[list[BlindRead]] = relationship(order_by=BlindRead.id)
    reports: Mapped[list["Report"]] = relationship(order_by="Report.id", back_populates="case")

    @property
    def prediction(self) -> Prediction | None:
        return self.predictions[-1] if self.predictions else None

    @property
    def review(self) -> Review | None:
        return self.reviews[-1] if self.reviews else None

    @property
    def signed_review(self) -> Review | None:
        """The last signature stands until the next, whatever has been saved since."""
        return next((each for each in reversed(self.reviews) if each.signed), None)

    @property
    def report(self) -> "Report | None":
        """The findings of the last signature."""
        return self.reports[-1] if self.reports else None

    @property
    def is_untouched(self) -> bool:
        """Whether a release may still predict it."""
        return self.state in UNFINISHED_CASE_STATES and not self.touched

    @property
    def why_amendment_stays(self) -> str | None:
        """None where it has an amendment that can be cancelled."""
        if self.amendment is None or self.state is not CaseState.OPEN:
            return f"case {self.id} is not being amended"
        if self.must_be_signed_again:
            return "the last signature no longer holds, so the case must be signed again or rejected"
        return self.awaits and f"case {self.id} still waits for its {self.awaits.replace('_', ' ')}"

    @property
    def blind_read(self) -> BlindRead | None:
        """That of a case which was drawn at random. No amendment changes it."""
        return next((each for each in self.blind_saves if each.signed and not each.first_opinion_id), None)

    @property
    def second_opinions(self) -> list[BlindRead]:
        return [each for each in self.blind_saves if each.signed and each.first_opinion_id]

    @property
    def awaits_blind_reader(self) -> bool:
        return self.awaits in BLIND

    @property
    def holder(self) -> Account | None:
        """Who has it open."""
        is_leased = self.leased_until and now() < self.leased_until < now() + LEASE_HORIZON
        return self.leased_to if is_leased else None


# JOINED: A signature's report, and the DICOM files that are written from it.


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
