"""Kafka Connect on loopback, with Debezium's connectors."""

from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

import httpx

from tests.kafka import java
from tests.kafka.processes import ROOT
from tests.kafka.waiting import free_port, wait_until

RECIPE = ROOT / "deploy" / "debezium"
DEBEZIUM_VERSION = ElementTree.parse(RECIPE / "pom.xml").findtext(".//{*}dependency/{*}version")
JSON_CONVERTER = "org.apache.kafka.connect.json.JsonConverter"


def read_properties(path):
    return dict(line.split("=", 1) for line in path.read_text().splitlines() if line and line[0] != "#")


class Connect(java.Server):
    """The recipe's worker, but for its addresses and folders, and any `properties`."""

    def __init__(self, brokers, properties=None, connector_file=None):
        self._folder = TemporaryDirectory()
        folder, url = Path(self._folder.name), f"http://127.0.0.1:{free_port()}"
        (folder / "plugins").mkdir()
        for name in ("postgres", "mysql"):
            jars = java.jars(f"io.debezium:debezium-connector-{name}:{DEBEZIUM_VERSION}")
            (folder / "plugins" / name).symlink_to(jars)
        own = {
            "bootstrap.servers": brokers,
            "listeners": url,
            "plugin.path": folder / "plugins",
            "offset.storage.file.filename": folder / "offsets",
        }
        properties = read_properties(RECIPE / "connect.properties") | own | (properties or {})
        files = [java.write_properties(folder / "properties", properties), *filter(None, [connector_file])]
        command = java.command("org.apache.kafka.connect.cli.ConnectStandalone", *files)
        super().__init__(command, folder / "log", "Kafka Connect started")
        self._api = httpx.Client(base_url=f"{url}/connectors", timeout=60, trust_env=False)
        self._connectors = {}

    def start(self):
        """A standalone worker keeps its connectors' offsets, but not their settings."""
        super().start()
        for name, config in self._connectors.items():
            self.put(name, config)
        return self

    def put(self, name, config):
        def is_accepted():
            try:
                response = self._api.put(f"{name}/config", json=config)
            except httpx.TransportError:
                return False
            assert response.status_code != httpx.codes.BAD_REQUEST, response.text
            return response.is_success

        self._connectors[name] = config
        wait_until(is_accepted, what="Connect to take the connector")

    def store_offsets(self, name):
        """A task stores them as it stops."""
        self._api.put(f"{name}/stop").raise_for_status()
        wait_until(lambda: self._api.get(f"{name}/offsets").json().get("offsets"), what="stored offsets")
        self._api.put(f"{name}/resume").raise_for_status()

    def delete_connectors(self):
        while self._connectors:
            name, _ = self._connectors.popitem()
            if self.is_running:
                self._api.delete(name)

    def remove(self):
        self.kill()
        self._api.close()
        self._folder.cleanup()
