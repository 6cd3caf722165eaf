"""An image with the points that people gave it: the unit that is learned from or tested on."""

import hashlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from trigpoint_ml.errors import InputError
from trigpoint_ml.geometry import Size, Spacing
from trigpoint_ml.imaging.canvas import Canvas, fit_to_canvas
from trigpoint_ml.imaging.header import Header
from trigpoint_ml.imaging.reader import pixel_checksum, read_pixels
from trigpoint_ml.labels.consensus import consensus_points, independent_labels, points_by_rater
from trigpoint_ml.labels.labelled_images import LabelledImages
from trigpoint_ml.progress import Progress
from trigpoint_ml.types import Floats, Pixels


@dataclass(frozen=True, eq=False)
class Example:
    checksum: str
    """Of the image's pixels, so that it is the same in any lossless encoding."""
    patient: str
    width: int
    height: int
    spacing: Spacing | None
    points: Floats
    """Landmarks by (x, y) in the protocol's order; NaN where no person placed one."""
    read: Callable[[], Pixels]
    """Deferred, since thousands of full-size radiographs do not fit in memory."""
    aspect: float = 1
    """A pixel's height over its width, for an image that has no spacing."""
    by_rater: Floats | None = None
    """Raters by landmarks by (x, y), where several placed points, each with no other answer in view."""
    independent: Floats | None = None
    """Those of `points` that may calibrate, since nobody took them from a model. None where all may."""

    def canvas(self, size: Size) -> Canvas:
        return fit_to_canvas(self.read(), self.spacing, size, self.aspect)


def exclude_known_patients(examples: Sequence[Example], learned: Collection[str]) -> list[Example]:
    """The examples whose patients have no image among the `learned` checksums. Only these judge fairly."""
    known = {example.patient for example in examples if example.checksum in learned}
    return [example for example in examples if example.patient not in known]


# JOINED: Whose image it is, for keeping one patient's images on one side of a split.


def patient_key(header: Header, named_by_labels: str | None = None) -> str | None:
    """The DICOM patient id with its issuer (as HL7 joins them), else the labels' patient."""
    if header.dicom and header.dicom.patient_id:
        return "^^^".join(filter(None, (header.dicom.patient_id, header.dicom.patient_issuer)))
    return named_by_labels


# JOINED: Examples from image files and their labels.


def examples_from_files(
    attached: LabelledImages, names: Sequence[str], progress: Progress
) -> tuple[list[Example], list[str]]:
    """The images that have a human point, and a message for each that could not be read."""
    examples, problems = [], [str(error) for error in attached.unreadable.values()]
    for image in progress.over(attached.images, "Checking images"):
        points = consensus_points(image.labels, names)
        if np.isnan(points).all():
            continue
        try:
            checksum = pixel_checksum(image.path)
        except InputError as error:
            problems.append(str(error))
            continue
        examples.append(
            Example(
                checksum=checksum,
                patient=patient_key(image.header, image.patient) or checksum,
                width=image.header.width,
                height=image.header.height,
                spacing=image.spacing,
                aspect=image.header.aspect,
                points=points,
                read=partial(read_pixels, image.path, image.frame),
                by_rater=points_by_rater(image.labels, names),
                independent=consensus_points(independent_labels(image.labels), names),
            )
        )
    return examples, problems


# JOINED: Training on a share of the patients, to see what more labels would be worth.


def sample_patients(examples: Sequence[Example], share: float, seed: int) -> list[Example]:
    """Whole patients, and at least one. With one seed, a smaller share lies within a larger one."""
    patients = sorted(
        {example.patient for example in examples},
        key=lambda patient: hashlib.sha256(f"{seed} {patient}".encode()).digest(),
    )
    kept = set(patients[: max(1, round(share * len(patients)))])
    return [example for example in examples if example.patient in kept]
