from enum import StrEnum

from sqlalchemy import JSON, ForeignKey, Index, UniqueConstraint, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from trigpoint_ml.evaluation.comparison import Comparison
from trigpoint_ml.model.card import Report
from trigpoint_ml.protocols.intervals import Factors
from trigpoint_ml.training.settings import Settings
from trigpoint_ml.training.splits import Split
from trigpoint_ml.uncertainty.flags import RiskTable
from trigpoint_server.columns import Json, Row

_IS_ACTIVE = text("state = 'active'")


class ReleaseState(StrEnum):
    CANDIDATE = "candidate"
    ACTIVE = "active"
    RETIRED = "retired"


class Release(Row):
    __tablename__ = "releases"
    __table_args__ = (
        UniqueConstraint("project_id", "number"),
        Index(
            "one_active_release",
            "project_id",
            unique=True,
            sqlite_where=_IS_ACTIVE,
            postgresql_where=_IS_ACTIVE,
        ),
    )

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    number: Mapped[int]
    state: Mapped[ReleaseState] = mapped_column(default=ReleaseState.CANDIDATE)
    files: Mapped[dict[str, str]] = mapped_column(JSON)
    """The model folder: each file's name, and its checksum in the store."""
    settings: Mapped[Settings] = mapped_column(Json(Settings))
    report: Mapped[Report] = mapped_column(Json(Report))
    interval_factors: Mapped[Factors] = mapped_column(JSON)
    risk_table: Mapped[RiskTable | None] = mapped_column(Json(RiskTable))
    comparisons: Mapped[list["ReleaseComparison"]] = relationship(
        foreign_keys="ReleaseComparison.release_id", order_by="ReleaseComparison.id"
    )

    @property
    def comparison(self) -> "ReleaseComparison | None":
        return self.comparisons[-1] if self.comparisons else None


class ReleaseComparison(Row):
    __tablename__ = "release_comparisons"

    release_id: Mapped[int] = mapped_column(ForeignKey("releases.id"), index=True)
    baseline_id: Mapped[int | None] = mapped_column(ForeignKey("releases.id"))
    """The release that was active then."""
    result: Mapped[Comparison] = mapped_column(Json(Comparison))


class ReleaseExample(Row):
    """One case of a release's training or calibration set, with the points as they were then."""

    __tablename__ = "release_examples"

    release_id: Mapped[int] = mapped_column(ForeignKey("releases.id"), index=True)
    case_id: Mapped[int] = mapped_column(ForeignKey("cases.id"), index=True)
    split: Mapped[Split]
    points: Mapped[dict[str, tuple[float, float]]] = mapped_column(Json(dict[str, tuple[float, float]]))
