"""Whatever befalls a cluster of three, subscribers see the updates of an uninterrupted run."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from threading import Event

import psutil
import pytest
from kafka import KafkaConsumer

from stream_fs import Client
from stream_fs.errors import BrokerError
from stream_fs.kafka import safety
from stream_fs.kafka.admin import patiently
from stream_fs.kafka.connection import Connection
from stream_fs.kafka.topics import (
    CHECKPOINTS,
    EVENTS,
    REDUCTS,
    SNAPSHOTS,
    WRITERS,
    describe_topic,
    ensure_topic,
)
from stream_fs.messages.codec import encode
from tests.kafka.brokers import running
from tests.kafka.cluster import Cluster
from tests.kafka.nodes import ThreeBrokers
from tests.kafka.processes import Bridge, run_command
from tests.kafka.streams import by_dataset, drifting_log, uninterrupted
from tests.kafka.waiting import wait_until

pytestmark = pytest.mark.slow

LOG = drifting_log(40_000)
INTERNAL = ["__consumer_offsets", "__transaction_state"]


@pytest.fixture(scope="module")
def broker(kafka_jars):
    with running(ThreeBrokers()) as nodes:
        yield nodes


@pytest.fixture
def cluster(cluster, broker):
    yield cluster
    for worker in cluster.workers:
        worker.kill()
    broker.heal()
    cluster.wait_until_in_sync()
    # Each partition prolongs a broker's start.
    admin = cluster.admin
    patiently(admin, lambda: admin.delete_topics([n for n in admin.list_topics() if n not in INTERNAL]))


def leaders(cluster, *names):
    return [partition["leader_id"] for partition in cluster.layout(*names).values()]


@contextmanager
def flowing(cluster):
    """Events keep coming, through `Client`, for as long as the block runs and a little longer."""
    is_over = Event()

    def send():
        with Client(cluster.connection) as client:
            for start in range(0, len(LOG), 100):
                is_last = is_over.wait(0.25)
                portion = LOG[start : start + (1_000 if is_last else 100)]
                for key, value in portion:
                    client.send(value, key.decode())
                cluster.sent += portion
                if is_last:
                    return
        raise AssertionError("the events ran out too soon")

    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(send)
        try:
            yield
        finally:
            is_over.set()
        sending.result()


def wait_for_progress(cluster):
    ends = cluster.ends(EVENTS)
    wait_until(lambda: all(cluster.committed().get(number, 0) > end for number, end in ends.items()))


def two_workers(cluster, *flags):
    workers = [cluster.worker(*flags) for _ in range(2)]
    return [worker.wait_until_serving(1) for worker in workers]


def test_killed_leader(cluster, broker):
    two_workers(cluster)
    with flowing(cluster):
        for kind in (CHECKPOINTS, EVENTS):
            wait_for_progress(cluster)
            victim = broker.brokers[leaders(cluster, cluster.connection.topic(kind))[0]].kill()
            wait_for_progress(cluster)
            victim.start()
            cluster.wait_until_in_sync()
    cluster.assert_same_as_run()


def test_killed_coordinators(cluster, broker):
    two_workers(cluster)

    def of_transactions(node):
        [listings] = cluster.admin.list_transactions(broker_ids=[node]).values()
        return [listing.transactional_id for listing in listings]

    def of_groups(node):
        return [group["group_id"] for group in cluster.admin.list_groups(broker_ids=[node])]

    def coordinator(charges):
        for node in range(3):
            names = patiently(cluster.admin, partial(charges, node))
            if any(name.startswith(cluster.connection.prefix) for name in names):
                return broker.brokers[node]

    with flowing(cluster):
        for charges in (of_transactions, of_groups):
            wait_for_progress(cluster)
            victim = coordinator(charges).kill()
            wait_for_progress(cluster)
            victim.start()
            cluster.wait_until_in_sync()
    cluster.assert_same_as_run()


def test_rolling_restart(cluster, broker):
    two_workers(cluster)
    with flowing(cluster):
        for node in broker.brokers:
            wait_for_progress(cluster)
            node.stop().start()
            cluster.wait_until_in_sync()
    cluster.assert_same_as_run()


def test_frozen_broker_holds_up_neither_a_restart_nor_a_command(cluster, broker):
    worker = cluster.worker().wait_until_serving()
    with flowing(cluster):
        wait_for_progress(cluster)
        broker.brokers[leaders(cluster, cluster.connection.topic(CHECKPOINTS))[0]].pause()
        wait_for_progress(cluster)
    for _ in range(3):
        # With this time-out, a client that asked the frozen broker would not be ready in time.
        worker.kill().start("--timeout", 600).wait_until_serving()
        assert run_command("watch", "--no-follow", connection=cluster.connection)
    cluster.assert_same_as_run()


def test_deposed_leader_that_still_answers(cluster, broker):
    """It led only the checkpoints, the updates and the bridge's state, and tells of their old ends."""
    connection, deposed, cluster.partitions = cluster.connection, broker.brokers[0], 1
    source = ensure_topic(cluster.admin, connection.topic("source"), 1, {}).name
    bridging = [source, "--dataset", "bridged", "--format", "rows", "--label", "y"]
    worker = cluster.worker("--timeout", 3).wait_until_serving()
    followed = cluster.follow()
    with closing(Bridge(connection, [*bridging, "--timeout", 3])) as bridge:
        state = wait_until(lambda: bridge.logged("bridging"))[0]["state"]
        cluster.lead(0, only=[connection.topic(CHECKPOINTS), connection.topic(REDUCTS), state])

        def send(number):
            cluster.send(LOG[number * 2_000 : (number + 1) * 2_000])
            cluster.write_to(source, [(b"%d" % number, b'{"y": 0}')])
            wait_until(lambda: worker.metric("rows").get("bridged") == number + 1)
            cluster.wait_until_processed()

        send(0)
        deposed.pause()
        wait_until(lambda: 0 not in leaders(cluster, connection.topic(CHECKPOINTS), state))
        send(1)
        wait_until(lambda: all(0 not in p["isr_nodes"] for p in cluster.layout().values()))
        broker.controller.pause()
        deposed.resume()
        # Whoever starts from it hears first that it leads.
        for _ in range(3):
            starts = len(bridge.logged("bridging"))
            worker.kill().start("--brokers", broker.addresses[0])
            bridge.kill().start("--brokers", broker.addresses[0])
            worker.wait_until_serving()
            wait_until(lambda starts=starts: len(bridge.logged("bridging")) > starts)
            time.sleep(1)
        broker.controller.resume()
        cluster.wait_until_in_sync()
        send(2)
    assert sum(record.key == b"bridged" for record in cluster.read(EVENTS)) == 3
    cluster.assert_same_as_run()
    assert followed() == cluster.updates()


