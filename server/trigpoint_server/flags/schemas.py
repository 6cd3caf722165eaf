from trigpoint_server.web.schemas import Answer


class Cost(Answer):
    """On a release's calibration images, and without the flags that doubt adds."""

    release: int
    reviewed: float
    """The share of all points that is flagged."""
    missed: float | None
    """The share of the gross errors that is not. Null for `top-bin`, and where there are none."""
    gross_errors: int | None
    """How many that rests on. Null where the release is not calibrated."""
    gross_mm: float


class CostOut(Answer):
    cost: Cost | None
    """Null with no active release."""
