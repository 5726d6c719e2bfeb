"""Turns what the processor made of a fetch into records to publish."""

from collections.abc import Sequence

from aiokafka import ConsumerRecord
from msgspec.structs import replace

from stream_fs.engine.processor import Outcome, Rejection
from stream_fs.kafka.dead_letters import dead_letter
from stream_fs.kafka.records import forwarding_headers
from stream_fs.kafka.topics import DEAD_LETTERS, EVENTS, REDUCTS, Topic, home_partition
from stream_fs.kafka.transactions import Output
from stream_fs.kafka.worker.journal import Checkpoint
from stream_fs.messages.codec import Encoding, encode
from stream_fs.messages.updates import Update

_TRIMMED = "ignored columns, stand-ins and the core are left out, to fit the topic's limit on size"


def outputs_of(
    outcome: Outcome,
    records: Sequence[ConsumerRecord],
    topics: dict[str, Topic],
    checkpoint: Checkpoint,
    encoding: Encoding,
) -> list[Output]:
    events, reducts = topics[EVENTS], topics[REDUCTS]
    outputs, rejections = [], list(outcome.rejections)

    for position, update in outcome.updates:
        key = update.dataset.encode()
        value = _fitted(update, encoding, reducts.room - len(key))
        if len(key) + len(value) <= reducts.room:
            outputs.append(Output(reducts.name, checkpoint.reducts_partition, key, value))
        else:
            cause = f"the event was applied, but update {update.version} is too large for {reducts.name}"
            rejections.append(Rejection(position, update.dataset, cause))

    for position, name in outcome.strays:
        record, home = records[position], home_partition(name, checkpoint.homes)
        headers = forwarding_headers(record)
        size = (
            len(record.key or b"") + len(record.value) + sum(len(key) + len(value) for key, value in headers)
        )
        # It may have fitted only because its producer compressed it.
        if size <= events.room:
            outputs.append(Output(events.name, home, record.key, record.value, headers))
        else:
            cause = f"the message is too large to forward; send it to partition {home}"
            rejections.append(Rejection(position, name, cause))

    rejections.sort(key=lambda rejection: rejection.position)
    letters = (dead_letter(topics[DEAD_LETTERS], records[at], name, cause) for at, name, cause in rejections)
    return [*outputs, *letters]


def _fitted(update: Update, encoding: Encoding, room: int) -> bytes:
    whole = encode(update, encoding)
    if len(whole) <= room:
        return whole
    return encode(replace(update, ignored={}, stand_ins={}, core=None, notes=(_TRIMMED,)), encoding)
