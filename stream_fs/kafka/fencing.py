"""Makes one process the only writer in its role, and settles whatever the earlier ones left open.

Writers take their order from their claims on a small compacted topic, and each has a transactional id of its
own. Under one shared id, a claimant that stalled while taking over would wake and unseat its successor.
Workers of different releases fence one another by these claims too.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from uuid import uuid4

from aiokafka import TopicPartition

from stream_fs.kafka.admin import administer
from stream_fs.kafka.async_clients import TRANSACTION_SECONDS, producing
from stream_fs.kafka.connection import Connection
from stream_fs.kafka.reader import reading
from stream_fs.kafka.safety import make_safe
from stream_fs.kafka.topics import STATE_CONFIG, WRITERS, ensure_topic
from stream_fs.kafka.transactions import Transactions

_CLAIM = b'{"format":1}'
_PARTING_SECONDS = 2


@asynccontextmanager
async def fence(connection: Connection, role: str, group: str) -> AsyncIterator[Transactions]:
    """Once inside, every earlier writer's transaction is settled, and it can commit no other."""
    claims = TopicPartition(connection.topic(WRITERS), 0)
    await asyncio.to_thread(_ensure_claims, connection)
    writer = f"{role}/{uuid4().hex}"
    # 1. Register the id before claiming, so that whoever reads the claim can fence it for good.
    async with producing(connection, transactional_id=writer) as producer:
        async with asyncio.timeout(TRANSACTION_SECONDS), producing(connection, acks="all") as clerk:
            # 2. Claim the role.
            claim = await clerk.send_and_wait(claims.topic, _CLAIM, writer.encode(), claims.partition)
            # 3. Fence each earlier claimant, and only then strike it off.
            for earlier in await _claimants(connection, claims, role, before=claim.offset):
                await _settle(connection, earlier.decode())
                await clerk.send_and_wait(claims.topic, None, earlier, claims.partition)
        transactions = Transactions(producer, group)
        try:
            yield transactions
        finally:
            # 4. An open transaction would hold back every reader of its partitions until it timed out.
            if transactions.is_open:
                parting = asyncio.wait_for(_settle(connection, writer), _PARTING_SECONDS)
                await asyncio.gather(parting, return_exceptions=True)


async def _settle(connection: Connection, writer: str) -> None:
    """Taking over an id ends its transaction, and fences whoever had it."""
    async with producing(connection, transactional_id=writer):
        pass


def _ensure_claims(connection: Connection) -> None:
    with administer(connection) as admin:
        make_safe(admin, ensure_topic(admin, connection.topic(WRITERS), 1, STATE_CONFIG), "compact")


async def _claimants(connection: Connection, claims: TopicPartition, role: str, before: int) -> list[bytes]:
    async with reading(connection) as reader:
        standing = await reader.latest(claims, before)
    return [writer for writer in standing if writer.startswith(f"{role}/".encode())]
