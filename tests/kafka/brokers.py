"""The best broker to be had: Apache Kafka in Docker, else from its jars, else noida-db, which mimics it."""

import json
import os
import subprocess
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from types import SimpleNamespace

import pytest
from filelock import FileLock

from tests.kafka import java
from tests.kafka.nodes import CLUSTER_ID, SingleNode, common_properties
from tests.kafka.waiting import free_port, is_listening, wait_until

_LONGEST_RUN_SECONDS = 3_600


class Noida:
    description = "noida-db, a stand-in; install Java and Maven, or Docker, to test against Apache Kafka"

    def __init__(self):
        self._port = free_port()
        self.address = f"127.0.0.1:{self._port}"
        self._folder = TemporaryDirectory()

    def start(self):
        os.environ["NOIDA"] = "1"  # For `faults`, in the commands that the tests start.
        # The binary itself, because stopping the package's wrapper would leave it running.
        command = [files("noida_db") / "noida-db", "start", "--only", "kafka", "--host", "127.0.0.1"]
        command += ["--kafka-port", str(self._port), "--data-dir", self._folder.name]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_until(lambda: is_listening(self._port), what="the broker")

    def stop(self):
        """Keeps the data. It would lose its last writes if it were killed."""
        self.process.terminate()
        self.process.wait()

    def remove(self):
        self.process.kill()
        self.process.wait()
        self._folder.cleanup()


class Container:
    description = f"Apache Kafka {java.KAFKA_VERSION}, in Docker"

    def __init__(self):
        from testcontainers.core.container import DockerContainer

        port = free_port()
        self.address = f"127.0.0.1:{port}"
        self._starts = 0
        self._container = DockerContainer(f"apache/kafka:{java.KAFKA_VERSION}")
        # A fixed port on loopback, so that a restart keeps the address.
        self._container.ports[str(port)] = ("127.0.0.1", port)
        self._container.with_env("CLUSTER_ID", CLUSTER_ID)
        own = {
            "node.id": 0,
            "process.roles": "broker,controller",
            "listeners": f"PLAINTEXT://:{port},CONTROLLER://:9093",
            "advertised.listeners": f"PLAINTEXT://{self.address}",
            "controller.quorum.voters": "0@localhost:9093",
        }
        for name, value in (common_properties(1) | own).items():
            self._container.with_env(f"KAFKA_{name.replace('.', '_').upper()}", str(value))

    def start(self):
        (self._container.get_wrapped_container() if self._starts else self._container).start()
        self._starts += 1
        wait_until(lambda: self._container.get_logs()[0].count(b"Kafka Server started") >= self._starts)

    def stop(self):
        self._container.get_wrapped_container().stop()

    def remove(self):
        self._container.stop()


def _docker_answers():
    import docker

    try:
        return docker.from_env(timeout=5).ping()
    except docker.errors.DockerException, OSError:
        return False


@cache
def best_broker():
    return Container if _docker_answers() else SingleNode if java.is_available() else Noida


def require(is_there, what):
    """CI must run every test. Elsewhere, one that cannot run is skipped."""
    if not is_there:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


@contextmanager
def running(broker, **options):
    try:
        broker.start(**options)
        yield broker
    finally:
        broker.remove()


def running_broker():
    if os.environ.get("CI") and best_broker() is Noida:
        pytest.fail("CI needs Apache Kafka: install Java and Maven, or Docker")
    return running(best_broker()())


@contextmanager
def shared_broker(folder, until_exit):
    """The `address` of one broker for all processes that name `folder`, and its `data`, if that is in sight.

    The first to ask runs it. It is removed with the stack `until_exit`, once the others are done.
    """
    lock, note = FileLock(folder / "broker.lock"), folder / "broker.json"

    def withdraw():
        with lock:
            if is_idle := not any(folder.glob("broker-user-*")):
                note.unlink()
            return is_idle

    with NamedTemporaryFile(dir=folder, prefix="broker-user-"):
        with lock:
            if not note.exists():
                broker = until_exit.enter_context(running_broker())
                data = getattr(broker, "data", None)
                note.write_text(json.dumps([broker.address, data and str(data)]))
                until_exit.callback(wait_until, withdraw, _LONGEST_RUN_SECONDS, "the broker's other users")
            address, data = json.loads(note.read_text())
        yield SimpleNamespace(address=address, data=data and Path(data))
