"""aiokafka's consumers and producers, as the worker and the bridge need them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import aiokafka.client
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.abc import AbstractTokenProvider
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.errors import KafkaConnectionError, KafkaError

from stream_fs.errors import BrokerError
from stream_fs.kafka.connection import Connection
from stream_fs.kafka.markers import allow_empty_markers
from stream_fs.kafka.tokens import TokenProvider
from stream_fs.limits import MAX_MESSAGE_BYTES

# aiokafka retries for ever. Past this, Kafka has aborted the transaction anyway.
TRANSACTION_SECONDS = 60
_CLOSING_SECONDS = 1

allow_empty_markers(PartitionRecords, KafkaError)
# Asking after a deleted topic would bring it back with the broker's settings, and no option prevents that.
aiokafka.client.MetadataRequest = partial(aiokafka.client.MetadataRequest, allow_auto_topic_creation=False)


@asynccontextmanager
async def consuming(connection: Connection, **options: Any) -> AsyncIterator[AIOKafkaConsumer]:
    """A started consumer that sees only committed records, and never skips or commits by itself."""
    safe = {"isolation_level": "read_committed", "auto_offset_reset": "none", "enable_auto_commit": False}
    consumer = AIOKafkaConsumer(**await _options(connection) | safe | options)
    try:
        await consumer.start()
        yield consumer
    finally:
        await _close(consumer)


@asynccontextmanager
async def producing(connection: Connection, **options: Any) -> AsyncIterator[AIOKafkaProducer]:
    producer = AIOKafkaProducer(
        **await _options(connection),
        **options,
        transaction_timeout_ms=TRANSACTION_SECONDS * 1000,
        max_batch_size=2**18,
        max_request_size=2 * MAX_MESSAGE_BYTES,
        retry_backoff_ms=20,
    )
    try:
        async with asyncio.timeout(TRANSACTION_SECONDS):
            await producer.start()
        yield producer
    finally:
        await _close(producer)


async def _options(connection: Connection) -> dict[str, Any]:
    options = await asyncio.to_thread(connection.client_options)
    if provider := options.get("sasl_oauth_token_provider"):
        options["sasl_oauth_token_provider"] = _AsyncTokens(provider)
    return options


class _AsyncTokens(AbstractTokenProvider):
    """aiokafka never renews a session. The broker hangs up when one ends, and the next connection logs in."""

    def __init__(self, provider: TokenProvider) -> None:
        self._provider = provider

    async def token(self) -> str:
        try:
            return await asyncio.to_thread(self._provider.token)
        except BrokerError as error:
            # Any other kind would end aiokafka's background tasks, unnoticed.
            raise KafkaConnectionError(str(error)) from None

    def extensions(self) -> dict[str, str]:
        return self._provider.extensions()


async def _close(client: AIOKafkaProducer | AIOKafkaConsumer) -> None:
    """Left to itself, `stop` waits for a broker that has gone, or raises its own tasks' cancellation."""
    connections = client.client if isinstance(client, AIOKafkaProducer) else client._client
    await asyncio.gather(asyncio.wait_for(client.stop(), _CLOSING_SECONDS), return_exceptions=True)
    await connections.close()
