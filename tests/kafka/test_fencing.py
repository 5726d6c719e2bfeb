"""Only the newest claimant of a role can commit, however the earlier ones ended."""

import asyncio
from contextlib import AsyncExitStack, closing

import pytest
from aiokafka.errors import KafkaError

from stream_fs.kafka import fencing
from stream_fs.kafka.fencing import fence
from stream_fs.kafka.topics import EVENTS, REDUCTS, WRITERS, ensure_topic
from stream_fs.kafka.transactions import Output
from tests.kafka.processes import Bridge
from tests.kafka.streams import drifting_events, log_of, uninterrupted
from tests.kafka.waiting import wait_until


def play(cluster, story):
    """Returns the values that were committed."""
    topic = cluster.create_topics()[REDUCTS].name

    async def main():
        # A fenced aiokafka producer leaves the same error in futures that nothing awaits.
        asyncio.get_running_loop().set_exception_handler(lambda *_: None)
        async with AsyncExitStack() as stack:

            async def take_over(role="role"):
                transactions = await stack.enter_async_context(fence(cluster.connection, role, "group"))
                return lambda value: transactions.commit([Output(topic, 0, b"key", value)])

            await story(take_over)

    asyncio.run(main())
    return [record.value for record in cluster.read(REDUCTS)]


def test_claimant_that_died_while_taking_over_leaves_no_writer_unfenced(cluster, monkeypatch):
    async def die(*_, **__):
        raise SystemError

    async def story(take_over):
        first, bystander = await take_over(), await take_over("role2")
        await first(b"first")
        with monkeypatch.context() as patch, pytest.raises(SystemError):
            patch.setattr(fencing, "_claimants", die)
            await take_over()
        third = await take_over()
        with pytest.raises(KafkaError):
            await first(b"stale")
        await third(b"third")
        await bystander(b"bystander")

    assert play(cluster, story) == [b"first", b"third", b"bystander"]
    standing = {record.key: record.value for record in cluster.read(WRITERS)}
    assert sum(map(bool, standing.values())) == 2


def test_claimant_that_stalled_while_taking_over_cannot_unseat_its_successor(cluster, monkeypatch):
    async def story(take_over):
        claimants, stalled, woken = fencing._claimants, asyncio.Event(), asyncio.Event()

        async def stall(*arguments, **keywords):
            monkeypatch.undo()
            stalled.set()
            await woken.wait()
            return await claimants(*arguments, **keywords)

        monkeypatch.setattr(fencing, "_claimants", stall)
        slow = asyncio.create_task(take_over())
        await stalled.wait()
        successor = await take_over()
        woken.set()
        with pytest.raises(KafkaError):
            await (await slow)(b"stale")
        await successor(b"successor")

    assert play(cluster, story) == [b"successor"]


def test_worker_and_bridge_that_are_fenced_before_they_publish_start_again(cluster):
    """aiokafka then learns of it between two calls, and raises what is no KafkaError."""
    cluster.partitions, connection = 1, cluster.connection
    source = ensure_topic(cluster.admin, connection.topic("source"), 1, {}).name
    worker = cluster.worker().wait_until_serving()

    async def unseat(role):
        async with fence(connection, role, "group"):
            pass

    with closing(
        Bridge(connection, [source, "--dataset", "loans", "--format", "events", "--hold", 0])
    ) as bridge:
        for role in (
            f"{connection.prefix}.worker.0",
            wait_until(lambda: bridge.logged("bridging"))[0]["state"],
        ):
            asyncio.run(unseat(role))
        log = log_of("loans", drifting_events(500, 0, {"method": "granularity"}))
        cluster.write_to(source, [(b"", b"junk"), *log])
        wait_until(lambda: bridge.assert_running() and len(cluster.read(EVENTS)) == len(log))
        cluster.assert_same_as_run(uninterrupted(log))
        assert worker.logged("trying again") and bridge.logged("trying again")
