"""Searching for studies, series and instances (PS3.18, section 10.6)."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import zip_longest
from typing import Any, Self

from pydicom.datadict import dictionary_VR, keyword_dict, tag_for_keyword
from sqlalchemy import ColumnElement, Row, Subquery, func, select, true
from sqlalchemy.orm import Session

from trigpoint_ml.imaging.header import DicomFacts
from trigpoint_server.api.dicomweb.instances import (
    KEYS,
    REQUEST_KEYS,
    REQUESTS,
    Level,
    fact,
    keyword_of,
    matches,
    retrieve_url,
)
from trigpoint_server.core.errors import BadRequestError

_UIDS = {
    Level.STUDY: "study_instance_uid",
    Level.SERIES: "series_instance_uid",
    Level.INSTANCE: "sop_instance_uid",
}

Document = dict[str, Any]


@dataclass
class Found:
    documents: list[Document]
    has_more: bool


@dataclass
class _Study:
    modalities: set[str] = field(default_factory=set)
    instances_by_series: dict[str, int] = field(default_factory=lambda: defaultdict(int))


# JOINED: The query parameters of a search (PS3.18, section 8.3).


MOST_MATCHES = 1000


@dataclass
class Search:
    keys: list[tuple[str, str]] = field(default_factory=list)
    """Each attribute's keyword, and the value to match."""
    order: list[tuple[str, bool]] = field(default_factory=list)
    """Keywords, and whether each descends."""
    offset: int = 0
    limit: int = MOST_MATCHES
    warnings: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, parameters: Iterable[tuple[str, str]]) -> Self:
        search = cls()
        for name, value in parameters:
            if name == "offset":
                search.offset = _count(name, value)
            elif name == "limit":
                search.limit = min(_count(name, value), MOST_MATCHES)
            elif name == "orderby":
                search._order_by(value)
            elif name in _KINDS_OF_MATCHING:
                if value.lower() == "true":
                    search.warnings.add(f"The {name} parameter is not supported. {_KINDS_OF_MATCHING[name]}")
            elif _names_an_attribute(name):
                search.keys.append((keyword_of(name), value))
            elif name not in _CHANGING_NOTHING:
                search.warnings.add("A parameter that is not supported has been ignored.")
        return search

    def _order_by(self, listed: str) -> None:
        """No part of the standard. It is written as dcm4chee has it: `-StudyDate,PatientName`."""
        for key in listed.split(","):
            keyword = keyword_of(key.removeprefix("-"))
            if keyword not in KEYS:
                self.warnings.add("A key of orderby that is not supported has been ignored.")
            elif keyword not in dict(self.order):
                self.order.append((keyword, key.startswith("-")))


def search(session: Session, instances: Subquery, level: Level, asked: Search, root: str) -> Found:
    """Oldest first unless an order is asked for, so that what arrives between two pages shifts nothing."""
    conditions = [_condition(instances, *each) for each in asked.keys]
    group = [fact(instances, _UIDS[each]) for each in Level if each <= level]
    # One instance stands for each study or series.
    chosen = func.min(instances.c.sop_instance_uid)
    order = [term for each in asked.order for term in _order(instances, *each)]
    matching = select(chosen).where(*conditions).group_by(*group)
    matching = matching.order_by(*order, func.min(instances.c.created_at), chosen)
    uids = session.scalars(matching.offset(asked.offset).limit(asked.limit + 1)).all()
    shown = uids[: asked.limit]

    rows = session.execute(select(instances).where(instances.c.sop_instance_uid.in_(shown)))
    by_uid = {row.sop_instance_uid: row for row in rows}
    studies = _studies(session, instances, [row.study_instance_uid for row in by_uid.values()])
    documents = [
        _document(by_uid[uid], level, studies[by_uid[uid].study_instance_uid], root) for uid in shown
    ]
    return Found(documents, len(uids) > len(shown))


