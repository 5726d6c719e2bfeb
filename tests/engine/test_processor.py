"""Bytes in, updates and rejections out."""

import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from stream_fs import Dataset
from stream_fs.engine.processor import Processor
from stream_fs.limits import Limits
from stream_fs.messages.codec import decode_update, encode
from tests.streams import random_log

DEFAULTS = {"method": "granularity", "window": 15}
REPORT = b'{"op": "report"}'


def in_calls(processor, messages, size):
    updates, rejections = [], []
    for start in range(0, len(messages), size):
        outcome = processor.process(messages[start : start + size])
        updates += [(start + position, update) for position, update in outcome.updates]
        rejections += [(start + position, *rest) for position, *rest in outcome.rejections]
    return updates, rejections


def test_interleaved_datasets_give_the_updates_that_each_gives_alone():
    logs = {name: random_log(seed, 200) for seed, name in enumerate("abc")}
    messages = [
        (name.encode(), encode(log[position], "json" if position % 2 else "msgpack"))
        for position in range(200)
        for name, log in logs.items()
    ]
    updates, rejections = in_calls(Processor(DEFAULTS), messages, 600)
    assert (updates, rejections) == in_calls(Processor(DEFAULTS), messages, 7)
    for name, log in logs.items():
        assert [update for _, update in updates if update.dataset == name] == Dataset(name, **DEFAULTS).apply(
            log
        )
    assert all(
        decode_update(encode(update, form)) == update for _, update in updates for form in ("json", "msgpack")
    )


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        (None, None, "empty"),
        (None, b"\xff\x00", "neither"),
        (None, b"\x81\xa2op", "neither"),
        (None, b"[1]", "Expected `object`"),
        (None, b'{"op":"add","id":1,"values":{"a":' + b"[" * 100_000, "nested too deeply"),
        (None, b'{"op":"add","id":1,"values":{"a":NaN,"b":' + b"[" * 100_000, "neither"),
        (None, b'{"op":"report","format":2}', "format"),
        (b"\xff", REPORT, "UTF-8"),
    ],
    ids=range(8),
)
def test_a_bad_message_is_rejected_and_stops_nothing(key, value, cause):
    outcome = Processor(DEFAULTS).process([(key, value), (None, REPORT)])
    assert [(position, update.dataset, update.sequence) for position, update in outcome.updates] == [
        (1, "default", 1)
    ]
    assert [rejection.position for rejection in outcome.rejections] == [0]
    assert cause in outcome.rejections[0].cause


def test_the_nan_of_pythons_json_is_missing():
    message = json.dumps({"op": "add", "id": 1, "values": {"a": float("nan")}}).encode()
    assert Processor(DEFAULTS).process([(None, message), (None, REPORT)]).updates[0][1].ignored == {
        "a": "empty"
    }


@pytest.mark.parametrize("size", [1, 9])
def test_the_number_of_datasets_is_limited_in_log_order(size):
    messages = [(b"x", b'{"op":"modify","id":1,"label":[]}'), (b"a", REPORT), (b"b", REPORT)]
    messages += [(b"a", b'{"op":"drop"}'), (b"b", REPORT), (b"a", REPORT)]
    _, rejections = in_calls(Processor(DEFAULTS, Limits(datasets=1)), messages, size)
    assert [(position, name) for position, name, _ in rejections] == [(0, "x"), (2, "b"), (5, "a")]


def test_strays_are_named_and_not_applied():
    processor = Processor(DEFAULTS)
    outcome = processor.process(
        [(b"here", b'{"op":"report","dataset":"away"}'), (b"here", REPORT)], "here".__eq__
    )
    assert (outcome.strays, list(processor.datasets)) == ([(0, "away")], ["here"])


NUMBERS = st.integers(-3, 3) | st.floats() | st.integers(-(2**63), 2**64 - 1)
CELLS = st.none() | st.booleans() | NUMBERS | st.sampled_from(["u", "v", "", "?", "1e999", "7"]) | st.just([])
ROW_EVENTS = st.fixed_dictionaries(
    {"op": st.sampled_from(["add", "add", "upsert", "modify"]), "id": st.integers(0, 12)},
    optional={"values": st.dictionaries(st.sampled_from("abc"), CELLS), "label": CELLS},
) | st.fixed_dictionaries({"op": st.just("delete"), "id": st.integers(0, 12)})
SETTINGS = st.fixed_dictionaries(
    {},
    optional={
        "method": st.sampled_from(
            ["predictive", "granularity", "entropy", "partition-distance", "cross-similarity", "multiset"]
        ),
        "window": st.none() | st.integers(0, 5),
        "radius": st.sampled_from([0, 0.3, 1, 2]),
        "scale": st.sampled_from(["rank", "minmax"]),
        "label_type": st.sampled_from([None, "classes", "numeric"]),
        "keep": st.lists(st.sampled_from("abz")),
        "columns": st.dictionaries(
            st.sampled_from("ab"),
            st.fixed_dictionaries({"type": st.sampled_from(["numeric", "categorical", "ignore"])}),
        ),
    },
)
EVENTS = st.one_of(
    *[ROW_EVENTS] * 3,
    st.fixed_dictionaries({"op": st.just("batch"), "events": st.lists(ROW_EVENTS, max_size=4)}),
    st.fixed_dictionaries({"op": st.just("configure"), "settings": SETTINGS}),
    st.fixed_dictionaries({"op": st.sampled_from(["report", "report", "clear", "drop"])}),
)


@settings(max_examples=150)
@given(st.lists(EVENTS, min_size=20, max_size=60))
def test_no_log_raises_and_rejected_events_might_as_well_not_have_been_sent(events):
    messages = [(None, encode(event, "msgpack")) for event in events]
    updates, rejections = in_calls(Processor({"method": "entropy"}, Limits(classes=4)), messages, 100)
    rejected = {position for position, *_ in rejections}
    accepted = [message for position, message in enumerate(messages) if position not in rejected]
    again, none = in_calls(Processor({"method": "entropy"}, Limits(classes=4)), accepted, 1)
    assert ([update for _, update in again], none) == ([update for _, update in updates], [])


def test_resume_does_nothing_to_a_sound_dataset():
    processor, resume = Processor(DEFAULTS), b'{"op": "resume"}'
    outcome = processor.process([(b"a", REPORT), (b"a", resume), (b"b", resume), (b"a", REPORT)])
    assert [update.sequence for _, update in outcome.updates] == [1, 2]
    assert (list(processor.standings), outcome.rejections, outcome.withheld) == (["a"], [], [])


@pytest.mark.parametrize(
    "flaw", [{"name": "caf\udce9"}, {"version": "one"}], ids=["unwritable", "unreadable"]
)
def test_a_state_that_would_spoil_the_snapshot_is_left_out_of_it(monkeypatch, flaw):
    processor, file = Processor(DEFAULTS, Limits(datasets=2), isolates=True), io.BytesIO()
    processor.process([(b"a", REPORT), (b"b", REPORT)])
    state = replace(processor.datasets["a"].state(), **flaw)
    monkeypatch.setattr(processor.datasets["a"], "state", lambda: state)
    processor.write(file, {})
    assert [failure.dataset for failure in processor.failures] == ["a"]

    restored, _ = Processor.read(io.BytesIO(file.getvalue()))
    outcome = restored.process([(name, REPORT) for name in (b"a", b"b", b"c")])
    assert [entries[0][0] for entries in (outcome.withheld, outcome.updates, outcome.rejections)] == [0, 1, 2]
