from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from trigpoint.options import Device, SpacingMm
from trigpoint.terminal import progress_bar, warn
from trigpoint_ml.errors import InputError, refuse_if_any
from trigpoint_ml.imaging.header import given_spacing
from trigpoint_ml.uncertainty.flags import FlagPolicy, PolicyName
from trigpoint_ml.yaml_files import validate


def predict(
    model: Annotated[Path, Argument(help="A model folder.")],
    images: Annotated[list[Path], Argument(metavar="IMAGE|FOLDER...")],
    out: Annotated[Path, Option(metavar="CSV")],
    flag_policy: Annotated[
        PolicyName, Option(help="The riskiest share of all points, or each landmark's top bin.")
    ] = "budget",
    budget: Annotated[float, Option(min=0.005, max=1, metavar="SHARE", help="Of all points.")] = 0.2,
    spacing_mm: SpacingMm = None,
    device: Device = "auto",
) -> None:
    """Place landmarks, each with its uncertainty, bin, flag and 90% region."""
    from trigpoint_ml.devices import choose_device
    from trigpoint_ml.imaging.finding import find_images
    from trigpoint_ml.labels.predictions import write_predictions
    from trigpoint_ml.model.folder import load_model
    from trigpoint_ml.model.on_files import predict_files

    fallback = given_spacing(spacing_mm)
    policy = validate({"name": flag_policy, "share": budget}, FlagPolicy, "--budget")
    paths = find_images(images)
    if not paths:
        raise InputError(f"{', '.join(map(str, images))}: no image was found")
    loaded = load_model(model, choose_device(device))
    with progress_bar() as progress:
        frames, problems = predict_files(loaded, paths, fallback, policy, progress)

    if unmeasured := sum(frame.spacing is None for frame in frames):
        warn(f"{unmeasured} images state no spacing, so all their points are flagged. Give --spacing.")
    if frames:
        write_predictions(out, frames)
    refuse_if_any(problems)