def _order(instances: Subquery, keyword: str, descends: bool) -> list[ColumnElement[Any]]:
    column = func.coalesce(fact(instances, KEYS[keyword][1]), "")
    # Numbers are kept as text, and a cast would fail on one that a scanner garbled.
    terms = [func.length(column), column] if dictionary_VR(keyword) == "IS" else [func.lower(column)]
    return [func.max(term).desc() if descends else func.min(term) for term in terms]


def _condition(instances: Subquery, keyword: str, value: str) -> ColumnElement[bool]:
    sequence, _, inner = keyword.partition(".")
    if sequence == REQUESTS and inner in REQUEST_KEYS:
        return matches(fact(instances, REQUEST_KEYS[inner]), inner, value)
    if keyword == "ModalitiesInStudy":
        others = instances.element.subquery()
        having = select(others.c.study_instance_uid).where(matches(fact(others, "modality"), keyword, value))
        return fact(instances, "study_instance_uid").in_(having)
    if keyword in KEYS:
        return matches(fact(instances, KEYS[keyword][1]), keyword, value)
    if value.strip("*"):
        # Ignoring it would pass other patients' studies off as matches.
        raise BadRequestError(f"searching by {keyword[:64]} is not supported")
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
    values |= {
        "RetrieveURL": retrieve_url(root, facts, level),
        "InstanceAvailability": "ONLINE",
        "ModalitiesInStudy": "\\".join(sorted(study.modalities - {""})),
        "NumberOfStudyRelatedSeries": len(study.instances_by_series),
        "NumberOfStudyRelatedInstances": sum(study.instances_by_series.values()),
    }
    if level >= Level.SERIES:
        values["NumberOfSeriesRelatedInstances"] = study.instances_by_series[facts.series_instance_uid]
    if level is Level.INSTANCE and row.frames:
        values |= {"Rows": row.height, "Columns": row.width, "NumberOfFrames": row.frames}
    if level is Level.INSTANCE and facts.bits_allocated:
        values["BitsAllocated"] = facts.bits_allocated
    if facts.timezone_offset:
        values["TimezoneOffsetFromUTC"] = facts.timezone_offset
    document = _attributes(values)
    if level >= Level.SERIES and (requests := _requests(facts)):
        document[_tag(REQUESTS)] = {"vr": "SQ", "Value": requests}
    return dict(sorted(document.items()))


def _requests(facts: DicomFacts) -> list[Document]:
    lists = (getattr(facts, name).split("\\") for name in REQUEST_KEYS.values())
    items = filter(any, zip_longest(*lists, fillvalue=""))
    return [_attributes(dict(zip(REQUEST_KEYS, item, strict=True))) for item in items]


def _attributes(values: dict[str, Any]) -> Document:
    return {_tag(keyword): _attribute(keyword, str(value)) for keyword, value in values.items()}


def _tag(keyword: str) -> str:
    return f"{tag_for_keyword(keyword):08X}"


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


# The answer always has every attribute that is known, and JSON is always UTF-8.
_CHANGING_NOTHING = {"accept", "charset", "includefield"}
_KINDS_OF_MATCHING = {
    "fuzzymatching": "Only literal matching has been performed.",
    "emptyvaluematching": "Empty Value Matching has not been performed.",
    "multiplevaluematching": "Multiple Value Matching has not been performed.",
}


def _count(name: str, value: str) -> int:
    if not re.fullmatch(r"[0-9]{1,10}", value) or int(value) >= 2**31:
        raise BadRequestError(f"{name} must be a whole number, from 0")
    return int(value)


def _names_an_attribute(name: str) -> bool:
    """In any letter case, so that `patientid` is refused, and not ignored as some other parameter."""
    first = name.partition(".")[0].lower()
    return first in _keywords() or bool(re.fullmatch(r"[0-9a-f]{8}", first))


@cache
def _keywords() -> frozenset[str]:
    return frozenset(keyword.lower() for keyword in keyword_dict if keyword)
