"""A reader of updates skips what has expired, and does not go back for a deposed leader."""

import asyncio
import time
from contextlib import closing, suppress
from copy import deepcopy
from itertools import islice
from uuid import uuid4

import pytest
from aiokafka import AIOKafkaClient
from aiokafka.protocol.fetch import FetchRequest
from kafka import TopicPartition
from kafka.cluster import ClusterMetadata
from kafka.protocol.metadata import MetadataResponse

from stream_fs import Client
from stream_fs.errors import UnreachableError
from stream_fs.kafka.leaders import ignore_deposed_leaders
from stream_fs.kafka.topics import REDUCTS
from stream_fs.kafka.worker.tail import Tails
from stream_fs.messages.codec import encode
from tests.kafka.streams import drifting_log, uninterrupted
from tests.kafka.waiting import wait_until

TOPIC_ID = uuid4()
PLACE = TopicPartition("reducts", 0)


def metadata(leader, epoch, topic_id=TOPIC_ID):
    """As a broker sends it. With no leader, it has not heard of the topic."""
    topic = MetadataResponse.MetadataResponseTopic
    partition = topic.MetadataResponsePartition(partition_index=0, leader_id=leader, leader_epoch=epoch)
    known = {"error_code": 3} if leader is None else {"topic_id": topic_id, "partitions": [partition]}
    response = MetadataResponse(
        version=12,
        brokers=[MetadataResponse.MetadataResponseBroker(n, "127.0.0.1", n, None) for n in range(3)],
        topics=[topic(name=PLACE.topic, **known)],
    )
    return MetadataResponse.decode(response.encode(), version=12)


@pytest.fixture
def view():
    """What a subscriber knows of the cluster."""
    ignore_deposed_leaders(cluster := ClusterMetadata())
    return cluster


@pytest.mark.parametrize(
    ("answers", "leader"),
    [
        pytest.param([(0, 1), (1, 2)], 1, id="elected"),
        pytest.param([(1, 2), (0, 1), (0, 1)], 1, id="deposed"),
        pytest.param([(1, 2), (0, 1), (0, 3)], 0, id="elected again"),
        pytest.param([(1, 2), (None, 0), (0, 1)], 1, id="deposed, after a broker that knows nothing"),
        pytest.param([(1, 2), (0, 0, uuid4())], 0, id="topic made again"),
        pytest.param([(1, 2, None), (0, 0, None)], 0, id="no topic ids"),
    ],
)
def test_subscriber_keeps_to_the_newest_leader(view, answers, leader):
    for answer in answers:
        refreshed = view.request_update()
        view.update_metadata(metadata(*answer))
        assert refreshed.is_done
    assert view.leader_for_partition(PLACE) == leader


def test_subscriber_keeps_to_a_leader_that_a_fetch_told_of(view):
    view.update_metadata(metadata(0, 1))
    view.update_partition_leader(PLACE, 1, 2)
    view.update_metadata(metadata(0, 1))
    assert view.leader_for_partition(PLACE) == 1


class Reducts:
    """A topic of one partition, whose records can expire."""

    def __init__(self, cluster):
        self._cluster, self.name = cluster, cluster.connection.topic(REDUCTS)
        self._updates = iter(uninterrupted(drifting_log(400, methods=["granularity"])))
        cluster.partitions = 1
        cluster.create_topic(REDUCTS, {})

    def publish(self, count):
        updates = list(islice(self._updates, count))
        assert len(updates) == count
        self._cluster.write(REDUCTS, [(update.dataset.encode(), encode(update)) for update in updates])
        return updates

    def expire(self, before):
        self._cluster.admin.delete_records({TopicPartition(self.name, 0): before})

    def make_again(self):
        self._cluster.admin.delete_topics([self.name])
        wait_until(lambda: self.name not in self._cluster.admin.list_topics())
        self._cluster.create_topic(REDUCTS, {})


@pytest.fixture
def reducts(cluster, apache_kafka):
    return Reducts(cluster)


def test_subscriber_goes_on_after_what_has_expired(reducts, connection):
    with closing(Client(connection).updates()) as following:
        assert reducts.publish(3) == list(islice(following, 3))
        time.sleep(1)  # The fetch that is under way comes back empty.
        kept = reducts.publish(5)[3:]
        reducts.expire(before=6)
        assert list(islice(following, 2)) == kept


def test_subscriber_never_asks_the_broker_to_create_its_topic(reducts, connection, monkeypatch):
    asked, request = [], ClusterMetadata.metadata_request

    def noted(view):
        asked.append(request(view))
        return asked[-1]

    monkeypatch.setattr(ClusterMetadata, "metadata_request", noted)
    published = reducts.publish(1)
    asked.clear()
    assert list(Client(connection).updates(follow=False)) == published
    naming = [one for one in asked if reducts.name in [topic.name for topic in one.topics or ()]]
    assert naming and not any(one.allow_auto_topic_creation for one in naming)


class Page:
    """Notes each update that it is given."""

    def __init__(self, connection):
        self._tail, self.shown = Tails(connection), []
        self._tail.history.record = lambda update, _: self.shown.append(update)

    async def view_until(self, condition):
        async with asyncio.timeout(60):
            while not condition():
                with suppress(UnreachableError):
                    await self._tail.catch_up("updates")
                await asyncio.sleep(0.05)

    async def shows(self, updates):
        """These, and nothing else, since it was last asked. No fetch runs while the test itself does."""
        await self.view_until(lambda: updates[-1] in self.shown)
        assert self.shown == updates
        self.shown.clear()


def test_page_waits_out_a_leader_that_lacks_its_position(reducts, connection, monkeypatch):
    send, refusals = AIOKafkaClient.send, []

    async def send_too_far(client, node, request, **options):
        if refusals and isinstance(request, FetchRequest) and reducts.name in dict(request.topics):
            request = deepcopy(request)
            dict(request.topics)[reducts.name][0] = (0, refusals.pop(), 2**20)
        return await send(client, node, request, **options)

    async def story(page):
        await page.shows(reducts.publish(3))
        refusals.extend([1_000, 1_000])
        await page.shows(reducts.publish(3))
        assert not refusals

    monkeypatch.setattr(AIOKafkaClient, "send", send_too_far)
    asyncio.run(story(Page(connection)))


def test_page_goes_on_after_what_has_expired_and_reads_a_topic_that_is_made_again(reducts, connection):
    async def story(page):
        await page.shows(reducts.publish(3))
        time.sleep(1)  # The fetch that is under way comes back empty.
        kept = reducts.publish(5)[3:]
        reducts.expire(before=6)
        await page.shows(kept)
        reducts.make_again()
        await page.shows(reducts.publish(2))

    asyncio.run(story(Page(connection)))