def test_subscriber_does_not_go_back_to_a_deposed_leader(cluster, broker, monkeypatch):
    """Left to itself, a subscriber asks the deposed leader who leads only by chance."""
    cluster.partitions, consumers = 1, []
    name, updates = cluster.create_topics()[REDUCTS].name, uninterrupted(LOG[:400])[:9]
    cluster.lead(0, only=[name])

    def make_consumer(**options):
        consumers.append(KafkaConsumer(**options))
        return consumers[-1]

    def publish(portion):
        cluster.write(REDUCTS, [(update.dataset.encode(), encode(update)) for update in portion])

    monkeypatch.setattr("stream_fs.kafka.subscription.KafkaConsumer", make_consumer)
    with closing(Client(broker.addresses[0], prefix=cluster.connection.prefix).updates()) as following:
        publish(updates[:3])
        assert list(islice(following, 3)) == updates[:3]
        broker.brokers[0].pause()
        wait_until(lambda: all(0 not in p["isr_nodes"] for p in cluster.layout().values()))
        publish(updates[3:6])
        assert list(islice(following, 3)) == updates[3:6]
        broker.controller.pause()
        broker.brokers[0].resume()
        [consumer] = consumers
        for _ in range(10):
            consumer._manager.bootstrap()  # Asks the one broker that it was given.
            assert not consumer.poll(timeout_ms=200)
        broker.controller.resume()
        cluster.wait_until_in_sync()
        publish(updates[6:])
        assert list(islice(following, 3)) == updates[6:]


