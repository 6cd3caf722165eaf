"""The API reference: all that the OpenAPI document says beyond what FastAPI reads from the routes."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Header
from fastapi.dependencies.models import Dependant
from fastapi.routing import iter_route_contexts
from starlette.routing import BaseRoute

from trigpoint_server.api.dependencies import Guard
from trigpoint_server.api.examples import ExampleBuilder
from trigpoint_server.api.problems import PROBLEM_JSON
from trigpoint_server.core.permissions import PERMISSIONS, Role
from trigpoint_server.delivery.events import EVENTS

Json = dict[str, Any]

INTRODUCTION = """
Trigpoint places anatomical landmarks on medical images, and sends the doubtful ones to a clinician.

- **Authentication.** Send `Authorization: Bearer TOKEN`. An admin reaches every project. Any other role gets
  404 outside its own projects.
- **Errors** are RFC 9457 problem documents. Every response has an `X-Request-ID`, which the log repeats.
- **Lists** have `items` and `next`. Pass `next` as `cursor` to get the next page.
- **Points** are in pixels: x is the column, y the row, and (0, 0) the centre of the first stored pixel.
- **Revisions.** A change to a case names the `revision` that it is based on, and gets 409 if that is stale.
- **Limits.** A JSON body may have 1 MiB.

The examples show the form of each body. Their values are made up.
"""
_PATH_PARAMETERS = {
    "slug": "The project's short name, such as `ceph`.",
    "study": "A Study Instance UID.",
    "series": "A Series Instance UID.",
    "instance": "A SOP Instance UID.",
}
_ERROR = {
    "description": "An error. Its `detail` names the cause.",
    "content": {PROBLEM_JSON: {"schema": {"$ref": "#/components/schemas/Problem"}}},
}

_WEBHOOK_RESPONSES = {
    "2XX": {"description": "The event was received. After any other status but 410, it may be sent again."},
    "410": {"description": "Switches the webhook off."},
}


def _receive_event(
    webhook_id: Annotated[str, Header(description="The event's id, which is the same on every attempt.")],
    webhook_timestamp: Annotated[int, Header(description="The time of this attempt, in Unix seconds.")],
    webhook_signature: Annotated[str, Header(description="`v1,` and the HMAC, by Standard Webhooks.")],
) -> None:
    """Stands for the receiver of a webhook. Only its headers are read."""


webhooks = APIRouter(tags=["Webhook events"])
for _event in EVENTS:
    _type = _event.model_fields["type"].default
    webhooks.post(
        _type,
        name=f"{_type.replace('.', '_')}_event",
        description=f"{_event.__doc__} Events hold no patient's name or id, and may come out of order.",
        response_model=_event,
    )(_receive_event)


def complete_reference(document: Json, routes: Sequence[BaseRoute]) -> Json:
    """Adds the roles, the path parameters, the errors and the examples to FastAPI's document, in place."""
    by_name = {route.name: route for route in iter_route_contexts(routes)}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            roles = _describe_roles(by_name[operation["operationId"]].dependant)
            operation["summary"] = operation["summary"].capitalize()
            operation["description"] = f"{operation.get('description', '')}\n\n**Roles:** {roles}."
            operation["responses"]["default"] = _ERROR
            _describe_path_parameters(path, operation)
    for operations in document["webhooks"].values():
        # An event is declared as a response model, so that its schema is the one that Trigpoint writes.
        event = operations["post"]
        event["requestBody"] = {"required": True, "content": event["responses"]["200"]["content"]}
        event["responses"] = _WEBHOOK_RESPONSES
        event["summary"] = event["summary"].capitalize()
    _add_examples(document)
    return document


def _add_examples(document: Json) -> None:
    """Gives an example to each named schema that an operation uses."""
    schemas = document["components"]["schemas"]
    builder = ExampleBuilder(schemas)
    operations = json.dumps([document["paths"], document["webhooks"]])
    for reference in set(re.findall(r"#/components/schemas/[\w-]+", operations)):
        schema = schemas[reference.rpartition("/")[2]]
        if "properties" in schema:
            schema["examples"] = [builder.build({"$ref": reference})]


def _describe_roles(route: Dependant) -> str:
    needed = {guard.permission for guard in _find_guards(route)}
    roles = ", ".join(role for role in Role if needed <= PERMISSIONS[role])
    return roles if needed else "anyone, with no token"


def _find_guards(dependant: Dependant) -> Iterator[Guard]:
    if isinstance(dependant.call, Guard):
        yield dependant.call
    for each in dependant.dependencies:
        yield from _find_guards(each)


def _describe_path_parameters(path: str, operation: Json) -> None:
    """Also adds those that FastAPI cannot see, since a function that serves several paths declares none."""
    for name in re.findall(r"{(\w+)}", path):
        parameters = operation.setdefault("parameters", [])
        parameter = next((each for each in parameters if each["name"] == name), None)
        if parameter is None:
            parameter = {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
            parameters.append(parameter)
        if name in _PATH_PARAMETERS:
            parameter["description"] = _PATH_PARAMETERS[name]
