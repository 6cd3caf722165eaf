"""What a user may choose about a training, and the presets. Free of torch."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from trigpoint_ml.records import Record
from trigpoint_ml.uncertainty.measures import MeasureName
from trigpoint_ml.yaml_files import validate

Preset = Literal["quick", "standard", "best"]


class LocaliserSettings(Record):
    name: Literal["resnet"] = "resnet"
    members: int = Field(default=5, ge=1, le=20)
    steps: int = Field(default=1200, ge=1)
    batch: int = Field(default=4, ge=2, le=256)
    input_size: int = Field(default=320, ge=64, le=2048, description="The longer side, in pixels.")
    width: int = Field(default=64, ge=4, le=256, description="Pretrained weights exist for 64 alone.")
    pretrained: bool = True


class RefinerSettings(Record):
    name: Literal["cgp", "none"] = "cgp"
    steps: int = Field(default=1500, ge=1)
    batch: int = Field(default=4, ge=1, le=256)
    inducing_patches: int = Field(default=100, ge=1, le=2000)


class Settings(Record):
    localiser: LocaliserSettings = LocaliserSettings()
    refiner: RefinerSettings = RefinerSettings()
    measure: MeasureName = "radial-error"
    bins: int = Field(default=5, ge=2, le=50)
    seed: int = Field(default=0, ge=0, lt=2**31)

    @model_validator(mode="after")
    def _members_can_disagree(self) -> Self:
        if self.measure == "e-cpv" and self.localiser.members < 2:
            raise ValueError("the measure e-cpv needs at least 2 members")
        return self

    def changed(self, changes: Mapping[str, Any], source: str | Path) -> "Settings":
        """These settings with some replaced. `source` says where the changes came from, for errors."""
        merged = self.model_dump()
        for key, value in changes.items():
            both_sections = isinstance(value, Mapping) and isinstance(merged.get(key), dict)
            merged[key] = {**merged[key], **value} if both_sections else value
        return validate(
            merged, Settings, str(source), lines_from=source if isinstance(source, Path) else None
        )

    def capped(self, steps: int | None) -> "Settings":
        if steps is None:
            return self
        stages = {"localiser": self.localiser.steps, "refiner": self.refiner.steps}
        return self.changed({stage: {"steps": min(own, steps)} for stage, own in stages.items()}, "steps")


PRESETS: dict[Preset, Settings] = {
    "quick": Settings(
        localiser=LocaliserSettings(members=3, steps=250),
        refiner=RefinerSettings(steps=200, inducing_patches=64),
    ),
    "standard": Settings(),
    "best": Settings(
        localiser=LocaliserSettings(steps=2000, batch=8, input_size=512),
        refiner=RefinerSettings(steps=3000, batch=8, inducing_patches=1000),
    ),
}
