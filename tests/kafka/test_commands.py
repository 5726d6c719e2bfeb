"""feed, worker and watch give what `run` gives."""

import csv

from stream_fs.kafka.topics import REDUCTS
from stream_fs.messages.codec import is_msgpack
from tests.kafka.processes import run_command
from tests.kafka.streams import drifting_events, drifting_log


def assert_same_as_run(cluster, table, *flags):
    expected = run_command("run", table, "--dataset", "chosen", "--json", *flags)
    run_command("feed", table, "--dataset", "chosen", *flags, connection=cluster.connection)
    cluster.wait_until_processed()
    watched = run_command(
        "watch", "--dataset", "chosen", "--json", "--no-follow", connection=cluster.connection
    )
    assert len(expected) > 1
    assert watched == expected


def test_table_with_updates_in_msgpack(cluster, tmp_path):
    adds = [event for event in drifting_events(2_000, 0, {}, period=1_000) if event["op"] == "add"]
    with (tmp_path / "table.csv").open("w", newline="") as file:
        rows = ([*event["values"].values(), event["label"]] for event in adds)
        csv.writer(file).writerows([[*adds[0]["values"], "outcome"], *rows])
    cluster.send(drifting_log(400))
    cluster.worker("--encoding", "msgpack", fault=None)

    assert_same_as_run(cluster, tmp_path / "table.csv", "--label", "outcome", "--window", 500)
    assert all(is_msgpack(record.value) for record in cluster.read(REDUCTS))
    readable = b"\n".join(run_command("watch", "--no-follow", connection=cluster.connection))
    assert b"chosen" in readable and b"set-0" in readable


def test_electricity(cluster, data_folder):
    cluster.worker()
    assert_same_as_run(cluster, data_folder / "electricity.csv.gz", "--label", -1, "--window", 5_000)
