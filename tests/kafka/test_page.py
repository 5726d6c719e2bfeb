"""The page and its API, as workers read them from the topics."""

import asyncio
from contextlib import asynccontextmanager, closing, suppress

import msgspec
import pytest
from kafka import admin
from playwright.sync_api import expect

from stream_fs import Dataset
from stream_fs.cli.story import WINDOW, chapters
from stream_fs.errors import BrokerError
from stream_fs.kafka.connection import Connection
from stream_fs.kafka.reader import Reader
from stream_fs.kafka.topics import ALERTS, DEAD_LETTERS, REDUCTS, home_partition
from stream_fs.kafka.worker import tail
from stream_fs.messages.codec import encode
from stream_fs.page.api import Api, Named, Paging
from tests.kafka.brokers import running
from tests.kafka.cluster import Cluster
from tests.kafka.nodes import SingleNode
from tests.kafka.streams import by_dataset, drifting_log, log_of
from tests.kafka.waiting import wait_until
from tests.page.browser import browser, fact, open_page, page  # noqa: F401
from tests.page.site import ask
from tests.page.stories import alert, update

ONE = "/api/datasets/{name}"
LOANS = Named(name="loans")
LONGEST = "😀" * 992 + "/updates"


def as_json(messages):
    return msgspec.json.decode(encode(messages))


def adds(count, labelled=True):
    return [
        {"op": "add", "id": n, "values": {"x": n % 2}, "label": n % 2 if labelled else None}
        for n in range(count)
    ]


def publish(cluster, kind, messages):
    cluster.write(kind, [(message.dataset.encode(), encode(message, "msgpack")) for message in messages])


def test_two_workers_give_the_same_whole_answers_from_their_first(cluster, apache_kafka):
    workers = [cluster.worker(), cluster.worker()]
    wait_until(lambda: [len(worker.metric("events_total")) for worker in workers] == [1, 1])
    cluster.send(drifting_log(1_200) + log_of("plain", adds(20_000)) + log_of(LONGEST, adds(30, False)))
    cluster.send(log_of("set-0", [{"op": "bad"}] * 2) + log_of("set-1", [{"op": "bad"}] * 500))
    cluster.wait_until_processed()
    wait_until(lambda: sum(standing.sequence for standing in cluster.standings().values()) == 21_230)
    published = by_dataset(cluster.updates())
    assert {home_partition(name, 2) for name in published} == {0, 1}
    assert published["plain"][-1].rows < 20_000

    workers[1].kill().start().wait_until_serving()
    for port in (worker.port for worker in workers):
        plain = ask(port, ONE, "plain")
        assert (plain["features"], plain["rows"], bool(plain["last_event"])) == (["x"], 20_000, True)
        assert ask(port, ONE, LONGEST)["rows"] == 30
        assert ask(port, ONE, "nobody", status=404)["datasets"] == sorted([*published, LONGEST])
        assert ask(port, "/api/rejections")["counts"] == {"set-0": 2, "set-1": 500}
        for name, updates in published.items():
            assert ask(port, f"{ONE}/updates", name)["updates"] == as_json(updates)

    # The alerts of a real outage, in a dataset that is the second of its name.
    story = [event for chapter in chapters()[:2] for event in chapter.events]
    outage = [{"op": "configure", "settings": {"window": WINDOW}}, *story[:3_500]]
    cluster.send(log_of("loans", [*outage, {"op": "drop"}]))
    cluster.wait_until_processed()
    assert ask(workers[0].port, ONE, "loans")["dropped"]
    cluster.send(log_of("loans", outage))
    cluster.wait_until_processed()
    (expected := Dataset("loans")).apply(outage)
    assert "column-missing" in [one.kind for one in expected.raised]
    for port in (worker.port for worker in workers):
        assert ask(port, ONE, "loans")["raised"] == as_json(expected.raised)
    assert ask(workers[1].port, f"{ONE}/alerts", "loans")["alerts"] == as_json(expected.alerts())

    # A place in a list holds at the other worker, which has what was published a moment ago.
    last = ask(workers[0].port, f"{ONE}/updates", "plain")["last"]
    cluster.send(log_of("plain", [{"op": "report"}]))
    cluster.wait_until_processed()
    [report] = ask(workers[1].port, f"{ONE}/updates", "plain", after=last)["updates"]
    assert (report["reason"], report["rows"]) == ("report", 20_000)


@pytest.mark.slow
def test_the_first_answer_covers_a_long_history_and_its_alerts(cluster, apache_kafka):
    worker = cluster.worker().wait_until_serving()
    publish(cluster, REDUCTS, (update(version=version) for version in range(1, 12_001)))
    publish(cluster, ALERTS, alerts := [alert(1), alert(2, kind="leak"), alert(3, "cleared")])
    cluster.write(REDUCTS, [(b"loans", b"another writer's")])
    cluster.write(DEAD_LETTERS, [(None, b"with no headers")])

    detail = ask(worker.port, ONE, "loans")
    assert (detail["version"], detail["raised"]) == (12_000, as_json(alerts[1:2]))
    newest = ask(worker.port, f"{ONE}/updates", "loans", limit=10)
    assert (newest["older"], newest["omitted"]) == (9_990, 2_000)
    assert ask(worker.port, f"{ONE}/alerts", "loans")["alerts"] == as_json(alerts)
    assert ask(worker.port, "/api/rejections")["total"] == 1
    worker.stop()


