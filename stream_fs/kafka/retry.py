"""Outlasts a lost broker or a fencing, by starting again from what Kafka has stored."""

import asyncio
from collections.abc import Awaitable, Callable

import structlog
from aiokafka import errors

from stream_fs.errors import BrokerError, UnreachableError

# Long enough for a heartbeat to tell a fenced worker that the partition is no longer its own.
_RETRY_SECONDS = 2
_REFUSALS = (
    errors.AuthenticationFailedError,
    errors.GroupAuthorizationFailedError,
    errors.IncompatibleBrokerVersion,
    errors.InvalidSessionTimeoutError,
    errors.TopicAuthorizationFailedError,
    errors.TransactionalIdAuthorizationFailed,
    errors.UnsupportedCodecError,
)

log = structlog.get_logger()


async def keep_trying(attempt: Callable[[], Awaitable[None]], **context: object) -> None:
    """Returns when an attempt does. Raises what no retry would cure."""
    while True:
        try:
            return await attempt()
        except _REFUSALS as error:
            raise BrokerError(f"Kafka refused a request: {error}") from None
        except (errors.KafkaError, UnreachableError, OSError) as error:
            # aiokafka wraps what it did not expect, such as an id that expired while its writer was idle.
            cause = error.__cause__ if isinstance(error.__cause__, errors.KafkaError) else error
            log.warning("trying again shortly", cause=str(cause) or "Kafka did not answer in time", **context)
        await asyncio.sleep(_RETRY_SECONDS)
