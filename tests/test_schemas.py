import json
from pathlib import Path

import jsonschema
import pytest

from stream_fs import Dataset
from stream_fs.messages.codec import encode
from stream_fs.messages.schemas import schema_files
from tests.kafka.streams import outage_events
from tests.streams import COLUMNS, random_log, with_times

FOLDER = Path(__file__).parents[1] / "schemas"


def validator(name):
    return jsonschema.Draft202012Validator(json.loads((FOLDER / f"{name}.schema.json").read_text()))


@pytest.mark.parametrize(("name", "text"), schema_files().items(), ids=schema_files())
def test_the_published_schemas_are_current(name, text):
    assert (FOLDER / name).read_text() == text, "run: python -m stream_fs.messages.schemas schemas"


def test_real_events_and_updates_meet_the_schemas():
    log = [
        {"op": "configure", "settings": {"window": 9, "columns": COLUMNS}},
        {"op": "configure", "settings": {"time": "at", "window": "9s", "wait": "1.5m"}},
        *with_times(random_log(0, 60), 0, 9),
        {"op": "drop"},
    ]
    for event in [*log, {"op": "resume"}]:
        validator("event").validate(event)
    for update in Dataset(method="entropy").apply(log):
        validator("update").validate(json.loads(encode(update)))


def test_real_alerts_meet_the_schema():
    dataset = Dataset()
    dataset.apply(outage_events())
    alerts = json.loads(encode(dataset.alerts()))
    assert {alert["state"] for alert in alerts} == {"raised", "cleared"}
    assert all(map(validator("alert").is_valid, alerts))


@pytest.mark.parametrize(
    "event",
    [
        {"op": "add", "id": 1, "values": {"a": []}},
        {"op": "configure", "settings": {"method": "best"}},
        {"op": "configure", "settings": {"time": "at", "window": "a week"}},
        {"op": "delete"},
    ],
)
def test_bad_events_do_not(event):
    assert not validator("event").is_valid(event)
