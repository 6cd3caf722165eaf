"""A project's points, in a format that other programs read."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload, selectinload

from trigpoint_ml.evaluation.quality_filter import keep_images
from trigpoint_ml.files.output import FolderContent
from trigpoint_ml.labels.label import Label
from trigpoint_ml.labels.writer import Format, write_labels
from trigpoint_ml.uncertainty.estimate import FlagReason
from trigpoint_server.audit.events import record
from trigpoint_server.cases.blind_reads import record_exposures, select_withheld_cases
from trigpoint_server.cases.lookup import count_cases
from trigpoint_server.core.errors import RequestError
from trigpoint_server.core.permissions import Actor
from trigpoint_server.core.store import Store
from trigpoint_server.exchange.child_process import in_child_process
from trigpoint_server.exchange.labels import StoredImages, case_labels, decisions_by_rater
from trigpoint_server.installation import Installation
from trigpoint_server.models.cases import Case, CaseState, Report
from trigpoint_server.models.images import Image
from trigpoint_server.models.projects import Project
from trigpoint_server.projects import get_project

# This many are exported sooner than a process starts.
FEW_CASES = 200


@dataclass(frozen=True)
class LabelExport:
    content: str | FolderContent
    key: dict[str, str]
    """What each pseudonym stands for."""
    warnings: list[str]


def export_as_file(
    installation: Installation,
    actor: Actor,
    slug: str,
    format_: Format,
    pseudonymise: bool,
    dropped_bins: int,
) -> tuple[bytes, list[str]]:
    """For the web process. Gives the file, or a zip of the folder, and the warnings."""
    with installation.transaction() as session:
        is_small = sum(count_cases(session, get_project(session, actor, slug)).values()) <= FEW_CASES
    if is_small:
        return _as_file(installation, actor, slug, format_, pseudonymise, dropped_bins)
    return in_child_process(_as_file, installation, actor, slug, format_, pseudonymise, dropped_bins)


def _as_file(
    installation: Installation,
    actor: Actor,
    slug: str,
    format_: Format,
    pseudonymise: bool,
    dropped_bins: int,
) -> tuple[bytes, list[str]]:
    with installation.transaction() as session:
        project = get_project(session, actor, slug)
        exported = export_labels(
            session, installation.store, actor, project, format_, pseudonymise, dropped_bins
        )
    if isinstance(exported.content, str):
        return exported.content.encode(), exported.warnings
    file = io.BytesIO()
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        for path, text in exported.content.items():
            archive.writestr(str(path), text)
    return file.getvalue(), exported.warnings


def export_labels(
    session: Session,
    store: Store,
    actor: Actor,
    project: Project,
    format_: Format,
    pseudonymise: bool,
    dropped_bins: int = 0,
) -> LabelExport:
    cases, warnings = _chosen(session, actor, project, dropped_bins)
    images, pseudonyms = StoredImages(session, store, project), Pseudonyms()
    paths = {image: path for path, image in images.rows.items()}
    labels: list[Label] = []
    exported: dict[str, Path] = {}
    for case in cases:
        path = paths[case.image]
        for label in case_labels(case, images.names[path]):
            if images.needs_checksum(path):
                label = replace(label, pixel_checksum=case.image.pixel_checksum)
            labels.append(pseudonyms.applied(label, case.image) if pseudonymise else label)
            exported[labels[-1].image] = path
    if not labels:
        raise RequestError(". ".join([f"the project {project.slug} has no points to export yet", *warnings]))

    exported_paths = set(exported.values())
    content = write_labels(
        labels, format_, project.protocol, warnings.append, lambda label: images.local(exported[label.image])
    )
    seen = [case.id for case in cases if case.predictions or case.reviews or case.imports]
    case_ids = [case.id for case in cases if paths[case.image] in exported_paths]
    # Writing comes last, since on SQLite it holds up every save until the commit.
    record_exposures(session, actor, seen)
    record(
        session,
        actor,
        "labels.exported",
        project,
        format=format_,
        pseudonymised=pseudonymise,
        images=len(exported),
        cases=case_ids,
        dropped_bins=dropped_bins,
    )
    return LabelExport(content, pseudonyms.key, warnings)


def _chosen(
    session: Session, actor: Actor, project: Project, dropped_bins: int
) -> tuple[list[Case], list[str]]:
    """The cases to export, and what is left out."""
    everything, withheld = _cases(session, project), set(session.scalars(select_withheld_cases(actor)))
    shown = [case for case in everything if case.id not in withheld]
    kept = trustworthy(shown, project.protocol.names, dropped_bins) if dropped_bins else shown
    left_out = {
        "Cases that wait for a blind reader": len(everything) - len(shown),
        "Cases that fail the quality filter": len(shown) - len(kept),
        "Reviews that are not signed": sum(case.touched and case.state is CaseState.OPEN for case in kept),
    }
    return kept, [f"{what} are left out: {count}." for what, count in left_out.items() if count]


def _cases(session: Session, project: Project) -> Sequence[Case]:
    return session.scalars(
        select(Case)
        .where(Case.project_id == project.id, Case.state != CaseState.REJECTED)
        .options(
            joinedload(Case.image).joinedload(Image.patient),
            *map(selectinload, (Case.imports, Case.reviews, Case.predictions)),
            selectinload(Case.reports).joinedload(Report.patient),
        )
        .order_by(Case.image_id, Case.frame)
    ).all()


# JOINED: Numbers in place of all that names an image or a person.


class Pseudonyms:
    """Rows' ids, which are the same in every export and, unlike a hash, cannot be guessed from a name."""

    def __init__(self) -> None:
        self.key: dict[str, str] = {}
        """What each stands for."""
        self._raters: dict[str, str] = {}

    def applied(self, label: Label, image: Image) -> Label:
        name, patient = f"image-{image.id}", f"patient-{image.split_group_id}"
        self.key |= {name: label.image, patient: label.patient or ""}
        rater, signer = (each and self._rater(each) for each in (label.rater, label.signed_by))
        unnamed = replace(label, sop_instance_uid=None, pixel_checksum=None)
        return replace(unnamed, image=name, patient=patient, rater=rater, signed_by=signer)

    def _rater(self, name: str) -> str:
        """An imported rater has no row, so raters are numbered anew in each export."""
        pseudonym = self._raters.setdefault(name, f"rater-{len(self._raters) + 1}")
        self.key[pseudonym] = name
        return pseudonym


# JOINED: The quality filter, over a project's cases.


def trustworthy(cases: Sequence[Case], names: Sequence[str], dropped_bins: int) -> list[Case]:
    """Without the cases that would bring along a model's point from the worst of 50 bins."""
    uncertainties = np.array([_uncertainties(case, names) for case in cases]).reshape(-1, len(names))
    return [case for case, kept in zip(cases, keep_images(uncertainties, dropped_bins), strict=True) if kept]


def _uncertainties(case: Case, names: Sequence[str]) -> list[float]:
    """A person's point needs no trust. On an unfamiliar image the model's own doubt deserves none."""
    estimates = case.prediction.estimates if case.prediction and case.state is not CaseState.LABELLED else []
    decided = set[str]().union(*decisions_by_rater(case).values())
    own = {
        each.name: np.nan
        if each.uncertainty is None or each.reason is FlagReason.UNFAMILIAR
        else each.uncertainty
        for each in estimates
        if each.name not in decided
    }
    return [own.get(name, -np.inf) for name in names]
