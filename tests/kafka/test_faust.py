"""The app in the docs runs beside a worker, in the same environment."""

import os
import re
import subprocess
import sys

from stream_fs.kafka.topics import ensure_topic
from stream_fs.messages.codec import encode
from tests.kafka.processes import ROOT
from tests.kafka.streams import drifting_events, log_of, uninterrupted
from tests.kafka.waiting import wait_until


def test_agents_send_events_and_react_to_updates(apache_kafka, cluster, tmp_path):
    prefix = cluster.connection.prefix
    [code] = re.findall(r"^```py\n(.*?)^```", (ROOT / "docs/faust.md").read_text(), re.DOTALL | re.MULTILINE)
    code = code.replace('"stream-fs.', f'"{prefix}.').replace('"applications"', f'"{prefix}.applications"')
    (tmp_path / "lending.py").write_text(code)
    adds = [event for event in drifting_events(1_500, 0, {}, period=10_000) if event["op"] == "add"]
    rows = [{"id": add["id"], "outcome": add["label"], **add["values"]} for add in adds]
    source = ensure_topic(cluster.admin, f"{prefix}.applications", 1, {}).name
    cluster.write_to(source, [(None, encode(row)) for row in rows])
    cluster.worker().wait_until_serving()

    expected = uninterrupted(log_of("loans", adds))
    lines = [f"retrain for version {update.version} on {list(update.features)}" for update in expected]
    variables = os.environ | {"BROKER": f"kafka://{cluster.connection.brokers}", "PYTHONUNBUFFERED": "1"}
    command = [sys.executable, "-m", "faust", "-A", "lending", "worker"]
    with (tmp_path / "log").open("w") as log:
        app = subprocess.Popen(command, cwd=tmp_path, env=variables, stdout=log, stderr=log)
    try:
        wait_until(lambda: lines[-1] in (tmp_path / "log").read_text() or app.poll() is not None)
    finally:
        app.kill()
        app.wait()
        print(printed := (tmp_path / "log").read_text())
    assert re.findall(r"retrain for .*\]", printed) == lines
    assert cluster.updates() == expected
