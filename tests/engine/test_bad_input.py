"""Whatever a decoder lets in is applied and can be stored, or is rejected with a cause that can be sent."""

import io
import json
import math

import pytest

from stream_fs import Dataset, EventError
from stream_fs.engine.processor import Processor
from stream_fs.messages.codec import encode

HALF = "caf\udce9"
ADD = {"op": "add", "id": 1, "values": {"a": math.nan}, "label": 1}


def outcome_of(message):
    processor = Processor({"method": "entropy"})
    outcome = processor.process([(b"key", message), (b"key", b'{"op": "report"}')])
    encode(outcome)
    processor.write(io.BytesIO(), {})
    return outcome


def configure(**settings):
    return {"op": "configure", "settings": settings}


@pytest.mark.parametrize(
    "event",
    [
        ADD | {"dataset": HALF},
        ADD | {"values": {HALF: math.nan}},
        ADD | {HALF: 1},
        ADD | {"op": HALF},
        *(configure(**{name: [HALF, "NaN"]}) for name in ("keep", "ignore")),
        *(
            configure(**{name: HALF, "keep": ["NaN"]})
            for name in ("time", "group", "weight", "method", "scale", "window")
        ),
        configure(method="predictive", costs={HALF: 1, "NaN": 1}),
        configure(columns={HALF: {}, "NaN": {}}),
        configure(columns={"NaN": {HALF: 1}}),
        configure(**{HALF: math.nan}),
    ],
    ids=ascii,
)
def test_half_a_surrogate_pair_in_a_name_is_rejected(event):
    """Only a message that spells out NaN gets past the strict decoder."""
    assert [position for position, *_ in outcome_of(json.dumps(event).encode()).rejections] == [0]


def test_python_refuses_such_names_too():
    for arguments in ({"name": HALF}, {"keep": [HALF]}, {"time": HALF}):
        with pytest.raises(EventError, match="Unicode"):
            Dataset(**arguments)


@pytest.mark.parametrize("depth", [500, 990, 5_000, 20_000, 40_000, 200_000])
@pytest.mark.parametrize(
    "start", ['{"op":"configure","settings":{"keep":', '{"op":"add","id":1,"values":{"a":']
)
@pytest.mark.parametrize("core", ["1", "NaN"])
def test_deep_nesting_is_rejected(depth, start, core):
    assert len(outcome_of((start + "[" * depth + core + "]" * depth + "}}").encode()).rejections) == 1


@pytest.mark.parametrize("values", [{"a": -(2.0**1022)}, {"a": -(2.0**1022), "b": 0}])
def test_no_number_is_taken_for_a_cell_that_was_not_named(values):
    dataset = Dataset(method="entropy")
    dataset.add(1, {"a": 1, "b": 0}, 1)
    dataset.modify(1, values, label=-(2.0**1022))
    rows = dataset.state().table.rows
    assert (rows.cells[:].tolist(), rows.labels.tolist()) == ([[-(2.0**1022), 0]], [-(2.0**1022)])
