"""What a label file states about an image, apart from its points.

These are the optional columns of `csv`. Other formats carry them under the name `trigpoint`.
"""

from collections.abc import Sequence
from typing import Any, Self

from pydantic import PositiveFloat, PositiveInt

from trigpoint_ml.files.json import ForeignRecord
from trigpoint_ml.geometry import Size, Spacing, SpacingBasis
from trigpoint_ml.labels.label import Label


class ImageFacts(ForeignRecord):
    sop_instance_uid: str | None = None
    pixel_checksum: str | None = None
    frame: PositiveInt = 1
    patient: str | None = None
    spacing_x: PositiveFloat | None = None
    spacing_y: PositiveFloat | None = None
    spacing_basis: SpacingBasis | None = None
    pixel_aspect: PositiveFloat | None = None
    signed_by: str | None = None

    @classmethod
    def of(cls, labels: Sequence[Label]) -> Self:
        """Collect the facts of one frame. A file may state a fact with only one of the frame's labels."""
        spacing = next((label.spacing for label in labels if label.spacing), None)
        return cls(
            sop_instance_uid=next((each.sop_instance_uid for each in labels if each.sop_instance_uid), None),
            pixel_checksum=next((each.pixel_checksum for each in labels if each.pixel_checksum), None),
            frame=labels[0].frame,
            patient=next((label.patient for label in labels if label.patient), None),
            spacing_x=spacing.x if spacing else None,
            spacing_y=spacing.y if spacing else None,
            spacing_basis=spacing.basis if spacing else None,
            pixel_aspect=next((each.aspect for each in labels if each.aspect != 1 and not spacing), None),
            signed_by=next((label.signed_by for label in labels if label.signed_by), None),
        )

    def stated(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True)

    def blank_label(self, image: str, width: int | None = None, height: int | None = None) -> Label:
        """Return a label with these facts, which a reader copies for each landmark."""
        x, y = self.spacing_x, self.spacing_y
        return Label(
            image,
            landmark="",
            point=None,
            origin="",
            frame=self.frame,
            patient=self.patient or None,
            sop_instance_uid=self.sop_instance_uid or None,
            spacing=Spacing.from_labels(x, y, self.spacing_basis) if x and y else None,
            aspect=self.pixel_aspect or 1,
            image_size=Size(width, height) if width and height else None,
            pixel_checksum=self.pixel_checksum or None,
            signed_by=self.signed_by or None,
        )


def stated_size(labels: Sequence[Label]) -> Size | None:
    return next((label.image_size for label in labels if label.image_size), None)
