"""What a signature sets in motion. All of it commits with the signature, and none of it can fail it."""

from dataclasses import replace

from pydicom import uid
from sqlalchemy import select
from sqlalchemy.orm import Session

from trigpoint_ml.imaging.header import DicomFacts
from trigpoint_server.cases.tables import Case
from trigpoint_server.cases.views import whole_case
from trigpoint_server.deliveries.service import deliver_everywhere
from trigpoint_server.jobs.service import enqueue
from trigpoint_server.jobs.tables import Job, JobKind
from trigpoint_server.results.findings import Findings, Placed, Value
from trigpoint_server.results.tables import Report, Result

# Above the numbers that scanners give, so that viewers list the images first.
_SERIES_NUMBERS = {"SR": "9001", "PR": "9002"}


def report_signature(session: Session, case: Case) -> None:
    earlier = select(Report).where(Report.case_id == case.id).order_by(Report.id.desc())
    report = Report(
        project_id=case.project_id,
        case_id=case.id,
        revision=case.revision,
        replaces=session.scalar(earlier.limit(1)),
        findings=_findings(session, case),
    )
    if case.image.dicom and case.image.study_instance_uid:
        classes = {
            "SR": uid.ComprehensiveSRStorage,
            "PR": uid.ColorSoftcopyPresentationStateStorage
            if case.image.dicom.is_colour
            else uid.GrayscaleSoftcopyPresentationStateStorage,
        }
        report.results = [_result(report, case.image.dicom, *each) for each in classes.items()]
    session.add(report)
    session.flush()
    if report.results:
        enqueue(session, Job(project_id=case.project_id, kind=JobKind.REPORT, report_id=report.id))
    deliver_everywhere(session, report)


def _result(report: Report, source: DicomFacts, modality: str, sop_class: str) -> Result:
    """An amendment joins the series of what it replaces, unless the image has changed study since."""
    before = report.replaces.result(modality) if report.replaces else None
    if before and before.study_instance_uid != source.study_instance_uid:
        before = None
    facts = replace(
        source,
        sop_class_uid=sop_class,
        sop_instance_uid=uid.generate_uid(prefix=None),
        series_instance_uid=before.series_instance_uid if before else uid.generate_uid(prefix=None),
        modality=modality,
        series_description="Trigpoint landmarks",
        series_number=_SERIES_NUMBERS[modality],
        instance_number=str(int(before.instance_number) + 1 if before else 1),
    )
    return Result(
        project_id=report.project_id,
        sop_instance_uid=facts.sop_instance_uid,
        study_instance_uid=facts.study_instance_uid,
        dicom=facts,
    )


def _findings(session: Session, case: Case) -> Findings:
    shown, protocol, review = whole_case(session, case), case.project.protocol, case.review
    assert review
    landmarks = {each.name: each.title for each in protocol.landmarks}
    measurements = {each.name: each.title for each in protocol.measurements}
    return Findings(
        project=case.project.slug,
        protocol=protocol.title,
        norms=protocol.norms,
        release=shown.release,
        signed_by=review.account.name,
        signed_by_a_person=not review.account.is_program,
        signed_at=review.created_at,
        amendment=review.amendment,
        file_checksum=case.image.latest_file_checksum,
        frame=case.frame,
        spacing=case.image.spacing,
        landmarks=[
            Placed(
                name=each.name,
                title=landmarks[each.name],
                status=each.status,
                point=None if each.x is None or each.y is None else (each.x, each.y),
            )
            for each in shown.landmarks
        ],
        measurements=[
            Value(
                name=each.name,
                title=measurements[each.name],
                value=each.value,
                unit=each.unit,
                class_=each.class_,
                unchecked=[landmarks[name] for name in each.unchecked],
            )
            for each in shown.measurements
        ],
    )
