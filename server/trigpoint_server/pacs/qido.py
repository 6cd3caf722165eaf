"""Searching for studies, series and instances (PS3.18, section 10.6)."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from pydicom.datadict import dictionary_VR, tag_for_keyword
from sqlalchemy import ColumnElement, Row, Subquery, func, select, true
from sqlalchemy.orm import Session

from trigpoint_server.pacs.instances import fact
from trigpoint_server.pacs.matching import KEYS, Level, keyword_of, matches
from trigpoint_server.refusals import BrokenBodyError

_NOT_KEYS = {"limit", "offset", "includefield", "fuzzymatching"}
_UIDS = {
    Level.STUDY: "study_instance_uid",
    Level.SERIES: "series_instance_uid",
    Level.INSTANCE: "sop_instance_uid",
}
_PATH_NAMES = {Level.STUDY: "studies", Level.SERIES: "series", Level.INSTANCE: "instances"}

Document = dict[str, Any]


@dataclass
class Found:
    documents: list[Document]
    has_more: bool


@dataclass
class _Study:
    modalities: set[str] = field(default_factory=set)
    instances_by_series: dict[str, int] = field(default_factory=lambda: defaultdict(int))


def search(
    session: Session,
    instances: Subquery,
    level: Level,
    keys: Iterable[tuple[str, str]],
    page: range,
    root: str,
) -> Found:
    """Oldest first, so that what arrives between two pages shifts nothing."""
    conditions = [_condition(instances, *each) for each in keys if each[0] not in _NOT_KEYS]
    group = [fact(instances, _UIDS[each]) for each in Level if each <= level]
    # One instance stands for each study or series.
    chosen = func.min(instances.c.sop_instance_uid)
    matching = (
        select(chosen).where(*conditions).group_by(*group).order_by(func.min(instances.c.created_at), chosen)
    )
    uids = session.scalars(matching.offset(page.start).limit(len(page) + 1)).all()
    shown = uids[: len(page)]

    rows = session.execute(select(instances).where(instances.c.sop_instance_uid.in_(shown)))
    by_uid = {row.sop_instance_uid: row for row in rows}
    studies = _studies(session, instances, [row.study_instance_uid for row in by_uid.values()])
    documents = [
        _document(by_uid[uid], level, studies[by_uid[uid].study_instance_uid], root) for uid in shown
    ]
    return Found(documents, len(uids) > len(shown))


def _condition(instances: Subquery, key: str, value: str) -> ColumnElement[bool]:
    keyword = keyword_of(key)
    if keyword == "ModalitiesInStudy":
        others = instances.element.subquery()
        having = select(others.c.study_instance_uid).where(matches(fact(others, "modality"), keyword, value))
        return fact(instances, "study_instance_uid").in_(having)
    if keyword in KEYS:
        return matches(fact(instances, KEYS[keyword][1]), keyword, value)
    if value.strip("*"):
        # Ignoring it would pass other patients' studies off as matches.
        raise BrokenBodyError(f"searching by {keyword[:64]} is not supported")
    return true()


def _studies(session: Session, instances: Subquery, uids: Sequence[str]) -> dict[str, _Study]:
    own = instances.c.study_instance_uid.in_(set(uids))
    columns = (
        fact(instances, "study_instance_uid"),
        fact(instances, "series_instance_uid"),
        fact(instances, "modality"),
    )
    counts = select(*columns, func.count()).where(own).group_by(*columns)
    studies: dict[str, _Study] = defaultdict(_Study)
    for study, series, modality, count in session.execute(counts):
        studies[study].modalities.add(modality)
        studies[study].instances_by_series[series] += count
    return studies


def _document(row: Row[Any], level: Level, study: _Study, root: str) -> Document:
    facts = row.dicom
    values: dict[str, Any] = {key: getattr(facts, name) for key, (own, name) in KEYS.items() if own <= level}
    steps = (
        f"/{_PATH_NAMES[each]}/{quote(getattr(facts, _UIDS[each]), safe='')}"
        for each in Level
        if each <= level
    )
    values |= {
        "RetrieveURL": root + "".join(steps),
        "InstanceAvailability": "ONLINE",
        "ModalitiesInStudy": "\\".join(sorted(study.modalities - {""})),
        "NumberOfStudyRelatedSeries": len(study.instances_by_series),
        "NumberOfStudyRelatedInstances": sum(study.instances_by_series.values()),
    }
    if level >= Level.SERIES:
        values["NumberOfSeriesRelatedInstances"] = study.instances_by_series[facts.series_instance_uid]
    if level is Level.INSTANCE and row.frames:
        values |= {"Rows": row.height, "Columns": row.width, "NumberOfFrames": row.frames}
    return dict(
        sorted((f"{tag_for_keyword(key):08X}", _attribute(key, str(value))) for key, value in values.items())
    )


def _attribute(keyword: str, text: str) -> Document:
    """As PS3.18 annex F writes it. A number that a scanner garbled is left empty."""
    kind = dictionary_VR(keyword)
    values: list[Any] = text.split("\\") if text else []
    if kind == "PN":
        groups = ("Alphabetic", "Ideographic", "Phonetic")
        values = [
            {key: part for key, part in zip(groups, name.split("="), strict=False) if part} for name in values
        ]
    elif kind in ("IS", "US"):
        values = []
        with suppress(ValueError):
            values = [int(text)]
    return {"vr": kind, "Value": values} if values else {"vr": kind}
