from itertools import islice

import pytest

from stream_fs import Client, EventError
from stream_fs.errors import BrokerError
from stream_fs.kafka.client import DeliveryError
from stream_fs.kafka.connection import Connection
from stream_fs.kafka.topics import EVENTS, REDUCTS, ensure_topic, home_partition
from stream_fs.messages.codec import encode
from tests.kafka.brokers import running_broker
from tests.kafka.streams import drifting_log, uninterrupted
from tests.kafka.waiting import free_port

REPORT = {"op": "report"}


def test_events_are_keyed_by_their_own_dataset_and_go_home_after_the_topic_grows(cluster):
    cluster.create_topics()
    cluster.admin.create_partitions({cluster.connection.topic(EVENTS): 7})
    with Client(cluster.connection) as client:
        client.send(REPORT)
        client.send([REPORT | {"dataset": "a"}, encode(REPORT | {"dataset": "b"}), b"junk"], dataset="c")
    stored = {record.key.decode(): record.partition for record in cluster.read(EVENTS)}
    assert stored == {name: home_partition(name, 2) for name in ["default", "a", "b", "c"]}


def test_every_refused_message_is_reported_and_the_rest_are_stored(cluster):
    cluster.create_topic(EVENTS, {"max.message.bytes": 10_000})
    large = {"op": "add", "id": 1, "values": {"note": "x" * 10_000}}
    with (
        pytest.raises(DeliveryError, match="2 of the messages") as refusal,
        Client(cluster.connection) as client,
    ):
        client.send([REPORT, large, REPORT, large, *[REPORT] * 2_000])
    assert [failure.position for failure in refusal.value.failures] == [1, 3]
    assert len(cluster.read(EVENTS)) == 2_002


def test_messages_are_reported_when_the_broker_goes():
    with running_broker() as broker:
        client = Client(broker.address, timeout=1)
        client.send(REPORT)
        client.flush()
        broker.stop()
        client.send([REPORT, REPORT])
        with pytest.raises(DeliveryError) as refusal:
            client.close()
    assert [failure.position for failure in refusal.value.failures] == [1, 2]


def test_errors_name_their_cause(connection):
    with pytest.raises(BrokerError, match=r"cannot connect to Kafka at 127.0.0.1.*ECONNREFUSED"):
        Client(Connection(f"127.0.0.1:{free_port()}", timeout=1)).send(REPORT)
    with pytest.raises(EventError, match="event 1 cannot be encoded"):
        Client(connection).send({"op": "add", "id": 1, "values": {"a": object()}})


def test_updates_are_followed_and_filtered(cluster):
    updates = uninterrupted(drifting_log(400, methods=["granularity"]))
    wanted = [update for update in updates if update.dataset == "set-1"]
    records = [(update.dataset.encode(), encode(update)) for update in updates]
    cluster.create_topics()
    cluster.write(REDUCTS, records)
    following = Client(cluster.connection).updates("set-1")
    assert list(islice(following, len(wanted))) == wanted
    cluster.write(REDUCTS, [(b"set-1", None), (b"set-1", encode(wanted[0], "msgpack"))])
    assert next(following) == wanted[0]
    following.close()


def test_new_topic_is_described_only_once_the_broker_knows_all_of_it(cluster, monkeypatch):
    name, admin = cluster.create_topics()[REDUCTS].name, cluster.admin
    unknown = [[{"name": name, "error_code": 3, "partitions": []}]] * 3
    describe = admin.describe_topics
    monkeypatch.setattr(admin, "describe_topics", lambda names: unknown.pop() if unknown else describe(names))
    assert ensure_topic(admin, name, 2, {}).partitions == 2
    assert not unknown
