"""The `top-bin` flag policy, behind the doubts that flag under any policy."""

from trigpoint_ml.uncertainty.estimate import Estimate, Reason


def flag_top_bin(estimate: Estimate, bins: int, image_doubt: Reason | None) -> Estimate:
    reason = image_doubt or _point_doubt(estimate) or (Reason.TOP_BIN if estimate.bin == bins else None)
    return estimate.model_copy(update={"flagged": reason is not None, "reason": reason})


def _point_doubt(estimate: Estimate) -> Reason | None:
    if estimate.uncertainty is None or estimate.region is None:
        return Reason.NOT_FINITE
    return Reason.NOT_CALIBRATED if estimate.bin is None else None
