"""The recipe in docs/postgresql.md, from its own files. Only addresses and folders differ."""

import json
import re
import shlex
from contextlib import ExitStack

import pytest

from stream_fs.kafka.topics import DEAD_LETTERS
from tests.debezium.connect import RECIPE, Connect
from tests.debezium.pipeline import stream_fs, wait_for_topic
from tests.kafka.brokers import running
from tests.kafka.processes import ROOT
from tests.kafka.waiting import wait_until

pytestmark = pytest.mark.slow
PAGE = (ROOT / "docs" / "postgresql.md").read_text()


def documented(subcommand):
    return shlex.split(re.search(f"^stream-fs ({subcommand} .*)", PAGE, re.MULTILINE)[1], comments=True)


def test_from_a_table_to_a_live_reduct(kafka_jars, postgresql, cluster, tmp_path):
    connection = cluster.connection
    postgresql.run((RECIPE / "loans.sql").read_text())
    connector = json.loads((RECIPE / "connector.json").read_text())
    connector["config"] |= {name: str(value) for name, value in postgresql.address.items()}
    (file := tmp_path / "connector.json").write_text(json.dumps(connector))

    with ExitStack() as stack:
        stack.enter_context(running(Connect(connection.brokers, connector_file=file)))
        cluster.worker().wait_until_serving()
        wait_for_topic(connection, documented("bridge")[1])
        bridge = stream_fs(connection, tmp_path / "bridge", "bridging", *documented("bridge"))
        watch = stream_fs(connection, tmp_path / "watch", "", *documented("watch"), "--json")
        for program in (bridge, watch):
            stack.callback(program.kill)
            program.start()

        def wait_for_reduct(*features):
            def is_shown():
                lines = watch.log.split("\n")[:-1]
                return lines and tuple(json.loads(lines[-1])["features"]) == features

            wait_until(is_shown, what=f"watch to show {features}")

        wait_for_reduct("debt")
        update, signal = re.findall(r"```sql\n(.*?)```", PAGE, re.DOTALL)
        for _ in range(2):
            postgresql.run(update)
        wait_for_reduct("age")

        # Only the snapshot can bring this column, since no row changes.
        postgresql.run("ALTER TABLE loans RENAME age TO years")
        postgresql.run(signal)
        wait_for_reduct("years")
    assert cluster.read(DEAD_LETTERS) == []
