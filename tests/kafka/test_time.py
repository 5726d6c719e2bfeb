"""Event time through workers, `feed` and the bridge."""

import json
import time
from contextlib import closing

from kafka import KafkaProducer

from stream_fs.engine.processor import Processor
from stream_fs.kafka.topics import EVENTS, ensure_topic, home_partition
from stream_fs.messages.moments import in_iso
from tests.cli.test_time import FIVE_DAYS, TABLE, hourly
from tests.kafka.processes import Bridge
from tests.kafka.streams import drifting_events, log_of
from tests.kafka.test_commands import assert_same_as_run
from tests.kafka.waiting import wait_until

# A broker deletes records that are too old.
START = int(time.time()) - 3_600
RECORD_TIME = ("--time", "$timestamp", "--window", "100s", "--method", "entropy")


def write_each_second(cluster, topic, records, first=0, partition=None):
    with closing(KafkaProducer(**cluster.connection.client_options())) as producer:
        for second, (key, value) in enumerate(records, START + first):
            producer.send(topic, value, key, partition=partition, timestamp_ms=second * 1000)


def test_record_timestamps_survive_forwarding_and_a_kill(cluster):
    log = log_of("timed", drifting_events(1_000, 0, {}, period=300))
    topic, away = cluster.create_topics()[EVENTS].name, 1 - home_partition("timed", 2)
    expected = Processor({"time": "$timestamp", "window": "100s", "method": "entropy"})
    outcome = expected.process(log, time_at=lambda position: START + position)

    write_each_second(cluster, topic, log[:500], partition=away)
    worker = cluster.worker(*RECORD_TIME)
    cluster.wait_until_processed()
    worker.kill().start()
    write_each_second(cluster, topic, log[500:], 500, away)
    wait_until(lambda: len(cluster.updates()) >= len(outcome.updates))
    cluster.assert_same_as_run([update for _, update in outcome.updates])
    assert not worker.logged("last published")


def test_feed_gives_what_run_gives_and_metrics_count_late_and_waiting_rows(cluster, tmp_path):
    rows = hourly()
    rows.vstack(hourly(3).with_columns(y=None)).write_csv(tmp_path / "hours.csv")
    worker = cluster.worker()
    assert_same_as_run(cluster, tmp_path / "hours.csv", *TABLE, *FIVE_DAYS)
    wait_until(lambda: worker.metric("late_rows_total") == worker.metric("waiting_rows") == {"chosen": 3})


def test_the_bridge_passes_on_its_sources_timestamps(cluster):
    source = ensure_topic(cluster.admin, cluster.connection.topic("rows"), 1, {}).name
    rows = [(b"%d" % row, json.dumps({"x": row % 2, "y": row % 2}).encode()) for row in range(300)]
    cluster.create_topics()
    write_each_second(cluster, source, rows)
    cluster.worker()
    flags = [source, "--dataset", "bridged", "--format", "rows", "--label", "y", *RECORD_TIME]
    with closing(Bridge(cluster.connection, flags)) as bridge:
        wait_until(lambda: bridge.assert_running() and len(cluster.read(EVENTS)) > len(rows))
    cluster.send(log_of("bridged", [{"op": "report"}]))
    cluster.wait_until_processed()
    report = cluster.updates()[-1]
    assert (report.features, report.rows, report.time) == (("x",), 100, in_iso(START + 299))
