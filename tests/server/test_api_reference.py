import json
import re
from pathlib import Path

import pytest
from fastapi.routing import iter_route_contexts
from jsonschema import Draft202012Validator
from pydantic import TypeAdapter
from pydicom import Dataset

from tests.server.who_may import ANYONE, WHO_MAY
from trigpoint_server.api.app import create_app
from trigpoint_server.api.examples import ExampleBuilder

NOT_OPERATIONS = {"GET /api/docs", "GET /api/openapi.json"}


@pytest.fixture(scope="module")
def app():
    return create_app(None)


@pytest.fixture(scope="module")
def document(app):
    return app.openapi()


def operations(document, section="paths"):
    return {
        f"{method.upper()} {path}": operation
        for path, methods in document[section].items()
        for method, operation in methods.items()
    }


def json_schemas(document, body):
    """The schemas of a request or a response that is JSON, with their references followed."""
    for media_type, content in body.get("content", {}).items():
        schema = content["schema"].get("anyOf", [content["schema"]])[0]
        if media_type.endswith("json") and schema.get("format") != "binary":
            name = schema.get("$ref", "").rpartition("/")[2]
            yield document["components"]["schemas"].get(name, schema)


def test_the_front_ends_types_come_from_the_current_routes(document):
    kept = json.loads((Path(__file__).parents[2] / "frontend" / "openapi.json").read_text())
    assert kept == document, "run `make openapi`"


def test_every_operation_is_described_with_the_roles_that_may_call_it(document):
    described = operations(document)
    assert set(described) == set(WHO_MAY) - NOT_OPERATIONS
    assert len({each["operationId"] for each in described.values()}) == len(described)
    for route, operation in described.items():
        description, roles = operation["description"].split("**Roles:** ")
        assert len(description.split()) >= 4, route
        expected = {"anyone", "with no token"} if WHO_MAY[route] is ANYONE else WHO_MAY[route]
        assert set(roles.removesuffix(".").split(", ")) == expected, route
        in_path = {each["name"] for each in operation.get("parameters", []) if each["in"] == "path"}
        assert in_path == set(re.findall(r"{(\w+)}", route))


def test_the_webhooks_events_have_their_headers_and_bodies(document):
    events = operations(document, "webhooks")
    assert set(events) == {"POST case.signed", "POST case.withdrawn", "POST test"}
    for name, event in events.items():
        headers = {each["name"] for each in event["parameters"] if each["description"]}
        assert headers == {"webhook-id", "webhook-timestamp", "webhook-signature"}
        ((example,),) = (schema["examples"] for schema in json_schemas(document, event["requestBody"]))
        assert (set(example), example["type"]) == ({"type", "timestamp", "data"}, name.split()[1])


def test_every_json_body_has_an_example_that_fits_its_schema(document):
    faults = set()
    for route, operation in (operations(document) | operations(document, "webhooks")).items():
        for body in (operation.get("requestBody", {}), *operation["responses"].values()):
            for schema in json_schemas(document, body):
                assert schema.get("examples"), route
                validator = Draft202012Validator(schema | {"components": document["components"]})
                errors = validator.iter_errors(schema["examples"][0])
                faults |= {f"{schema['title']} {each.json_path}: {each.message[:80]}" for each in errors}
    assert not faults, "mend server/trigpoint_server/api/examples.yaml"


def test_the_routes_take_their_own_examples(app, document):
    """A model can refuse what its schema allows."""
    described = {each["operationId"]: each for each in operations(document).values()}
    routes = [each for each in iter_route_contexts(app.routes) if each.name in described and each.body_field]
    assert routes
    for route in routes:
        (schema,) = json_schemas(document, described[route.name]["requestBody"])
        TypeAdapter(route.body_field.field_info.annotation).validate_json(json.dumps(schema["examples"][0]))


def test_pydicom_reads_the_example_of_a_search(document):
    (schema,) = json_schemas(
        document, operations(document)["GET /dicomweb/{slug}/studies"]["responses"]["200"]
    )
    assert Dataset.from_json(schema["examples"][0][0]).PatientID == "4711"


def test_no_value_of_an_example_is_for_a_field_that_is_gone(document):
    schemas = document["components"]["schemas"]
    fields = {name.partition("-")[0]: set(each.get("properties", ())) for name, each in schemas.items()}
    values = ExampleBuilder(schemas).values
    assert [
        name for name, given in values["schemas"].items() if not set(given) <= fields.get(name, set())
    ] == []
    assert set(values["fields"]) <= set().union(*fields.values())
