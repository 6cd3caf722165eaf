"""Importing a folder of images, or labels for the images that a project has."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import select

from trigpoint_ml.labels.image_files import ImageFiles
from trigpoint_ml.labels.label import Label
from trigpoint_ml.progress import Progress
from trigpoint_server.core.permissions import Actor
from trigpoint_server.exchange import import_job
from trigpoint_server.exchange.import_plan import ChangedFrame, Plan, PlannedImage, UploadPlan, plan_import
from trigpoint_server.ingest.images import Ingested, ingest_all
from trigpoint_server.installation import Installation
from trigpoint_server.jobs.leases import Lease
from trigpoint_server.models.images import Image
from trigpoint_server.models.imports import FrameLabels
from trigpoint_server.models.projects import Project

# JOINED: Taking in a folder of images, with or without labels.


@dataclass
class Imported:
    new: int = 0
    known: int = 0
    labelled: int = 0
    unmeasured: int = 0
    left_out: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def count(self, planned: PlannedImage, ingested: Ingested) -> None:
        is_labelled = any(each.raters for each in planned.frames)
        self.new += ingested.is_new
        self.known += not ingested.is_new
        self.labelled += is_labelled
        self.unmeasured += not (ingested.image.spacing or any(each.spacing for each in planned.frames))
        if ingested.image.left_out and not is_labelled:
            self.left_out.append(f"{planned.arrival.path}: stored, but no case: {ingested.image.left_out}")


def import_images(
    installation: Installation,
    actor: Actor,
    project: Project,
    paths: Sequence[Path],
    labels: Sequence[Label],
    spacing_mm: float | None,
    progress: Progress,
) -> Imported:
    checking, storing = progress.split(1, 1)
    plan = plan_import(installation, project, ImageFiles(paths), labels, spacing_mm, checking)
    return carry_out(installation, actor, project, plan, storing)


def carry_out(
    installation: Installation, actor: Actor, project: Project, plan: Plan, progress: Progress
) -> Imported:
    """Only this process can read the folder, so it does the job itself. A second run adds what is missing."""
    if not plan.changes.is_news:
        return _store(installation, actor, project, plan, None, progress)
    frames = sum(len(each.frames) for each in plan.images)
    with import_job.new_import(installation, actor, project, plan.changes, frames) as lease:
        imported = _store(installation, actor, project, plan, lease, progress)
        import_job.finish(installation, lease, Progress())
    return imported


def _store(
    installation: Installation,
    actor: Actor,
    project: Project,
    plan: Plan,
    lease: Lease | None,
    progress: Progress,
) -> Imported:
    """An image commits with its labels, so that it never shows on the worklist without them."""
    imported, size = Imported(problems=list(plan.problems)), import_job.FRAMES_A_BATCH
    batches = [plan.images[start : start + size] for start in range(0, len(plan.images), size)]
    for some in progress.over(batches, "Storing"):
        with import_job.batch(installation, project.id) as session:
            outcomes = ingest_all(
                session, installation.store, actor, project, [each.arrival for each in some]
            )
            waiting = []
            for planned, outcome in zip(some, outcomes, strict=True):
                if isinstance(outcome, Ingested):
                    imported.count(planned, outcome)
                    waiting += [(outcome.image.id, each) for each in planned.frames]
                else:
                    imported.problems.append(str(outcome))
            if not lease:
                continue
            import_job.add_waiting(session, lease, waiting)
            more_wait = import_job.store_waiting(session, lease, Progress())
        while more_wait:  # The later frames of a cine.
            with import_job.batch(installation, project.id) as session:
                more_wait = import_job.store_waiting(session, lease, Progress())
    return imported


# JOINED: Importing labels for images that a project already has.


_FRAMES_AT_ONCE = 200


def import_upload(
    installation: Installation, actor: Actor, project: Project, plan: UploadPlan, in_background: bool
) -> int | None:
    """Gives the import's id, or None where the file holds nothing new."""
    if not plan.frames:
        return None
    with import_job.new_import(installation, actor, project, plan.changes, len(plan.frames)) as lease:
        for start in range(0, len(plan.frames), _FRAMES_AT_ONCE):
            _receive(installation, lease, plan.frames[start : start + _FRAMES_AT_ONCE])
        if in_background:
            with installation.transaction() as session:
                import_job.end_receiving(session, lease, hand_over=True)
        else:
            import_job.finish(installation, lease, Progress())
    return lease.job.import_id


def _receive(installation: Installation, lease: Lease, frames: Sequence[ChangedFrame]) -> None:
    """Without those whose image has been erased since the file was read."""
    project_id, labels = (
        lease.job.project_id,
        [FrameLabels.model_validate_json(each.labels) for each in frames],
    )
    images = select(Image.id, Image.pixel_checksum).where(
        Image.project_id == project_id, Image.id.in_({each.image_id for each in frames})
    )
    with import_job.batch(installation, project_id) as session:
        import_job.hold(session, lease)
        checksums = dict(session.execute(images).all())
        waiting = [
            (frame.image_id, own)
            for frame, own in zip(frames, labels, strict=True)
            if checksums.get(frame.image_id) == frame.pixel_checksum
        ]
        import_job.add_waiting(session, lease, waiting)
