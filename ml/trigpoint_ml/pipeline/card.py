"""All of a model but its weights: `model.json`. Free of torch, so that the server can read it."""

import json
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from zipfile import ZipFile

import numpy as np
from pydantic import Field

from trigpoint_ml.config.plan import Plan
from trigpoint_ml.config.settings import Settings
from trigpoint_ml.errors import InputError
from trigpoint_ml.files.yaml import validate
from trigpoint_ml.imaging.archives import open_zipped_files
from trigpoint_ml.protocols.protocol import Protocol, current_version
from trigpoint_ml.types import Floats, Record
from trigpoint_ml.uncertainty.calibration import Calibration, Familiarity, Weights
from trigpoint_ml.uncertainty.cues import Stages
from trigpoint_ml.uncertainty.flags import FlagCalibration
from trigpoint_ml.uncertainty.intervals import Factors
from trigpoint_ml.uncertainty.readers import Readers
from trigpoint_ml.uncertainty.risk import Risk, RiskTable
from trigpoint_ml.uncertainty.votes import UNTUNED, Rule

FORMAT_VERSION = 2
CARD_FILE = "model.json"
WEIGHTS_FILE = "weights.safetensors"


class StageErrors(Record):
    """Mean errors in mm on the calibration images."""

    ensemble: float
    fine: float
    refined: float
    """Cross-fitted: each image is judged with weights chosen on the others."""
    refiner_alone: float


class LandmarkCard(Record):
    name: str
    training_points: int
    training_error: float
    """Root mean square, in canvas pixels."""
    refiner_weight: float
    errors_mm: StageErrors | None
    calibration: Calibration | None
    rule: Rule | None = None
    """Where the measure is one of the PHD family's."""


class Report(Record):
    training_images: int
    calibration_images: int
    pretrained: bool
    device: str
    seconds: float
    errors_mm: StageErrors | None
    warnings: tuple[str, ...]


class Card(Record):
    format_version: int = FORMAT_VERSION
    code_version: str
    protocol: Protocol
    settings: Settings
    plan: Plan
    report: Report
    landmarks: tuple[LandmarkCard, ...]
    fine_weight: float
    risk: Risk | None
    """None where the measure is a published one, or no image was held out."""
    risk_table: RiskTable | None
    familiarity: Familiarity | None
    interval_factors: Factors = Field(default_factory=dict)
    readers: Readers | None = None
    """None where too few images had several readers."""
    learned_from: tuple[str, ...]
    """Pixel checksums of the training and calibration images. No comparison may use these."""
    calibrated_on: tuple[str, ...] = ()
    """Those of them that the networks never saw."""

    @property
    def trained_on(self) -> set[str]:
        return set(self.learned_from) - set(self.calibrated_on)

    @property
    def flag_calibration(self) -> FlagCalibration:
        points = sum(each.calibration.points for each in self.landmarks if each.calibration)
        return FlagCalibration(
            self.protocol, self.settings.bins, points, self.risk_table, self.interval_factors
        )

    @property
    def weights(self) -> Weights:
        return Weights(self.fine_weight, np.array([each.refiner_weight for each in self.landmarks]))

    @property
    def training_errors(self) -> Floats:
        return np.array([each.training_error for each in self.landmarks])

    def points(self, stages: Stages) -> Floats:
        """The model's answer, in the image's pixels."""
        if self.settings.measure == "adaptive-prediction":
            stages = stages.under([each.rule or UNTUNED for each in self.landmarks])
        return np.asarray(self.weights.blend(stages.answers())[-1])


def read_card(folder: Path) -> Card:
    for name in (CARD_FILE, WEIGHTS_FILE):
        if not (folder / name).is_file():
            raise InputError(f"{folder}: not a model folder, since it has no {name}")
    return parse_card((folder / CARD_FILE).read_bytes(), str(folder / CARD_FILE))


def parse_card(content: bytes, source: str) -> Card:
    try:
        stored = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source}: not valid JSON ({error})") from error

    version = stored.get("format_version") if isinstance(stored, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(f"{source}: format version {version} needs a newer Trigpoint")
    card = validate(stored, Card, source)
    if tuple(landmark.name for landmark in card.landmarks) != card.protocol.names:
        raise InputError(f"{source}: its landmarks are not those of its protocol")
    if card.readers and len(card.readers.landmarks) != len(card.landmarks):
        raise InputError(f"{source}: its readers are not those of its landmarks")
    return card.model_copy(update={"protocol": current_version(card.protocol)})


# JOINED: A model folder as one zip file. Free of torch.


LARGEST = {CARD_FILE: 32 * 2**20, WEIGHTS_FILE: 4 * 2**30}
# Enough for 200,000 images. A small file of faulty values would otherwise take gigabytes to find fault with.
_MOST_VALUES = 300_000


def pack_model(files: Mapping[str, Path], target: Path) -> None:
    """Not compressed, since weights hardly shrink."""
    with ZipFile(target, "w", strict_timestamps=False) as archive:
        for name, path in files.items():
            archive.write(path, name)


def unpack_model(archive: Path, called: str, folder: Path) -> None:
    """Takes the two files from any depth, and leaves the rest. No name in the archive decides a path."""
    with open_zipped_files(archive, called, lambda path: path.name in LARGEST) as members:
        for name, most in LARGEST.items():
            found = [member for member in members if PurePosixPath(member.name).name == name]
            if not found:
                raise InputError(f"{called}: not a model, since it has no {name}")
            if len(found) > 1:
                raise InputError(f"{called}: holds both {found[0].name} and {found[1].name}; zip one model")
            if found[0].size > most:
                raise InputError(f"{called}: its {name} is over the limit of {most // 2**20} MiB")
            found[0].unpack(folder / name, f"{called}: {name}")
    if (folder / CARD_FILE).read_bytes().count(b",") > _MOST_VALUES:
        raise InputError(f"{called}: its {CARD_FILE} holds over the limit of {_MOST_VALUES:,} values")
