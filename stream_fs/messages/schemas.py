"""JSON Schemas, made from the types that the code validates with.

`python -m stream_fs.messages.schemas schemas` writes them again.
"""

import json
import sys
from pathlib import Path
from typing import Any

import msgspec

from stream_fs.messages.alerts import Alert
from stream_fs.messages.events import AnyEvent
from stream_fs.messages.settings import Settings
from stream_fs.messages.updates import Update


def _schema(title: str, message: Any, *parts: Any) -> dict[str, Any]:
    (root, *_), definitions = msgspec.json.schema_components([message, *parts])
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": title,
        **root,
        "$defs": definitions,
    }


def schema_files() -> dict[str, str]:
    event = _schema("stream-fs event", AnyEvent, Settings)
    # The engine keeps `settings` as a plain map until it applies it, to know which ones were named.
    event["$defs"]["Configure"]["properties"]["settings"] = {"$ref": "#/$defs/Settings"}
    schemas = {
        "alert": _schema("stream-fs alert", Alert),
        "event": event,
        "settings": _schema("stream-fs settings", Settings),
        "update": _schema("stream-fs update", Update),
    }
    return {f"{name}.schema.json": json.dumps(schema, indent=2) + "\n" for name, schema in schemas.items()}


if __name__ == "__main__":
    for file_name, text in schema_files().items():
        Path(sys.argv[1], file_name).write_text(text)
