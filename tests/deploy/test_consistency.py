"""The deployment files name only what the code has."""

import json
import re
import shlex
from importlib.metadata import version
from pathlib import Path

import click
import jsonschema
import pytest
import yaml
from prometheus_client import generate_latest

from stream_fs.bridge.progress import Message
from stream_fs.cli.main import main
from stream_fs.kafka import topics
from stream_fs.kafka.connection import Connection
from stream_fs.kafka.dead_letters import dead_letter
from stream_fs.kafka.worker.memory import MemoryGuard
from stream_fs.kafka.worker.metrics import registry_of
from stream_fs.kafka.worker.options import WorkerOptions
from stream_fs.kafka.worker.status import WorkerStatus
from stream_fs.messages.codec import event_from_map

ROOT = Path(__file__).parents[2]
WORKER = WorkerOptions(Connection())


def load(path):
    return next(yaml.safe_load_all((ROOT / path).read_text()))


COMPOSE = load("docker-compose.yml")["services"]
POD = load("deploy/kubernetes/worker.yaml")["spec"]["template"]["spec"]
API = load("schemas/asyncapi.yaml")


def subcommand(name):
    return main.get_command(click.Context(main), name)


@pytest.mark.parametrize(
    "arguments",
    [
        COMPOSE["worker-1"]["command"],
        COMPOSE["worker-2"]["command"],
        COMPOSE["bridge"]["command"],
        POD["containers"][0]["args"],
        *(shlex.split(part)[1:] for part in COMPOSE["demo"]["command"][0].split("|")),
    ],
    ids=" ".join,
)
def test_commands_parse(arguments):
    assert subcommand(arguments[0]).make_context(arguments[0], arguments[1:]).args == []


def test_variables_are_the_workers():
    paths = [*ROOT.glob("deploy/**/*.yaml"), ROOT / "deploy/Dockerfile", ROOT / "docker-compose.yml"]
    text = "".join(path.read_text() for path in [*paths, ROOT / "docs/deploying.md"])
    used = set(re.findall(r"STREAM_FS_[A-Z_]+", text))
    assert {"STREAM_FS_BROKERS"} <= used <= {option.envvar for option in subcommand("worker").params}


def metric_names():
    scraped = generate_latest(registry_of(WorkerStatus(MemoryGuard(None)))).decode()
    return set(re.findall(r"# TYPE (stream_fs_\w+)", scraped))


@pytest.mark.parametrize("name", ["alerts.yaml", "alerts.test.yaml", "grafana.json"])
def test_rules_and_the_dashboard_use_the_workers_metrics(name):
    used = set(re.findall(r"stream_fs_\w+", (ROOT / "deploy" / name).read_text()))
    assert {"stream_fs_lag", "stream_fs_skill", "stream_fs_alerts_raised"} <= used <= metric_names()


def test_the_dashboards_legends_name_labels_that_its_queries_keep():
    panels = json.loads((ROOT / "deploy/grafana.json").read_text())["panels"]
    for target in (target for panel in panels for target in panel["targets"]):
        kept = re.findall(r"\w+", "".join(re.findall(r"by \(.*?\)", target["expr"])))[1:]
        assert re.findall(r"{{(\w+)}}", target["legendFormat"]) == kept


def test_the_docs_list_each_metric_and_rule():
    listed = re.findall(r"`(\w+)`", (ROOT / "docs/operating.md").read_text())
    assert metric_names() <= {f"stream_fs_{name}" for name in listed}
    rules = [rule["alert"] for rule in load("deploy/alerts.yaml")["groups"][0]["rules"]]
    assert re.findall(r"`(StreamFS\w+)`", (ROOT / "docs/deploying.md").read_text()) == rules


def test_ports_are_the_workers_and_on_loopback():
    assert POD["containers"][0]["ports"][0]["containerPort"] == WORKER.port
    published = {name: port for name, service in COMPOSE.items() for port in service.get("ports", [])}
    assert all(port.startswith("127.0.0.1:") for port in published.values())
    assert all(published[name].endswith(f":{WORKER.port}") for name in ("worker-1", "worker-2"))


def test_the_scaler_watches_the_workers_group():
    scaler = load("deploy/kubernetes/scaler.yaml")["spec"]
    trigger = scaler["triggers"][0]["metadata"]
    assert (trigger["consumerGroup"], trigger["topic"]) == (WORKER.group, Connection().topic(topics.EVENTS))
    assert scaler["maxReplicaCount"] == WORKER.partitions


def test_versions_are_the_packages():
    [image] = load("deploy/kubernetes/kustomization.yaml")["images"]
    assert image["newTag"] == API["info"]["version"] == version("stream-fs")


def test_the_image_has_the_python_that_is_tested():
    named = set(re.findall(r"python:?(3\.\d+)", (ROOT / "deploy/Dockerfile").read_text()))
    assert named == {(ROOT / ".python-version").read_text().strip()}


def test_asyncapi_has_the_topics_and_schemas():
    addresses = [channel["address"] for channel in API["channels"].values()]
    assert addresses == [
        f"{{prefix}}.{name}" for name in (topics.EVENTS, topics.REDUCTS, topics.ALERTS, topics.DEAD_LETTERS)
    ]
    names = re.findall(r"\$ref: (\S+\.json)", (ROOT / "schemas/asyncapi.yaml").read_text())
    schemas = {name: json.loads((ROOT / "schemas" / name).read_text()) for name in names}
    for example in API["components"]["messages"]["event"]["examples"]:
        jsonschema.validate(example["payload"], schemas["event.schema.json"])
        event_from_map(example["payload"])
    [alert] = API["components"]["messages"]["alert"]["examples"]
    jsonschema.validate(alert["payload"], schemas["alert.schema.json"])


@pytest.mark.parametrize("dataset", ["loans", None])
def test_asyncapi_describes_a_dead_letter(dataset):
    letter = dead_letter(topics.Topic("dead", 1, {}), Message("in", 2, 3, b"k", b"v"), dataset, "why")
    schema = API["components"]["messages"]["deadLetter"]["headers"] | {"additionalProperties": False}
    jsonschema.validate({name: text.decode() for name, text in letter.headers}, schema)
