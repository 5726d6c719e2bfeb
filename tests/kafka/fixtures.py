"""Fixtures for every folder whose tests need a broker. `tests/conftest.py` loads them."""

import os
from contextlib import ExitStack, closing
from uuid import uuid4

import pytest

from stream_fs.kafka.connection import Connection
from tests.kafka import java
from tests.kafka.brokers import Noida, best_broker, require, running_broker, shared_broker
from tests.kafka.cluster import Cluster
from tests.kafka.streams import drifting_log, uninterrupted


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(f"broker: {best_broker().description}")


# noida-db slows down as it fills.
@pytest.fixture(scope=lambda **_: "module" if best_broker() is Noida else "session")
def broker(pytestconfig, shared_folder):
    # Waiting for its other users comes after the last test, so that it counts in no test's time-out.
    pytestconfig.add_cleanup((until_exit := ExitStack()).close)
    with running_broker() if best_broker() is Noida else shared_broker(shared_folder, until_exit) as running:
        yield running


@pytest.fixture(scope="session")
def apache_kafka():
    """For a test of something that noida-db does not do."""
    require(best_broker() is not Noida, "Apache Kafka")


@pytest.fixture(scope="session")
def kafka_jars():
    """For a test that starts nodes of its own, or runs Kafka's tools."""
    require(java.is_available(), "Java and Maven")


@pytest.fixture
def aws_credentials(monkeypatch, tmp_path):
    """Made-up ones, and no other place to look for any."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / "absent"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "TESTKEY")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "made-up")


@pytest.fixture
def connection(broker):
    """A prefix that no other test uses."""
    return Connection(broker.address, prefix=f"test-{uuid4().hex[:8]}")


@pytest.fixture(scope="session")
def kernels():
    """Compiled once here, so that workers that are killed do not each begin again."""
    uninterrupted(drifting_log(2_000))


@pytest.fixture
def cluster(connection, kernels):
    with closing(Cluster(connection)) as running:
        yield running
        for worker in running.workers:
            print(f"{worker.name}:\n{worker.log}")  # pytest shows it if the test fails
