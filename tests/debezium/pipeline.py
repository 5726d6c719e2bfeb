"""A table, its connector, a bridge as a process, and the engine that applies what the bridge commits."""

import json
import sys
from contextlib import suppress

import msgspec
from kafka import KafkaConsumer, TopicPartition

from stream_fs import Dataset
from stream_fs.kafka.dead_letters import explain
from stream_fs.kafka.topics import DEAD_LETTERS, EVENTS, ensure_topics
from tests.bridge.engine import cells_of
from tests.debezium.connect import JSON_CONVERTER
from tests.kafka import java
from tests.kafka.waiting import wait_until


def stream_fs(connection, log_path, ready, *words):
    where = ["--brokers", connection.brokers, "--prefix", connection.prefix]
    return java.Server([sys.executable, "-m", "stream_fs", *words, *where], log_path, ready)


def consumer(connection):
    options = {"isolation_level": "read_committed", "auto_offset_reset": "earliest", "fetch_max_wait_ms": 50}
    return KafkaConsumer(
        bootstrap_servers=connection.servers,
        allow_auto_create_topics=False,
        enable_auto_commit=False,
        **options,
    )


def wait_for_topic(connection, topic):
    with consumer(connection) as reader:
        wait_until(lambda: topic in reader.topics(), what=f"Connect to make {topic}")


class Pipeline:
    """The table is `t`, and its label is `y` unless `flags` name another."""

    def __init__(
        self, database, connect, connection, folder, schemas=True, partitions=3, config=None, flags=()
    ):
        self.database, self.connect, self._connection, self._folder = database, connect, connection, folder
        self.name = connection.prefix.replace("-", "_")
        self.topic = f"{self.name}.{database.schema}.t"
        self._config = {
            "topic.prefix": self.name,
            "table.include.list": f"{database.schema}.t",
            "signal.data.collection": f"{database.schema}.signals",
            "incremental.snapshot.chunk.size": 16,
            "poll.interval.ms": 50,
            "skipped.operations": "none",
            "topic.creation.default.partitions": partitions,
            "topic.creation.default.replication.factor": 1,
            "value.converter.replace.null.with.default": "false",
        }
        for part in ("key", "value"):
            self._config |= {f"{part}.converter": JSON_CONVERTER, f"{part}.converter.schemas.enable": schemas}
        self._config |= database.connector(self.name, connection.brokers) | (config or {})
        self._flags, self.bridge, self._consumer = flags, None, consumer(connection)
        self.dataset, self.causes = Dataset(), []

    def start(self):
        self.database.run("DROP TABLE IF EXISTS t, signals")
        self.database.run(
            "CREATE TABLE signals (id varchar(42) PRIMARY KEY, type varchar(32), data varchar(2048))"
        )
        outputs = ensure_topics(self._connection, [EVENTS, DEAD_LETTERS], partitions=1).values()
        self._consumer.assign([TopicPartition(topic.name, 0) for topic in outputs])

    def follow(self):
        """Starts the connector and the bridge, once the table has a row."""
        self.connect.put(self.name, self._config)
        wait_for_topic(self._connection, self.topic)
        self.start_bridge()

    def start_bridge(self, *flags):
        words = ["bridge", self.topic, "--dataset", "loans", "--label", "y", *self._flags, *flags]
        self.bridge = stream_fs(self._connection, self._folder / "bridge.log", "bridging", *words).launch()

    def wait_for_refusal(self):
        assert self.bridge.process.wait(120) == 1, self.bridge.log
        return self.bridge.log.splitlines()[-1]

    def snapshot(self, kind="incremental", **more):
        data = json.dumps({"type": kind, "data-collections": [f"{self.database.schema}.t"]} | more)
        [last] = self.database.run("SELECT count(*) AS number FROM signals")
        self.database.run(
            "INSERT INTO signals VALUES (%s, 'execute-snapshot', %s)", str(last["number"]), data
        )

    def changes(self):
        """What Connect has sent so far, but for tombstones."""
        with consumer(self._connection) as reader:
            partitions = [TopicPartition(self.topic, n) for n in reader.partitions_for_topic(self.topic)]
            reader.assign(partitions)
            ends, values = reader.end_offsets(partitions), []
            while any(reader.position(partition) < ends[partition] for partition in partitions):
                values += [record.value for records in reader.poll(50).values() for record in records]
        return [change.get("payload", change) for change in map(json.loads, filter(None, values))]

    def assert_holds(self, select="SELECT * FROM t", causes=0):
        """The query gives each row's label `y`, its cells, and its `id` if that is to be compared."""
        rows, table = self.database.run(select), Dataset()
        has_ids = all("id" in row for row in rows)
        table.apply(
            {"op": "add", "id": row.pop("id", number), "label": row.pop("y"), "values": row}
            for number, row in enumerate(rows)
        )

        def contents(dataset):
            cells = cells_of(dataset)
            return cells if has_ids else sorted(sorted(row.items()) for row in cells.values())

        def has_caught_up():
            assert self.bridge.is_running, self.bridge.log
            return not self._apply() and len(self.causes) >= causes and contents(self.dataset) == expected

        expected = contents(table)
        with suppress(TimeoutError):
            wait_until(has_caught_up, 90)
        assert contents(self.dataset) == expected, (self.causes, self.connect.log[-3_000:])
        assert len(self.causes) == causes, self.causes

    def _apply(self):
        """Whether there was anything. The engine raises at an event that it rejects."""
        fetched = self._consumer.poll(100, max_records=10_000)
        for partition, records in fetched.items():
            if partition.topic.endswith(EVENTS):
                self.dataset.apply(msgspec.msgpack.decode(record.value) for record in records)
            else:
                self.causes += [explain(record)["cause"] for record in records]
        return bool(fetched)

    def remove(self):
        if self.bridge:
            self.bridge.kill()
        self._consumer.close()
