"""What a user may choose about a training, and the presets. Free of torch."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from trigpoint_ml.training.sections import (
    AugmentationSettings,
    FineSettings,
    LocaliserSettings,
    PassSettings,
    RefinerSettings,
    ScheduleSettings,
    Section,
)
from trigpoint_ml.uncertainty.measures import DROPOUT_MEASURES, PATCH_MEASURES, MeasureName
from trigpoint_ml.yaml_files import load_mapping, validate

Preset = Literal["quick", "standard", "best"]


class Settings(Section):
    localiser: LocaliserSettings = LocaliserSettings()
    fine: FineSettings = FineSettings()
    refiner: RefinerSettings = RefinerSettings()
    augmentation: AugmentationSettings = AugmentationSettings()
    schedule: ScheduleSettings = ScheduleSettings()
    passes: PassSettings = PassSettings()
    measure: MeasureName = Field(default="learned-risk", description="Of uncertainty.")
    bins: int = Field(default=5, ge=2, le=1000, description="Each needs 2 calibration images.")
    merge_middle_bins: bool = Field(default=False, description="All but the first and the last become bin 2.")
    data_share: float = Field(default=1, gt=0, le=1, description="Of the training patients.")
    seed: int = Field(default=0, ge=0, lt=2**31, description="Of every random draw.")

    @model_validator(mode="after")
    def _stages_fit_together(self) -> Self:
        if self.measure == "e-cpv" and self.localiser.members < 2:
            raise ValueError("the measure e-cpv needs at least 2 members")
        if self.refiner.name == "deep-cgp" and not self.fine.members:
            raise ValueError("the refiner deep-cgp needs a fine network; choose another refiner, or none")
        if self.measure in PATCH_MEASURES and not self.localiser.name.startswith("phd-"):
            raise ValueError(f"the measure {self.measure} needs phd-net, phd-resnet or phd-former")
        return self

    @property
    def dropout(self) -> float:
        """A network learns with dropout only where its measure needs that."""
        return self.passes.dropout if self.measure in DROPOUT_MEASURES else 0

    def changed(self, changes: Mapping[str, Any], source: str | Path) -> "Settings":
        """These settings with some replaced. `source` says where the changes came from, for errors."""
        merged = self.model_dump()
        for key, value in changes.items():
            merged[key] = _merged(merged.get(key), value)
        return validate(
            merged, Settings, str(source), lines_from=source if isinstance(source, Path) else None
        )

    def capped(self, steps: int | None) -> "Settings":
        if steps is None:
            return self
        stages = {"localiser": self.localiser.steps, "fine": self.fine.steps, "refiner": self.refiner.steps}
        return self.changed({stage: {"steps": min(own, steps)} for stage, own in stages.items()}, "steps")


def _merged(own: object, change: object) -> object:
    """`localiser: phd-net` is short for its name."""
    if isinstance(own, dict) and "name" in own and isinstance(change, str):
        change = {"name": change}
    return {**own, **change} if isinstance(own, dict) and isinstance(change, Mapping) else change


PRESETS: dict[Preset, Settings] = {
    "quick": Settings(
        localiser=LocaliserSettings(steps=250),
        fine=FineSettings(members=1, steps=800),
        refiner=RefinerSettings(steps=200),
    ),
    "standard": Settings(),
    "best": Settings(localiser=LocaliserSettings(members=4), fine=FineSettings(members=10, steps=4000)),
}


def choose_settings(
    preset: Preset, config: Path | None, localiser: str | None, steps: int | None
) -> Settings:
    """As the commands do. The file is judged with `localiser` in it, since its measure may need that one."""
    settings, changes = PRESETS[preset], load_mapping(config) if config else {}
    if localiser:
        settings = settings.changed({"localiser": localiser}, "--localiser")
        own = _merged({"name": localiser}, changes.get("localiser", {}))
        changes["localiser"] = {**own, "name": localiser} if isinstance(own, dict) else own
    return (settings.changed(changes, config) if config else settings).capped(steps)
