"""The API's OpenAPI document, made from the types that it reads and answers.

`python -m stream_fs.page.openapi > schemas/openapi.json` writes it again.
"""

import json
from collections.abc import Iterator
from typing import Any

import msgspec

from stream_fs.page.answers import Problem, Unknown
from stream_fs.page.api import PATHS, Query, types_of

_REFERENCE = "#/components/schemas/{name}"
_NAME = {
    "name": "name",
    "in": "path",
    "required": True,
    "description": "The dataset's name, percent-encoded, its slashes too.",
    "schema": {"type": "string"},
}


def openapi_text() -> str:
    answers = [types_of(operation)[1] for operation in PATHS.values()]
    _, schemas = msgspec.json.schema_components([*answers, Problem, Unknown], ref_template=_REFERENCE)
    document = {
        "openapi": "3.1.0",
        "info": {
            "title": "stream-fs",
            "version": "1",
            "description": "Any worker answers, with all that was published before the request.",
        },
        "paths": {path: {"get": _operation(path)} for path in PATHS},
        "components": {"schemas": schemas},
    }
    return json.dumps(document, indent=2) + "\n"


def _operation(path: str) -> dict[str, Any]:
    operation, is_named = PATHS[path], "{name}" in path
    query, answer = types_of(operation)
    responses = {
        "200": _response(answer, answer.__doc__),
        "400": _response(Problem, "A parameter is unknown or out of range."),
        **({"404": _response(Unknown, Unknown.__doc__)} if is_named else {}),
        "503": _response(Problem, "Kafka is out of reach, or a topic cannot be read or is still being read."),
    }
    return {
        "operationId": operation.__name__,
        "summary": operation.__doc__,
        "parameters": [*[_NAME] * is_named, *_parameters(query)],
        "responses": responses,
    }


def _parameters(query: type[Query]) -> Iterator[dict[str, Any]]:
    for name, schema in msgspec.json.schema(query)["$defs"][query.__name__]["properties"].items():
        yield {"name": name, "in": "query", "description": schema.pop("description"), "schema": schema}


def _response(answer: type, description: str | None) -> dict[str, Any]:
    schema = {"$ref": _REFERENCE.format(name=answer.__name__)}
    return {"description": description, "content": {"application/json": {"schema": schema}}}


if __name__ == "__main__":
    print(openapi_text(), end="")
