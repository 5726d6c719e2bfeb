from contextlib import ExitStack

import pytest

from tests.debezium.connect import Connect
from tests.debezium.databases import MySQL, PostgreSQL
from tests.debezium.pipeline import Pipeline
from tests.kafka.brokers import running


@pytest.fixture(scope="package")
def postgresql():
    with running(PostgreSQL()) as server:
        yield server


@pytest.fixture(scope="package")
def mysql():
    with running(MySQL()) as server:
        yield server


@pytest.fixture(scope="package")
def connect(kafka_jars, broker):
    # Offsets are stored only when a test says so, which makes sure that a kill brings a second delivery.
    with running(Connect(broker.address, {"offset.flush.interval.ms": 3_600_000})) as server:
        yield server


@pytest.fixture
def pipeline(connect, connection, tmp_path):
    """Makes the test's one pipeline."""
    with ExitStack() as stack:
        stack.callback(connect.delete_connectors)
        yield lambda database, **options: stack.enter_context(
            running(Pipeline(database, connect, connection, tmp_path, **options))
        )
