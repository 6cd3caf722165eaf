from pydantic import Field

from trigpoint_server.reviews.schemas import LandmarkIn
from trigpoint_server.web.schemas import Body, OptionalText, RowId, Text


class CommentIn(Body):
    text: Text


class ReferralIn(Body):
    colleague_id: RowId
    """One of the project's reviewers."""
    text: OptionalText = ""


class SetAsideIn(Body):
    landmarks: list[LandmarkIn] = Field(min_length=1)
