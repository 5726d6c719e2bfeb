"""`run` after an unforeseen error, and how it shows alerts."""

import os
import sys
from contextlib import contextmanager
from threading import Event, Thread

import click
import pytest

from stream_fs import Dataset
from stream_fs.cli.main import main
from stream_fs.engine.processor import Processor
from tests.cli.commands import ENTROPY, adds, as_lines, call, loans, updates
from tests.kafka.streams import outage_events

EVENTS = adds(loans(300))


@contextmanager
def failing(step, on_failure=lambda: None):
    def fail(*_, **__):
        on_failure()
        raise MemoryError

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Dataset, step, fail)
        yield


@pytest.mark.parametrize("step", ["take", "state"])
def test_a_file_is_taken_up_again(folder, step):
    (folder / "log.jsonl").write_bytes(as_lines(EVENTS))
    command = "run", "log.jsonl", *ENTROPY
    with failing(step):
        result = call(*command, "--state", "state", status=1)
    assert "dataset 'default' failed with MemoryError at engine/processor.py" in result.stderr
    assert updates(*command, "--state", "state")[-1] == updates(*command)[-1]


@pytest.mark.parametrize("step", ["take", "state"])
def test_what_came_through_a_pipe_is_kept(folder, monkeypatch, step):
    reading, writing = os.pipe()
    has_failed = Event()

    def send():
        with open(writing, "wb", buffering=0) as pipe:
            pipe.write(as_lines(EVENTS[:200]))
            has_failed.wait(60)
            pipe.write(as_lines(EVENTS[200:]))

    Thread(target=send, daemon=True).start()
    with open(reading) as pipe, failing(step, has_failed.set), pytest.raises(click.ClickException) as error:
        monkeypatch.setattr(sys, "stdin", pipe)
        main(["run", "-", "--state", "state", "--dataset", "loans", *ENTROPY], standalone_mode=False)
    assert "unapplied-1.msgpack" in error.value.message

    call("run", "state/unapplied-1.msgpack", "--state", "state")
    dataset = Processor.load(folder / "state/snapshot")[0].datasets["loans"]
    assert (dataset.rows, dataset.settings.method) == (300, "entropy")


def test_alerts_are_shown_but_join_json_only_when_asked(folder):
    (folder / "log.jsonl").write_bytes(as_lines(outage_events()))
    assert "ALERT column-missing: 'income' is missing" in call("run", "log.jsonl").stdout
    plain, both = updates("run", "log.jsonl"), updates("run", "log.jsonl", "--alerts")
    assert [line for line in both if "kind" not in line] == plain != both
    sequences = [line["sequence"] for line in both]
    assert sequences == sorted(sequences)
