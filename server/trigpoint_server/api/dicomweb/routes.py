"""QIDO-RS and WADO-RS. Their paths and answers are the standard's, so OpenAPI does not repeat them."""

from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import StreamingResponse

from trigpoint_server.api.dependencies import Context, Reader, Transaction
from trigpoint_server.api.dicomweb import qido, wado
from trigpoint_server.api.dicomweb.instances import KEYS, Level, instances_of
from trigpoint_server.api.dicomweb.qido import Search
from trigpoint_server.api.dicomweb.stow import DicomJson, root_of
from trigpoint_server.audit.events import record, record_view
from trigpoint_server.core.errors import NotAcceptableError
from trigpoint_server.core.multipart import MultipartWriter
from trigpoint_server.projects import get_project

router = APIRouter(prefix="/{slug}", include_in_schema=False)

_STUDY = "/studies/{StudyInstanceUID}"
_SERIES = _STUDY + "/series/{SeriesInstanceUID}"
_INSTANCE = _SERIES + "/instances/{SOPInstanceUID}"


def _accept(request: Request) -> str:
    """The parameter serves links, which cannot set the header (PS3.18, section 8.3.3.1)."""
    asked = ",".join(request.query_params.getlist("accept"))
    return asked or request.headers.get("accept") or "*/*"


Accept = Annotated[str, Depends(_accept)]


def _uids(request: Request) -> dict[str, str]:
    return {key: value for key, value in request.path_params.items() if key in KEYS}


def _require_json(accept: Accept) -> None:
    if not any(kind in accept for kind in ("json", "*/*", "application/*")):
        raise NotAcceptableError(f"this is served as {DicomJson.media_type}")


def _search_for(level: Level) -> Callable[..., Response]:
    def search(
        actor: Reader,
        session: Transaction,
        request: Request,
        slug: str,
        _: Annotated[None, Depends(_require_json)],
    ) -> Response:
        project = get_project(session, actor, slug)
        asked = Search.of([*_uids(request).items(), *request.query_params.multi_items()])
        found = qido.search(session, instances_of(actor, project.id), level, asked, root_of(request))
        record_view(session, actor, "studies.searched", project)

        response = DicomJson(found.documents) if found.documents else Response(status_code=204)
        more = ["There are additional results that can be requested"] * found.has_more
        for warning in (*more, *sorted(asked.warnings)):
            response.headers.append("Warning", f'299 trigpoint "{warning}"')
        return response

    return search


def _instances(actor: Reader, installation: Context, request: Request, slug: str) -> list[wado.Instance]:
    """In a transaction of its own, so that a long download holds no connection."""
    uids = {KEYS[key][1]: value for key, value in _uids(request).items()}
    with installation.transaction() as session:
        project = get_project(session, actor, slug)
        instances = wado.find_instances(session, actor, project.id, uids)
        record(session, actor, "study.retrieved", project, cases=wado.cases_of(session, instances), **uids)
    return instances


Instances = Annotated[list[wado.Instance], Depends(_instances)]


def _retrieve(instances: Instances, installation: Context, accept: Accept) -> Response:
    syntaxes = wado.accepted_syntaxes(accept, wado.DICOM)
    return _multipart(wado.DICOM, wado.files(installation, instances, syntaxes))


def _retrieve_metadata(
    instances: Instances, installation: Context, _: Annotated[None, Depends(_require_json)]
) -> Response:
    return _streamed(wado.metadata(installation, instances), DicomJson.media_type)


@router.get(_INSTANCE + "/frames/{frames}")
def retrieve_frames(instances: Instances, installation: Context, frames: str, accept: Accept) -> Response:
    syntaxes = wado.accepted_syntaxes(accept, wado.OCTETS)
    return _multipart(wado.OCTETS, wado.frames(installation, instances[0], frames, syntaxes))


def _multipart(part_type: str, parts: wado.Parts) -> Response:
    related = MultipartWriter(part_type)
    return _streamed(related.body(parts), related.media_type)


def _streamed(body: Iterator[bytes], media_type: str) -> Response:
    """The first file is opened before the status is sent, so that its fault gets an answer of its own."""
    header_and_content = list(islice(body, 2))
    return StreamingResponse(chain(header_and_content, body), media_type=media_type)


for _level, _paths in {
    Level.STUDY: ["/studies"],
    Level.SERIES: ["/series", _STUDY + "/series"],
    Level.INSTANCE: ["/instances", _STUDY + "/instances", _SERIES + "/instances"],
}.items():
    for _path in _paths:
        router.get(_path)(_search_for(_level))
for _path in (_STUDY, _SERIES, _INSTANCE):
    router.get(_path)(_retrieve)
    router.get(_path + "/metadata")(_retrieve_metadata)
