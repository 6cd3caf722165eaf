"""Synthetic lateral head radiographs whose landmarks are known exactly."""

import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydicom import Dataset, FileMetaDataset, uid
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import cdist

from trigpoint.demo.heads.bones import (
    draw_cranium,
    draw_lower_teeth,
    draw_mandible,
    draw_soft_tissue,
    draw_spine,
    draw_upper_face,
    draw_upper_teeth,
)
from trigpoint.demo.heads.template import LANDMARKS, Layer, Plate, placed, plate_position
from trigpoint_ml.geometry import Spacing
from trigpoint_ml.types import Floats, Pixels

_PIXEL_MM = 0.3
_SHARE_OBSTRUCTED = 0.25


@dataclass(frozen=True)
class Drawing:
    pixels: NDArray[np.uint8]
    spacing: Spacing
    points: Floats
    """Nineteen rows of x and y, in pixels and in the order of the ceph19 protocol."""
    occluded: tuple[int, ...]
    """The rows of `points` that metal or a smear hides."""


def draw_head(seed: int) -> Drawing:
    """A head that faces right. The same seed gives the same head."""
    random = np.random.default_rng(seed)
    anatomy = Anatomy.random(random)
    points = project_landmarks(anatomy, _PIXEL_MM)
    layers = {layer: project_layer(anatomy, layer, _PIXEL_MM) for layer in Layer}
    density = textured(layers[Layer.SKULL] + layers[Layer.MANDIBLE], random) + layers[Layer.SOFT_TISSUE]
    occluded: tuple[int, ...] = ()
    if random.random() < _SHARE_OBSTRUCTED:
        density, occluded = obstructed(density, points, random)
    return Drawing(exposed(density, random), Spacing(_PIXEL_MM, _PIXEL_MM, "PixelSpacing"), points, occluded)


# JOINED: What makes one head differ from the next: a smooth map from its image back to the template.


_CENTRE_MM = (19, 21)  # the point of the template in the middle of the image
# Broad bulges shape the head, and narrow ones its features: count, width and typical size in mm.
_BULGES = ((14, 42.0, 1.9), (50, 14.0, 0.8))
# The template's y over which each layer goes from keeping its place to following the chin.
_FOLLOWS_CHIN = {Layer.MANDIBLE: (34, 74), Layer.SOFT_TISSUE: (62, 90)}


@dataclass(frozen=True)
class Anatomy:
    """Points on the film are in millimetres from its middle."""

    centre: Floats
    degrees: float
    size: Floats
    bulge_centres: Floats
    bulge_widths: Floats
    bulge_shifts: Floats
    chin_shift: Floats

    @classmethod
    def random(cls, random: np.random.Generator) -> Self:
        widths, sizes = np.array([(width, size) for count, width, size in _BULGES for _ in range(count)]).T
        return cls(
            centre=_CENTRE_MM + random.uniform(-4, 4, 2),
            degrees=random.uniform(-6, 6),
            size=random.uniform(0.91, 1.02) * random.uniform(0.97, 1.03, 2),
            bulge_centres=random.uniform((-50, -40), (100, 130), (len(widths), 2)),
            bulge_widths=widths,
            bulge_shifts=random.normal(size=(len(widths), 2)).clip(-2, 2) * sizes[:, None],
            chin_shift=np.array([random.triangular(-6, 0, 7), random.uniform(-0.5, 2)]),
        )

    def to_template(self, film: Floats, layer: Layer) -> Floats:
        points = placed(film, 0, 0, self.degrees) / self.size + self.centre
        squared_distances = cdist(points, self.bulge_centres, "sqeuclidean")
        points += np.exp(-squared_distances / (2 * self.bulge_widths**2)) @ self.bulge_shifts
        if layer in _FOLLOWS_CHIN:
            share = np.interp(points[:, 1], _FOLLOWS_CHIN[layer], (0, 1))
            points -= (share**2 * (3 - 2 * share))[:, None] * self.chin_shift
        return points

    def to_film(self, template: Floats, layer: Layer) -> Floats:
        """The map is nearly rigid, so stepping against the remaining error inverts it."""
        film = np.zeros_like(template)
        for _ in range(20):
            film -= placed((self.to_template(film, layer) - template) * self.size, 0, 0, -self.degrees)
        return film


# JOINED: The template head, drawn once, and its projection onto one person's film.


COLUMNS, ROWS = 640, 800
_MIDDLE = np.array([COLUMNS, ROWS]) / 2
_CELL = 20  # pixels over which the map from film to template is taken as bilinear
_PARTS = {
    Layer.SKULL: (draw_cranium, draw_upper_face, draw_upper_teeth, draw_spine),
    Layer.MANDIBLE: (draw_mandible, draw_lower_teeth),
    Layer.SOFT_TISSUE: (draw_soft_tissue,),
}


def project_layer(anatomy: Anatomy, layer: Layer, pixel_mm: float) -> Pixels:
    """The layer's density at each pixel of the film."""
    corners = np.stack(np.meshgrid(range(0, COLUMNS + 1, _CELL), range(0, ROWS + 1, _CELL)), axis=-1)
    film = (corners.reshape(-1, 2) - _MIDDLE) * pixel_mm
    sources = plate_position(anatomy.to_template(film, layer)).reshape(corners.shape)
    boxes = np.dstack([corners[:-1, :-1], corners[1:, 1:]]).reshape(-1, 4)
    quads = np.dstack([sources[:-1, :-1], sources[1:, :-1], sources[1:, 1:], sources[:-1, 1:]]).reshape(-1, 8)
    mesh = list(zip(boxes.tolist(), quads.tolist(), strict=True))
    projected = _drawn(layer).transform(
        (COLUMNS, ROWS), Image.Transform.MESH, mesh, Image.Resampling.BILINEAR
    )
    return np.asarray(projected)