def test_sessions_time_out_for_a_dead_worker_and_for_a_zombie(cluster):
    dead, survivor = two_workers(cluster)
    with flowing(cluster):
        dead.kill()
        survivor.wait_until_serving(2)
        zombie = cluster.worker(fault="freeze_before_publishing")
        wait_until(lambda: psutil.Process(zombie.process.pid).status() == psutil.STATUS_STOPPED)
        wait_for_progress(cluster)
        zombie.resume()
        zombie.wait_until_serving(1)
        wait_for_progress(cluster)
    cluster.assert_same_as_run()
    assert len(cluster.read(REDUCTS, "read_uncommitted")) > len(cluster.updates())


def test_compaction_and_retention(cluster):
    quick = {"segment.ms": 500, "delete.retention.ms": 500}
    for kind in (REDUCTS, SNAPSHOTS, CHECKPOINTS, WRITERS):
        cluster.create_topic(kind, {"cleanup.policy": "compact", "min.compaction.lag.ms": 5_000, **quick})
    cluster.create_topic(EVENTS, {"retention.ms": 20_000, **quick})
    worker = cluster.worker().wait_until_serving()
    # Compaction leaves only the newest updates, so the subscriber reads as they come.
    followed, expected = cluster.follow(), uninterrupted(LOG[:15_000])
    for start in range(0, 15_000, 500):
        cluster.send(LOG[start : start + 500])
        time.sleep(0.5)
        if start % 2_500 == 0:
            worker.kill().start().wait_until_serving()
    cluster.wait_until_processed()
    assert by_dataset(followed()) == by_dataset(expected)
    wait_until(lambda: all(cluster.starts(EVENTS).values()), what="retention")
    assert len(cluster.updates()) < len(expected)
    assert min(record.offset for record in cluster.read(CHECKPOINTS)) > 0
    worker.kill().start().wait_until_serving()
    assert not worker.logged("last published")


def test_unsafe_default_is_mended_and_an_administrators_choice_is_named(cluster, monkeypatch):
    def create(kind, config):
        topic = {"num_partitions": 2, "replication_factor": 3, "configs": config}
        cluster.admin.create_topics({cluster.connection.topic(kind): topic}, wait_for_metadata=True)
        return describe_topic(cluster.admin, cluster.connection.topic(kind))

    events, checkpoints = (
        create(EVENTS, {}),
        create(CHECKPOINTS, {"cleanup.policy": "compact", "min.insync.replicas": "1"}),
    )
    with monkeypatch.context() as patch, pytest.raises(BrokerError, match=r"has min\.insync\.replicas=1"):
        patch.setattr(cluster.admin, "alter_configs", lambda *_, **__: {"topic": {events.name: "refused"}})
        safety.make_safe(cluster.admin, events)

    worker = cluster.worker().wait_until_serving()
    minimums = {kind: topic.config["min.insync.replicas"] for kind, topic in cluster.create_topics().items()}
    assert minimums == dict.fromkeys(minimums, "2") | {CHECKPOINTS: "1"}
    assert [entry["topic"] for entry in worker.logged("set to lose records")] == [checkpoints.name]


def test_new_cluster_is_waited_for(kafka_jars, kernels):
    nodes = ThreeBrokers()
    with running(nodes, brokers=1), closing(Cluster(Connection(nodes.address))) as cluster:
        worker = cluster.worker("--timeout", 1)
        assert "fewer brokers" in wait_until(lambda: worker.logged("trying again"))[0]["cause"]
        nodes.heal()
        worker.wait_until_serving()
        assert {topic.replicas for topic in cluster.create_topics().values()} == {3}
