"""`stream-fs bridge` as a process, against a broker."""

import json
import random
import subprocess
import sys
import time
from contextlib import ExitStack

import msgspec
import pytest
from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from stream_fs.kafka.dead_letters import explain
from stream_fs.kafka.topics import DEAD_LETTERS, EVENTS, administer, ensure_topic, ensure_topics
from tests.bridge.driver import as_bytes, change, table_after
from tests.bridge.registry import CELLS, LOAN_KEY, loan_change
from tests.kafka.waiting import wait_until


class Rig:
    """Source topics to write, bridges to start, and all that they have committed."""

    def __init__(self, connection, folder, stack):
        self.connection, self._folder, self._stack = connection, folder, stack
        self._producer = KafkaProducer(**connection.client_options())
        stack.callback(self._producer.close)
        self._consumer = KafkaConsumer(
            **connection.client_options(),
            isolation_level="read_committed",
            auto_offset_reset="earliest",
            fetch_max_wait_ms=50,
        )
        stack.callback(self._consumer.close)
        outputs = ensure_topics(connection, [EVENTS, DEAD_LETTERS], partitions=1).values()
        self._consumer.assign([TopicPartition(topic.name, 0) for topic in outputs])
        self.events, self.letters, self._started = [], [], 0

    def topic(self, name, partitions=1):
        with administer(self.connection) as admin:
            return ensure_topic(admin, self.connection.topic(name), partitions, {}).name

    def send(self, topic, messages, **options):
        for key, value in messages:
            self._producer.send(topic, as_bytes(value), as_bytes(key), **options)
        self._producer.flush()

    def start(self, *arguments):
        self._started += 1
        log = self._folder / f"{self._started}.log"
        where = ["--brokers", self.connection.brokers, "--prefix", self.connection.prefix]
        with log.open("w") as stderr:
            command = [sys.executable, "-m", "stream_fs", "bridge", "--dataset", "loans", *where, *arguments]
            process = subprocess.Popen(command, stderr=stderr)
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)
        process.log = log.read_text
        wait_until(lambda: "bridging" in process.log() or process.poll() is not None, what="the bridge")
        return process

    def wait_for(self, condition):
        def read():
            for partition, records in self._consumer.poll(50, max_records=10_000).items():
                if partition.topic.endswith(EVENTS):
                    self.events += [msgspec.msgpack.decode(record.value) for record in records]
                else:
                    self.letters += records
            return condition()

        wait_until(read, what="the bridge's output")

    def wait_for_row(self, row):
        self.wait_for(lambda: any(event.get("id") == row for event in self.events))


@pytest.fixture
def rig(connection, tmp_path):
    with ExitStack() as stack:
        yield Rig(connection, tmp_path, stack)


def test_kills_lose_and_repeat_nothing(rig):
    """Every label and delete is sent a round before its row, so each kill finds the buffer full."""
    rows, labels, gone = rig.topic("rows", 3), rig.topic("labels", 2), rig.topic("gone")
    arguments = [rows, "--modifications", labels, "--deletions", gone, "--format", "rows", "--label", "y"]
    rounds, chance = [range(start, start + 1_500) for start in range(0, 7_500, 1_500)], random.Random(0)
    for number, (arriving, early) in enumerate(zip([[], *rounds[:-1]], rounds, strict=True)):
        rig.send(labels, [(row, {"y": row % 2}) for row in early if row % 3] + [(0, b"garbage")])
        rig.send(gone, [(row, None) for row in early if row % 3 == 0])
        rig.send(rows, [(row, {"x": row}) for row in arriving])
        bridge = rig.start(*arguments, "--window", "9")
        if number % 2 == 0:
            rig.wait_for(lambda number=number: len(rig.letters) > number)
        time.sleep(chance.uniform(0, 0.2))
        assert bridge.poll() is None, bridge.log()
        bridge.kill()
        bridge.wait()
    bridge = rig.start(*arguments, "--window", "9")
    assert json.loads(bridge.log().splitlines()[0])["held"] > 0
    rig.send(rows, [(row, {"x": row}) for row in rounds[-1]])
    rig.wait_for(lambda: len(rig.events) >= 15_001 and len(rig.letters) >= 5)
    rig.send(rows, [(b"end", {})])
    rig.wait_for_row("end")

    expected = {str(row): {"x": row, "label": row % 2} for row in range(7_500) if row % 3}
    assert table_after(rig.events) == expected | {"end": {}}
    assert (len(rig.events), len(rig.letters)) == (15_002, 5)
    bridge.terminate()
    assert bridge.wait(30) == 0