@asynccontextmanager
async def api_of(cluster):
    tails = tail.Tails(cluster.connection)
    try:
        yield Api(tails.history, tails.catch_up)
    finally:
        await tails.close()


def test_a_topic_that_is_half_read_gives_no_answer_and_an_absent_one_is_named(cluster, monkeypatch):
    cluster.create_topics()
    publish(cluster, REDUCTS, (update(version=version) for version in range(1, 11)))
    between = Reader.between

    async def story():
        go_on = asyncio.Event()

        async def held_up(*arguments):
            async for records in between(*arguments):
                yield records[:4]
                monkeypatch.setattr(tail, "PATIENCE_SECONDS", 0)
                await go_on.wait()
                yield records[4:]

        monkeypatch.setattr(Reader, "between", held_up)
        async with api_of(cluster) as api:
            with pytest.raises(BrokerError, match=r"still reading .*reducts, with 6 offsets to go"):
                await api.updates(Paging(name="loans"))
            monkeypatch.undo()
            go_on.set()
            return await api.dataset(LOANS)

    detail = asyncio.run(story())
    assert (detail.version, detail.raised) == (10, None)
    assert f"{cluster.connection.topic(ALERTS)} does not exist" in detail.notes[0]


@pytest.mark.slow
def test_forbidden_alerts_are_named_and_a_frozen_broker_gives_no_answer(kafka_jars, kernels):
    acls = {
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "allow.everyone.if.no.acl.found": "true",
    }

    def allow(operation):
        topic = admin.ResourcePattern(admin.ResourceType.TOPIC, cluster.connection.topic(ALERTS))
        cluster.admin.create_acls([admin.ACL("User:*", "*", operation, admin.ACLPermissionType.ALLOW, topic)])

    async def raised_at_last(api):
        while True:
            with suppress(BrokerError):
                if raised := (await api.dataset(LOANS)).raised:
                    return raised
            await asyncio.sleep(0.1)

    async def story():
        async with api_of(cluster) as api, asyncio.timeout(120):
            detail = await api.dataset(LOANS)
            assert (detail.features, detail.raised) == (("age",), None)
            assert detail.notes == ["alerts cannot be read: this worker may not read stream-fs.alerts"]
            allow(admin.ACLOperation.READ)
            assert await raised_at_last(api) == [alert(1)]
            answer = ask(worker.port, f"{ONE}/alerts", "loans", status=503)
            assert "cannot publish them" in answer["error"]

            node.pause()
            with pytest.raises(BrokerError, match="Kafka is out of reach"):
                await api.dataset(LOANS)
            node.resume()
            assert await raised_at_last(api) == [alert(1)]
            answer = ask(worker.port, f"{ONE}/alerts", "loans", status=503)
            assert "cannot publish them" in answer["error"]

    with running(SingleNode(acls)) as node, closing(Cluster(Connection(node.address))) as cluster:
        cluster.create_topics()
        cluster.create_topic(ALERTS, {})
        publish(cluster, ALERTS, [alert(1)])
        allow(admin.ACLOperation.DESCRIBE)
        worker = cluster.worker().wait_until_serving()
        publish(cluster, REDUCTS, [update()])
        asyncio.run(story())


@pytest.mark.slow
def test_the_page_says_that_kafka_is_out_of_reach_and_recovers(kafka_jars, kernels, page):  # noqa: F811
    with running(SingleNode()) as node, closing(Cluster(Connection(node.address))) as cluster:
        worker = cluster.worker()
        cluster.send(log_of("loans", adds(500)))
        worker.wait_until_serving()
        page.goto(f"http://127.0.0.1:{worker.port}/")
        expect(fact(page, "Rows").first).to_have_text("500")
        expect(page.locator("#status")).to_have_text("● Live")

        node.kill()
        expect(page.locator("#trouble")).to_contain_text("Kafka is out of reach")
        expect(page.locator("#status")).to_have_text("● Not current")
        worker.kill().start()
        wait_until(lambda: worker.get("/healthz")[0])
        page.reload()
        expect(page.locator("#trouble")).to_contain_text("Kafka is out of reach")
        expect(page.locator("main")).to_have_text("loansThis dataset cannot be loaded just now.")
        assert ask(worker.port, "/api/datasets", status=503) == {"error": "Kafka is out of reach"}

        node.start()
        cluster.send(log_of("loans", adds(600)))
        expect(fact(page, "Rows").first).to_have_text("600", timeout=120_000)
        expect(page.locator("#status")).to_have_text("● Live")
