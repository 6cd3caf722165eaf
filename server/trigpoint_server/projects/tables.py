from sqlalchemy.orm import Mapped, mapped_column

from trigpoint_ml.protocols.protocol import Protocol
from trigpoint_server.columns import FrozenJson, Json, Row
from trigpoint_server.flags.flagging import Flagging


class Project(Row):
    __tablename__ = "projects"

    slug: Mapped[str] = mapped_column(unique=True)
    protocol: Mapped[Protocol] = mapped_column(FrozenJson(Protocol))
    """A copy, so that neither an edited file nor an upgrade changes what the stored points mean."""
    flagging: Mapped[Flagging] = mapped_column(Json(Flagging), default=Flagging())
    blind_share: Mapped[float] = mapped_column(default=0.0, server_default="0")
    """Of new cases, to be drawn for a blind read."""
    synthetic: Mapped[bool] = mapped_column(default=False)