def test_a_backlog_is_read_in_time_order_and_real_overflow_is_dead_lettered(rig):
    rows, labels = rig.topic("rows"), rig.topic("labels")
    now = int(time.time() * 1000) - 60_000
    for block in range(30):
        ids = range(block * 100, block * 100 + 100)
        wide = [(None, {"op": "add", "id": row, "values": {"x": "x" * 1_000}}) for row in ids]
        rig.send(rows, wide, timestamp_ms=now + 2 * block)
        late = [(None, {"op": "modify", "id": row, "label": 1}) for row in ids]
        rig.send(labels, late, timestamp_ms=now + 2 * block + 1)
    orphans = [(b"key", {"op": "delete", "id": f"orphan {number}"}) for number in range(3)]
    rig.send(labels, orphans)
    rig.start(labels, rows, "--format", "events", "--hold", "2")
    rig.wait_for(lambda: rig.letters and len(rig.events) + len(rig.letters) >= 6_001)

    [letter] = rig.letters
    assert (letter.key, letter.value) == (b"key", as_bytes(orphans[0][1]))
    assert (explain(letter)["topic"], explain(letter)["offset"]) == (labels, "3000")
    assert all(row["label"] == 1 for row in table_after(rig.events).values())


def test_an_id_that_is_used_again_keeps_its_newest_row(rig):
    rows, gone = rig.topic("rows"), rig.topic("gone")
    rig.start(rows, "--deletions", gone, "--format", "rows", "--label", "y")
    for label in range(100):
        rig.send(gone, [(b"a", None)] if label else [])
        time.sleep(0.002)
        rig.send(rows, [(b"a", {"y": label})])
        time.sleep(0.002)
    rig.wait_for(lambda: len(rig.events) >= 199)
    assert [event["op"] for event in rig.events] == ["add", "delete"] * 99 + ["add"]


def test_a_late_truncate_spares_newer_rows_and_a_second_bridge_takes_over(rig):
    table = rig.topic("bank.loans", 2)

    def insert(row, lsn):
        rig.send(table, [({"id": row}, change("c", {"id": row, "y": 0}, lsn=lsn))], partition=1)

    insert(1, lsn=10)
    insert(2, lsn=30)
    first = rig.start(table, "--label", "y")
    rig.wait_for_row("2")
    rig.start(table, "--label", "y")
    rig.send(table, [(None, change("t", lsn=20))], partition=0)
    rig.wait_for(lambda: len(rig.events) >= 4)
    assert first.wait(60) == 1
    assert "has taken over" in first.log()
    insert(3, lsn=40)
    rig.wait_for_row("3")
    assert [event.get("id", event["op"]) for event in rig.events] == ["1", "2", "clear", "2", "3"]


def test_avro_outlasts_a_registry_outage(rig, registry):
    table, registry.outages = rig.topic("bank.loans"), 1
    rig.send(table, [(LOAN_KEY, loan_change("c"))])
    bridge = rig.start(table, "--label", "y", "--schema-registry", registry.url)
    rig.wait_for_row("1")
    assert table_after(rig.events) == {"1": CELLS | {"label": "paid"}}
    assert "503" in bridge.log()
    assert "s3cret" not in bridge.log()


def test_messages_that_expired_unread_stop_the_bridge_until_it_starts_over(rig):
    rows = rig.topic("rows")
    arguments = [rows, "--format", "rows", "--label", "y"]
    rig.send(rows, [(b"a", {"y": 0})])
    bridge = rig.start(*arguments)
    rig.wait_for_row("a")
    bridge.kill()
    bridge.wait()
    rig.send(rows, [(b"lost", {"y": 0}), (b"c", {"y": 1})])
    with administer(rig.connection) as admin:
        admin.delete_records({TopicPartition(rows, 0): 2})
    bridge = rig.start(*arguments)
    assert bridge.wait(60) == 1
    assert "expired" in bridge.log()
    rig.start(*arguments, "--start-over")
    rig.wait_for_row("c")
    assert list(table_after(rig.events)) == ["c"]


def test_a_mistyped_topic_gets_the_nearest_name(rig):
    table = rig.topic("bank.loans")
    bridge = rig.start(table[:-1], "--label", "y")
    assert bridge.wait(60) == 1
    assert bridge.log() == f"Error: there is no topic {table[:-1]}; try {table}\n"
