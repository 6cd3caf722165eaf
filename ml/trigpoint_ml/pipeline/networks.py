"""The learned stages of a model, run in order."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from trigpoint_ml.config.plan import TrainingPlan
from trigpoint_ml.config.settings import RefinerSettings, TrainingSettings
from trigpoint_ml.engine.batches import BatchLimit
from trigpoint_ml.engine.heatmaps import to_numpy
from trigpoint_ml.geometry import Transform
from trigpoint_ml.imaging.canvas import Canvas
from trigpoint_ml.localisers.ensemble import Ensemble
from trigpoint_ml.localisers.fine import CropMaps, FineStage
from trigpoint_ml.localisers.pose import Pose, PoseFinder
from trigpoint_ml.protocols.protocol import Protocol
from trigpoint_ml.refiners.cgp import ConvolutionalGP
from trigpoint_ml.refiners.cnn import CnnRefiner
from trigpoint_ml.refiners.deep_cgp import DeepConvolutionalGP
from trigpoint_ml.refiners.refiner import Refiner, Start
from trigpoint_ml.uncertainty.measures import MEASURES, EnsembleOutput
from trigpoint_ml.uncertainty.stages import Gaussians, StageOutputs


def build_refiner(landmarks: int, settings: RefinerSettings, fine: FineStage | None) -> Refiner | None:
    match settings.name:
        case "deep-cgp":
            assert fine
            return DeepConvolutionalGP(landmarks, settings, fine.members[0].width)
        case "cgp":
            return ConvolutionalGP(landmarks, settings)
        case "cnn":
            return CnnRefiner(landmarks, settings)
        case "none":
            return None


class Networks(nn.Module):
    def __init__(self, protocol: Protocol, settings: TrainingSettings, plan: TrainingPlan) -> None:
        super().__init__()
        landmarks = len(protocol.names)
        self.plan, self.measure, self.tolerance_mm = plan, MEASURES[settings.measure], protocol.tolerance_mm
        self.ensemble = Ensemble(landmarks, settings, plan)
        self.pose_finder = PoseFinder(landmarks, can_mirror=protocol.facing is not None)
        self.fine = FineStage(landmarks, settings.fine, plan) if settings.fine.members else None
        self.refiner = build_refiner(landmarks, settings.refiner, self.fine)
        self.batch_limit = BatchLimit()

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def load_pretrained(self, folder: Path | None) -> None:
        for member in (*self.ensemble.members, *(self.fine.members if self.fine else ())):
            member.load_pretrained(folder)

    @torch.no_grad()
    def first_stage(self, canvas: Tensor) -> Tensor:
        inputs = self.ensemble.inputs(canvas[None])
        (readings,) = self.ensemble.read(inputs, self.ensemble.heatmaps(inputs))
        return torch.tensor(self.measure(readings, 1).points, dtype=torch.float32, device=canvas.device)

    def locate(self, canvases: Sequence[Canvas]) -> list[StageOutputs]:
        """The networks see as many of the canvases at once as memory allows."""

        def in_runs_of(size: int) -> list[StageOutputs]:
            runs = (canvases[first : first + size] for first in range(0, len(canvases), size))
            return [stages for run in runs for stages in self._locate(run)]

        return self.batch_limit.fitting(len(canvases), in_runs_of)

    @torch.no_grad()
    def _locate(self, canvases: Sequence[Canvas]) -> list[StageOutputs]:
        pictures = torch.from_numpy(np.array([canvas.pixels for canvas in canvases])).to(self.device)
        poses, coarse = self._read_whole(pictures)
        pictures = torch.stack([pose.apply(picture) for pose, picture in zip(poses, pictures, strict=True)])

        spacings = [
            each.spacing.x if each.spacing else self.tolerance_mm / self.plan.tolerance for each in canvases
        ]
        measured = [self.measure(*each) for each in zip(coarse, spacings, strict=True)]
        starts = pictures.new_tensor(np.array([each.points for each in measured]))
        fine, closeups = self.fine.look(pictures, starts) if self.fine else (None, None)
        if fine:
            starts = pictures.new_tensor(np.array([each.mean.points for each in fine]))
        misfits = to_numpy(self.pose_finder.shape.misfits(starts))

        return [
            StageOutputs(
                coarse=coarse[index],
                measured=measured[index],
                fine=fine[index] if fine else None,
                refiner=self._refine(pictures[index], starts[index], closeups and closeups.of_image(index)),
                misfits=misfits[index],
                tolerance=self.tolerance_mm / spacings[index],
                to_image=self._to_image(canvas, poses[index]),
            )
            for index, canvas in enumerate(canvases)
        ]

    def _read_whole(self, pictures: Tensor) -> tuple[list[Pose], list[EnsembleOutput]]:
        inputs = self.ensemble.inputs(pictures)
        heatmaps = self.ensemble.heatmaps(inputs)
        poses = [
            self.pose_finder.find(self.ensemble, *each) for each in zip(inputs, heatmaps[:, 0], strict=True)
        ]
        for index, pose in enumerate(poses):
            if any(pose):
                inputs[index] = pose.apply(inputs[index])
                heatmaps[index] = self.ensemble.heatmaps(inputs[index, None])[0]
        return poses, self.ensemble.read(inputs, heatmaps)

    def _refine(self, picture: Tensor, points: Tensor, closeups: CropMaps | None) -> Gaussians | None:
        if not self.refiner:
            return None
        return Gaussians(*map(to_numpy, self.refiner.refine(picture, Start(points.nan_to_num(), closeups))))

    def _to_image(self, canvas: Canvas, pose: Pose) -> Transform:
        back = canvas.from_image.inverse()
        return Transform.mirroring(self.plan.canvas.width).then(back) if pose.mirrored else back
