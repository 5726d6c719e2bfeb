"""Keeps what came through a pipe and is in no snapshot, since it cannot be read again."""

from collections.abc import Iterable
from typing import BinaryIO

from msgspec.structs import replace

from stream_fs.engine.processor import addressed
from stream_fs.files.script import Step, as_messages
from stream_fs.messages.codec import encode


def write_log(file: BinaryIO, steps: Iterable[Step], dataset: str) -> None:
    """An event log in msgpack, in which each event names its dataset."""
    for step in steps:
        for key, value in as_messages(step, dataset):
            name, event = addressed(key, value)
            file.write(encode(replace(event, dataset=name), "msgpack"))
        file.flush()