def project_landmarks(anatomy: Anatomy, pixel_mm: float) -> Floats:
    """In pixels from the centre of the first, which is half a pixel in from the film's corner."""
    template = np.array([(landmark.x, landmark.y) for landmark in LANDMARKS.values()], np.float64)
    film = np.empty_like(template)
    for layer in Layer:
        members = [landmark.layer is layer for landmark in LANDMARKS.values()]
        film[members] = anatomy.to_film(template[members], layer)
    return np.asarray(film / pixel_mm + _MIDDLE - 0.5)


@cache
def _drawn(layer: Layer) -> Image.Image:
    plate = Plate()
    for draw in _PARTS[layer]:
        draw(plate)
    return Image.fromarray(plate.density)


# JOINED: From densities to a radiograph, with the faults that real ones have.


_HIDDEN_WITHIN = 0.85  # of an obstruction's radius; beyond that its edge fades


def textured(bone: Pixels, random: np.random.Generator) -> Pixels:
    """Each person's own mottling and trabeculae, so that a network cannot learn the template's."""
    pattern = sum(
        strength * _clouds(bone, cell, random) for cell, strength in ((40, 0.07), (11, 0.05), (3, 0.06))
    )
    return np.asarray(bone + bone.clip(0, 0.3) * pattern)


def obstructed(
    density: Pixels, points: Floats, random: np.random.Generator
) -> tuple[Pixels, tuple[int, ...]]:
    """Hide a landmark and its neighbours behind metal or a smear, and say which they are."""
    radius = random.uniform(28, 50)
    centre = random.choice(points) + random.uniform(-0.45, 0.45, 2) * radius
    left, top = np.maximum(centre - 2 * radius, 0).astype(int)
    result = density.copy()
    patch = result[top : top + int(4 * radius), left : left + int(4 * radius)]
    rows, columns = np.indices(patch.shape)
    distance = np.hypot(columns + left - centre[0], rows + top - centre[1]) / radius
    if random.random() < 0.5:
        patch += np.interp(distance, (_HIDDEN_WITHIN, 0.92), (1, 0)) * (0.95 - patch)
    else:
        patch += np.interp(distance, (_HIDDEN_WITHIN, 1.4), (1, 0)) * (gaussian_filter(patch, 13) - patch)
    hidden = np.linalg.norm(points - centre, axis=1) < _HIDDEN_WITHIN * radius
    return result, tuple(np.flatnonzero(hidden).tolist())


def exposed(density: Pixels, random: np.random.Generator) -> NDArray[np.uint8]:
    scatter = random.uniform(0.02, 0.06) + 0.008 * _clouds(density, 200, random)
    absorbed = np.tanh(random.uniform(1.3, 1.8) * np.maximum(density + scatter, 0))
    levels = absorbed ** random.uniform(1.1, 1.45)
    # Fewer photons get through bone, so it is grainier.
    grain = random.uniform(0.008, 0.028) * (0.4 + levels) * random.standard_normal(levels.shape, np.float32)
    return np.asarray(np.rint(255 * (levels + grain).clip(0, 1)), np.uint8)


def _clouds(like: Pixels, cell: int, random: np.random.Generator) -> Pixels:
    """Noise that is smooth over `cell` pixels."""
    rows, columns = like.shape
    coarse = random.standard_normal((rows // cell, columns // cell), np.float32)
    return np.asarray(Image.fromarray(coarse).resize((columns, rows), Image.Resampling.BICUBIC))


# JOINED: Synthetic heads as DICOM files.


_UID_NAMESPACE = uuid.UUID("5b0c6f1e-7a54-4c0b-9d3e-2f8a61c4d7b9")
# The standard requires these to be present, and lets them be empty.
_UNKNOWN = (
    "AccessionNumber",
    "PatientBirthDate",
    "PatientSex",
    "ReferringPhysicianName",
    "StudyDate",
    "StudyID",
    "StudyTime",
)


def write_heads(folder: Path, seeds: Iterable[int]) -> list[tuple[Path, Drawing]]:
    """One `head-NNN.dcm` a seed, each of its own patient. A rerun writes the same files."""
    folder.mkdir(parents=True, exist_ok=True)
    written = []
    for seed in seeds:
        path, drawing = folder / f"head-{seed:03}.dcm", draw_head(seed)
        _dataset(seed, drawing).save_as(path, enforce_file_format=True)
        written.append((path, drawing))
    return written


def _dataset(seed: int, drawing: Drawing) -> Dataset:
    """A secondary capture, since no detector was involved."""
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.set_pixel_data(drawing.pixels, "MONOCHROME2", 8, generate_instance_uid=False)
    dataset.SOPClassUID = uid.SecondaryCaptureImageStorage
    for keyword in ("SOPInstanceUID", "SeriesInstanceUID", "StudyInstanceUID"):
        setattr(dataset, keyword, f"2.25.{uuid.uuid5(_UID_NAMESPACE, f'{keyword} {seed}').int}")
    for keyword in _UNKNOWN:
        setattr(dataset, keyword, "")
    dataset.PatientID, dataset.PatientName = f"SYNTHETIC-{seed:03}", f"Synthetic^{seed:03}"
    dataset.Modality, dataset.ConversionType, dataset.ImageType = "DX", "SYN", ["DERIVED", "SECONDARY"]
    dataset.SeriesDescription, dataset.BodyPartExamined = "Synthetic lateral cephalogram", "SKULL"
    dataset.SeriesNumber = dataset.InstanceNumber = 1
    dataset.PatientOrientation = ["A", "F"]
    dataset.PixelSpacing = [drawing.spacing.y, drawing.spacing.x]
    dataset.WindowCenter, dataset.WindowWidth = 128, 256
    return dataset
