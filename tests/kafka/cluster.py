"""Workers on one prefix, and what a test does to them and their topics."""

import json
from contextlib import closing
from functools import partial

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.admin import MemberToRemove, OffsetSpec
from kafka.errors import KafkaError

from stream_fs import Client
from stream_fs.kafka.admin import patiently
from stream_fs.kafka.standings import STANDINGS, standing_in
from stream_fs.kafka.topics import CHECKPOINTS, EVENTS, count_partitions, ensure_topic, ensure_topics, layouts
from stream_fs.messages.codec import decode_update
from tests.kafka.processes import Watch, Worker
from tests.kafka.streams import by_dataset, uninterrupted
from tests.kafka.waiting import wait_until

PREFERRED_ELECTION = 0


class Cluster:
    def __init__(self, connection, partitions=2):
        self.connection, self.partitions = connection, partitions
        self.workers, self.sent, self._watches = [], [], []
        self.admin = self._connect()

    def worker(self, *flags, **details):
        # A kernel that compiles counts as work, and would bring on a snapshot that the test did not ask for.
        flags = ["--partitions", self.partitions, "--session-timeout", 6, "--snapshot-work", 600, *flags]
        self.workers.append(Worker(self.connection, flags, **details))
        return self.workers[-1]

    def close(self):
        for command in self.workers + self._watches:
            command.kill()
        self.admin.close()

    def create_topics(self):
        return ensure_topics(self.connection, partitions=self.partitions)

    def create_topic(self, kind, config):
        """As an administrator might have, with settings of their own."""
        ensure_topic(self.admin, self.connection.topic(kind), self.partitions, config)

    def send(self, log, partition=None):
        """With `partition`, as a producer with another partitioner would."""
        self.create_topics()
        self.sent += log
        self.write(EVENTS, log, partition)

    def write(self, kind, records, partition=None, **options):
        self.write_to(self.connection.topic(kind), records, partition, **options)

    def write_to(self, topic, records, partition=None, **options):
        options = self._options(max_request_size=2**27, linger_ms=5, batch_size=2**17, **options)
        with closing(KafkaProducer(**options)) as producer:
            for receipt in [producer.send(topic, value, key, partition=partition) for key, value in records]:
                receipt.get()

    def read(self, kind, isolation="read_committed"):
        with closing(self._consumer(isolation)) as consumer:
            consumer.assign(partitions := self._partitions(kind))
            ends, records = consumer.end_offsets(partitions), []
            while any(consumer.position(partition) < ends[partition] for partition in partitions):
                records += [record for fetch in consumer.poll(100).values() for record in fetch]
            return records

    def starts(self, kind):
        return self._offsets(kind, OffsetSpec.EARLIEST)

    def ends(self, kind):
        return self._offsets(kind, OffsetSpec.LATEST)

    def _offsets(self, kind, which):
        ask = partial(self.admin.list_partition_offsets, dict.fromkeys(self._partitions(kind), which))
        return {place.partition: found.offset for place, found in patiently(self.admin, ask).items()}

    def committed(self):
        try:
            [offsets] = self.admin.list_group_offsets(self.group).values()
        except KafkaError as error:
            if not error.retriable:
                raise
            # The group has no coordinator just now, and this client would go on asking the last one.
            self.admin.close()
            self.admin = self._connect()
            return {}
        return {place.partition: committed.offset for place, committed in offsets.items()}

    def checkpoint(self, partition=0):
        records = [record for record in self.read(CHECKPOINTS) if record.key == str(partition).encode()]
        return json.loads(records[-1].value)

    def standings(self):
        newest = dict(filter(None, map(standing_in, self.read(STANDINGS))))
        return {name: standing for name, standing in newest.items() if standing}

    def expire(self, partition, before):
        self.admin.delete_records({TopicPartition(self.connection.topic(EVENTS), partition): before})

    def evict(self, worker):
        """Spares the wait for its session to time out, which in noida-db it never does."""
        self.admin.remove_group_members(self.group, [MemberToRemove(group_instance_id=worker.name)])

    @property
    def group(self):
        return f"{self.connection.prefix}.workers"

    def layout(self, *names):
        """Each partition of these topics, or of all."""
        described = layouts(self.admin, names or patiently(self.admin, self.admin.list_topics))
        return {
            TopicPartition(name, partition["partition_index"]): partition
            for name, layout in described.items()
            for partition in layout["partitions"]
        }

    def wait_until_in_sync(self):
        wait_until(lambda: all(len(p["isr_nodes"]) == 3 for p in self.layout().values()), what="the replicas")

    def lead(self, node, only):
        """Has that one of three brokers lead these topics, and no others."""
        others = [other for other in range(3) if other != node]
        orders = {
            place: [node, *others] if place.topic in only else [*others, node] for place in self.layout()
        }
        self.admin.alter_partition_reassignments(orders)

        def is_done():
            self.admin.elect_leaders(PREFERRED_ELECTION, raise_errors=False)
            return all(now["leader_id"] == orders[place][0] for place, now in self.layout().items())

        wait_until(is_done, what="the leaders")

    def wait_until_processed(self, seconds=120):
        def is_processed():
            assert any(worker.process.poll() is None for worker in self.workers), self.workers[-1].log
            committed = self.committed()
            return all(committed.get(partition, 0) >= end for partition, end in self.ends(EVENTS).items())

        wait_until(is_processed, seconds, what="all events to be processed")

    def updates(self):
        return list(Client(self.connection).updates(follow=False))

    def alerts(self):
        return list(Client(self.connection).alerts(follow=False))

    def follow(self):
        """Subscribes now. Returns a function that waits for the newest updates, and gives all that came."""
        self._watches.append(watch := Watch(self.connection))

        def followed():
            return [decode_update(line.encode()) for line in watch.log.split("\n")[:-1]]

        def caught_up():
            newest = [history[-1] for history in by_dataset(self.updates()).values()]
            wait_until(lambda: watch.assert_running() and all(map(followed().__contains__, newest)))
            return followed()

        return caught_up

    def assert_same_as_run(self, expected=None):
        expected = expected or uninterrupted(self.sent)
        self.wait_until_processed()
        assert by_dataset(self.updates()) == by_dataset(expected)

    def _options(self, **options):
        return self.connection.client_options() | {"reconnect_backoff_max_ms": 200} | options

    def _connect(self):
        return KafkaAdminClient(**self._options(request_timeout_ms=10_000))

    def _consumer(self, isolation):
        options = {"auto_offset_reset": "earliest", "fetch_max_wait_ms": 50, "isolation_level": isolation}
        return KafkaConsumer(**self._options(enable_auto_commit=False, **options))

    def _partitions(self, kind):
        topic = self.connection.topic(kind)
        return [TopicPartition(topic, number) for number in range(count_partitions(self.admin, topic) or 0)]
