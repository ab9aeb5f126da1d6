"""An API client that holds every exchange to docs/openapi.yaml."""

import re
from urllib.parse import parse_qs, urlsplit

import jsonschema
import yaml

from harness.api import Api
from harness.driver import REPOSITORY

DOCUMENT = yaml.safe_load((REPOSITORY / "docs/openapi.yaml").read_text())
TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z")


def expand(node):
    """Replaces references, and closes objects, so that a member that is not described is an error."""
    if isinstance(node, list):
        return [expand(item) for item in node]
    if not isinstance(node, dict):
        return node
    expanded = {key: expand(value) for key, value in node.items() if key != "$ref"}
    if "$ref" in node:
        target = DOCUMENT
        for step in node["$ref"].split("/")[1:]:
            target = target[step]
        return {"allOf": [expand(target), expanded]} if "required" in expanded else expand(target)
    if node.get("type") == "object":
        expanded.setdefault("additionalProperties", False)
    if node.get("format") == "date-time":
        expanded["pattern"] = f"^{TIME.pattern}$"
    return expanded


OPERATIONS = {
    (method.upper(), path): expand(operation)
    for path, item in DOCUMENT["paths"].items()
    for method, operation in item.items()
    if method != "parameters"
}


def schema_named(name):
    return expand(DOCUMENT["components"]["schemas"][name])


def validate(value, schema):
    jsonschema.validate(value, schema, jsonschema.Draft7Validator)


def find_route(method, path):
    (route,) = [
        key for key in OPERATIONS if key[0] == method and re.fullmatch(re.sub(r"{\w+}", "[^/]+", key[1]), path)
    ]
    return route


def check_request(operation, query, body):
    assert set(query) <= {parameter["name"] for parameter in operation.get("parameters", [])}
    if isinstance(body, dict):
        validate(body, operation["requestBody"]["content"]["application/json"]["schema"])


class CheckedApi(Api):
    """`seen` collects the (method, route, status) of each exchange, and `used` its query parameters."""

    def __init__(self, socket_path, headers=None):
        super().__init__(socket_path, headers)
        self.seen = set()
        self.used = set()

    def request(self, method, path, body=None, headers=None):
        address = urlsplit(path)
        query = parse_qs(address.query)
        route = find_route(method, address.path)
        response = super().request(method, path, body, headers)

        operation = OPERATIONS[route]
        described = operation["responses"].get(str(response.status), operation["responses"]["default"])
        media = {} if response.status == 101 else described["content"][response.headers.get_content_type()]
        if "schema" in media:
            validate(response.json(), media["schema"])
        if response.status < 300:
            check_request(operation, query, body)
            self.used |= {(*route, name) for name in query}
        self.seen.add((*route, str(response.status)))
        return response


def assert_all_is_seen(tag, *apis):
    """These clients have had every answer, and used every parameter, of the operations with this tag or none."""
    operations = {route: item for route, item in OPERATIONS.items() if item.get("tags", [None]) == [tag]}
    answers = {(*route, status) for route, item in operations.items() for status in item["responses"]}
    parameters = {
        (*route, each["name"]) for route, item in operations.items() for each in item.get("parameters", [])
    }
    assert operations
    assert {answer for answer in answers if answer[2] != "default"} <= set().union(*(api.seen for api in apis))
    assert parameters <= set().union(*(api.used for api in apis))
