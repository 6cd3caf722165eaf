"""What a user may choose about a training, and the presets. Free of torch."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from trigpoint_ml.records import Record
from trigpoint_ml.uncertainty.measures import MeasureName
from trigpoint_ml.yaml_files import validate

Preset = Literal["quick", "standard", "best"]

_STEPS = "The most that a member takes. The plan takes fewer where there are few images."
_WIDTH = "Features in the first layer; with none, the method's own, which pretrained weights need."


class LocaliserSettings(Record):
    name: Literal["resnet", "lannu-net"] = "resnet"
    members: int = Field(default=2, ge=1, le=20)
    steps: int = Field(default=700, ge=1, description=_STEPS)
    batch: int = Field(default=4, ge=2, le=256)
    input_size: int = Field(default=320, ge=64, le=2048, description="The longer side, in pixels.")
    width: int | None = Field(default=None, ge=4, le=256, description=_WIDTH)
    pretrained: bool = Field(default=True, description="For the fine networks too.")


class FineSettings(Record):
    members: int = Field(default=5, ge=0, le=20)
    steps: int = Field(default=1200, ge=1, description=_STEPS)
    width: int | None = Field(default=None, ge=4, le=256, description=_WIDTH)


class RefinerSettings(Record):
    name: Literal["deep-cgp", "cgp", "cnn", "none"] = "deep-cgp"
    steps: int = Field(default=600, ge=1)
    batch: int = Field(default=8, ge=1, le=256, description="Crops a step, for each landmark.")
    inducing_patches: int = Field(default=16, ge=1, le=2000)


class Settings(Record):
    localiser: LocaliserSettings = LocaliserSettings()
    fine: FineSettings = FineSettings()
    refiner: RefinerSettings = RefinerSettings()
    measure: MeasureName = "learned-risk"
    bins: int = Field(default=5, ge=2, le=50)
    seed: int = Field(default=0, ge=0, lt=2**31)

    @model_validator(mode="after")
    def _stages_fit_together(self) -> Self:
        if self.measure == "e-cpv" and self.localiser.members < 2:
            raise ValueError("the measure e-cpv needs at least 2 members")
        if self.refiner.name == "deep-cgp" and not self.fine.members:
            raise ValueError("the refiner deep-cgp needs a fine network; choose another refiner, or none")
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
        stages = {"localiser": self.localiser.steps, "fine": self.fine.steps, "refiner": self.refiner.steps}
        return self.changed({stage: {"steps": min(own, steps)} for stage, own in stages.items()}, "steps")


PRESETS: dict[Preset, Settings] = {
    "quick": Settings(
        localiser=LocaliserSettings(steps=250),
        fine=FineSettings(members=1, steps=800),
        refiner=RefinerSettings(steps=200),
    ),
    "standard": Settings(),
    "best": Settings(localiser=LocaliserSettings(members=4), fine=FineSettings(members=10, steps=4000)),
}
