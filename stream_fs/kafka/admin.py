"""An admin client that outlasts a broker's hiccup, and whose failures are one sentence."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from kafka import KafkaAdminClient
from kafka.errors import KafkaError, KafkaTimeoutError, SaslAuthenticationFailedError, UnknownBrokerIdError

from stream_fs.errors import BrokerError, UnreachableError
from stream_fs.kafka.connection import Connection

# In time-outs. By then a cluster has noticed a frozen broker, and no longer names it.
_PATIENCE = 3


@contextmanager
def administer(connection: Connection) -> Iterator[KafkaAdminClient]:
    try:
        with _connect(connection) as admin:
            yield admin
    except KafkaError as error:
        kind = UnreachableError if _passes(error) else BrokerError
        raise kind(f"Kafka at {connection.brokers} refused a request: {error}") from None


def patiently[T](admin: KafkaAdminClient, request: Callable[[], T]) -> T:
    """Repeats a request for as long as it fails in a way that passes, which kafka-python does not."""
    deadline = time.monotonic() + _PATIENCE * admin.config["request_timeout_ms"] / 1000
    while True:
        try:
            return request()
        except KafkaError as error:
            if not _passes(error) or time.monotonic() > deadline:
                raise
        time.sleep(0.05)


def count_brokers(admin: KafkaAdminClient) -> int:
    """kafka-python's own `describe_cluster` fails on a broker older than 3.7."""
    cluster = patiently(admin, partial(admin._manager.run, admin._get_cluster_metadata, []))
    return len(cluster["brokers"])


def _passes(error: KafkaError) -> bool:
    # A broker that has just joined or left is unknown until the client's next look at the cluster.
    return error.retriable or isinstance(error, UnknownBrokerIdError)


def _connect(connection: Connection) -> KafkaAdminClient:
    # kafka-python raises a bare timeout, and tells only its log of a bad password or certificate.
    causes: list[BaseException] = []

    def note(record: logging.LogRecord) -> bool:
        causes.extend(arg for arg in record.args or () if isinstance(arg, BaseException))
        return True

    logger = logging.getLogger("kafka.net.manager")
    logger.addFilter(note)
    try:
        return KafkaAdminClient(
            **connection.client_options(),
            bootstrap_timeout_ms=connection.timeout * 1000,
            reconnect_backoff_max_ms=1000,
        )
    except KafkaTimeoutError:
        raise _why_unconnected(connection, causes) from None
    finally:
        logger.removeFilter(note)


def _why_unconnected(connection: Connection, causes: list[BaseException]) -> BrokerError:
    failure = f"cannot connect to Kafka at {connection.brokers}"
    for cause in causes:
        if isinstance(cause, SaslAuthenticationFailedError) or "CERTIFICATE_VERIFY_FAILED" in str(cause):
            return BrokerError(f"{failure}: {cause}")
    first = next((str(cause) for cause in causes if not isinstance(cause, KafkaTimeoutError)), "no answer")
    # A refusal is lost when the broker hangs up right after it.
    hint = "" if "ECONNREFUSED" in first else "; check the address, the TLS settings and the SASL credentials"
    return UnreachableError(f"{failure}: {first}{hint}")
