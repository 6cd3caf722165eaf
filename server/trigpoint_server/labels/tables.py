from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from trigpoint_server.columns import Json, Row
from trigpoint_server.reviews.decision import Decisions


class ImportedLabels(Row):
    """One rater's points on one case, as they stood after an import. Append-only."""

    __tablename__ = "imported_labels"

    case_id: Mapped[int] = mapped_column(ForeignKey("cases.id"), index=True)
    rater: Mapped[str | None]
    decisions: Mapped[Decisions] = mapped_column(Json(Decisions))
