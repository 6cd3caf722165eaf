"""Going on from an earlier model's weights. Free of torch, so that the server can refuse at once."""

from trigpoint_ml.errors import InputError
from trigpoint_ml.training.plan import Plan
from trigpoint_ml.training.settings import Settings

_INHERITED_STAGES = ("localiser", "fine")
_FREE_TO_CHANGE = {"steps", "batch", "pretrained"}


def require_same_networks(settings: Settings, earlier: Settings) -> None:
    """The refiner and the calibration are always fitted anew, so their settings may differ."""
    changed = [
        f"{stage}.{name}"
        for stage in _INHERITED_STAGES
        for name, value in getattr(settings, stage)
        if name not in _FREE_TO_CHANGE and value != getattr(getattr(earlier, stage), name)
    ]
    if changed:
        raise InputError(
            f"a training that starts from an earlier model keeps its networks, so it cannot change "
            f"{', '.join(changed)}; start afresh instead"
        )


def continued(plan: Plan, earlier: Plan) -> Plan:
    """The weights know the anatomy at the earlier resolutions. Steps and augmentation follow the images."""
    renewed = {name: getattr(plan, name) for name in ("augmentation", "localiser_steps", "fine_steps")}
    return earlier.model_copy(update=renewed)
