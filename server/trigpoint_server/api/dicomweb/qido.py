"""QIDO-RS: searching for studies, series and instances (PS3.18, section 10.6)."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

from fastapi import APIRouter, Request, Response
from sqlalchemy import Row, Subquery, func, select
from sqlalchemy.orm import Session

from trigpoint_server.api.dependencies import Reader, Transaction
from trigpoint_server.api.dicomweb.instances import (
    SERIES_PATH,
    STUDY_PATH,
    UID_FIELDS,
    Level,
    fact_column,
    retrieve_url,
    root_url,
    select_instances,
    uids_in_path,
)
from trigpoint_server.api.dicomweb.media_types import (
    Attributes,
    DicomJsonResponse,
    RequireJson,
    describe_dicom_json,
    to_dicom_json,
)
from trigpoint_server.api.dicomweb.query import KEYS, REQUEST_KEYS, REQUESTS, SearchQuery
from trigpoint_server.audit.events import record_view
from trigpoint_server.projects import get_project

router = APIRouter(
    tags=["DICOMweb"],
    default_response_class=DicomJsonResponse,
    responses={
        200: describe_dicom_json(
            [{"StudyDate": "20250301", "PatientID": "4711", "StudyInstanceUID": "2.25.1"}]
        ),
        204: {"description": "Nothing matches."},
    },
)

_ROUTES = {
    "search_studies": ("/studies", Level.STUDY),
    "search_series": ("/series", Level.SERIES),
    "search_series_of_study": (STUDY_PATH + "/series", Level.SERIES),
    "search_instances": ("/instances", Level.INSTANCE),
    "search_instances_of_study": (STUDY_PATH + "/instances", Level.INSTANCE),
    "search_instances_of_series": (SERIES_PATH + "/instances", Level.INSTANCE),
}
_SEARCHABLE = [*KEYS, "ModalitiesInStudy", *(f"{REQUESTS}.{key}" for key in REQUEST_KEYS)]
_DESCRIPTION = f"""QIDO-RS. Returns up to 1,000 matches, oldest first. A `Warning` header tells of more.

The query may have `limit`, `offset`, `orderby` (such as `-StudyDate,PatientName`), and these attributes, by
keyword or by tag: {", ".join(_SEARCHABLE)}."""
_KEYWORDS_BY_FIELD = {name: keyword for keyword, (_, name) in KEYS.items()}


def _create_route(level: Level) -> Callable[..., Response]:
    def search(actor: Reader, session: Transaction, request: Request, slug: str, _: RequireJson) -> Response:
        project = get_project(session, actor, slug)
        uids = [(_KEYWORDS_BY_FIELD[name], uid) for name, uid in uids_in_path(request).items()]
        query = SearchQuery.parse([*uids, *request.query_params.multi_items()])
        instances = select_instances(actor, project.id)
        rows, has_more = _find_matches(session, instances, level, query)
        studies, root = _count_studies(session, instances, rows), root_url(request)
        matches = to_dicom_json(_describe(row, level, studies[row.study_instance_uid], root) for row in rows)
        record_view(session, actor, "studies.searched", project)

        response = DicomJsonResponse(matches) if matches else Response(status_code=204)
        more = ["There are additional results that can be requested"] * has_more
        for warning in (*more, *sorted(query.warnings)):
            response.headers.append("Warning", f'299 trigpoint "{warning}"')
        return response

    return search


for _name, (_path, _level) in _ROUTES.items():
    router.add_api_route(_path, _create_route(_level), name=_name, description=_DESCRIPTION)


def _find_matches(
    session: Session, instances: Subquery, level: Level, query: SearchQuery
) -> tuple[list[Row[Any]], bool]:
    """Returns one instance for each match, and whether there are more matches.

    By default the oldest come first, so that what arrives between two pages shifts nothing.
    """
    group = [fact_column(instances, UID_FIELDS[each]) for each in Level if each <= level]
    first_uid = func.min(instances.c.sop_instance_uid)
    matching = select(first_uid).where(*query.conditions(instances)).group_by(*group)
    matching = matching.order_by(*query.order_terms(instances), func.min(instances.c.created_at), first_uid)
    uids = session.scalars(matching.offset(query.offset).limit(query.limit + 1)).all()
    shown = uids[: query.limit]
    rows = session.execute(select(instances).where(instances.c.sop_instance_uid.in_(shown)))
    by_uid = {row.sop_instance_uid: row for row in rows}
    return [by_uid[uid] for uid in shown], len(uids) > len(shown)


@dataclass
class _StudyCounts:
    modalities: set[str] = field(default_factory=set)
    instances_by_series: Counter[str] = field(default_factory=Counter)


def _count_studies(session: Session, instances: Subquery, rows: list[Row[Any]]) -> dict[str, _StudyCounts]:
    in_studies = instances.c.study_instance_uid.in_({row.study_instance_uid for row in rows})
    series_uid = fact_column(instances, "series_instance_uid")
    columns = instances.c.study_instance_uid, series_uid, fact_column(instances, "modality")
    counts = select(*columns, func.count()).where(in_studies).group_by(*columns)
    studies: dict[str, _StudyCounts] = defaultdict(_StudyCounts)
    for study, series, modality, count in session.execute(counts):
        studies[study].modalities.add(modality)
        studies[study].instances_by_series[series] += count
    return studies


def _describe(row: Row[Any], level: Level, study: _StudyCounts, root: str) -> Attributes:
    facts = row.dicom
    values: dict[str, Any] = {key: getattr(facts, name) for key, (own, name) in KEYS.items() if own <= level}
    values |= {
        "RetrieveURL": retrieve_url(root, facts, level),
        "InstanceAvailability": "ONLINE",
        "ModalitiesInStudy": "\\".join(sorted(study.modalities - {""})),
        "NumberOfStudyRelatedSeries": len(study.instances_by_series),
        "NumberOfStudyRelatedInstances": study.instances_by_series.total(),
    }
    if facts.timezone_offset:
        values["TimezoneOffsetFromUTC"] = facts.timezone_offset
    if level >= Level.SERIES:
        values["NumberOfSeriesRelatedInstances"] = study.instances_by_series[facts.series_instance_uid]
        items = zip_longest(
            *(getattr(facts, name).split("\\") for name in REQUEST_KEYS.values()), fillvalue=""
        )
        if requests := [dict(zip(REQUEST_KEYS, item, strict=True)) for item in items if any(item)]:
            values[REQUESTS] = requests
    if level is Level.INSTANCE and row.frames:
        values |= {"Rows": row.height, "Columns": row.width, "NumberOfFrames": row.frames}
    if level is Level.INSTANCE and facts.bits_allocated:
        values["BitsAllocated"] = facts.bits_allocated
    return values
