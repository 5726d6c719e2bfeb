"""What only the real broker does: compaction, codecs, topics that come back, and its own tools."""

import json
from contextlib import closing

import pytest
from kafka import KafkaProducer
from kafka.record import MemoryRecords

from stream_fs.kafka.dead_letters import explain
from stream_fs.kafka.topics import CHECKPOINTS, DEAD_LETTERS, EVENTS, REDUCTS, SNAPSHOTS, ensure_topic
from stream_fs.messages.codec import decode_update, encode
from tests.kafka import java
from tests.kafka.processes import Bridge, run_command
from tests.kafka.streams import (
    assert_unbroken,
    by_dataset,
    drifting_events,
    drifting_log,
    log_of,
    uninterrupted,
)
from tests.kafka.waiting import wait_until

pytestmark = pytest.mark.usefixtures("apache_kafka")

LOG = drifting_log(4_000)
TOOLS = "org.apache.kafka.tools"


def has_empty_marker(broker, topic):
    for segment in broker.data.glob(f"{topic}-*/*.log"):
        try:
            batches = MemoryRecords(segment.read_bytes())
        except FileNotFoundError:
            continue  # It has just been compacted.
        if any(
            batch.is_control_batch and not batch.records_count for batch in iter(batches.next_batch, None)
        ):
            return True
    return False


def test_markers_that_compaction_has_emptied_are_read_past(cluster, broker):
    if not broker.data:
        pytest.skip("the files of a broker in a container are out of sight")
    cluster.partitions = 1
    quick = {"cleanup.policy": "compact", "segment.ms": 300, "delete.retention.ms": 300}
    cluster.create_topic(REDUCTS, quick)
    cluster.send(LOG)
    worker = cluster.worker(fault="die_before_publishing")
    worker.wait_for_exit()
    worker.start()

    def is_emptied():
        cluster.send(log_of("ticker", [{"op": "report"}]))
        return has_empty_marker(broker, cluster.connection.topic(REDUCTS))

    wait_until(is_emptied)
    cluster.wait_until_processed()
    newest = {update.dataset: update for update in uninterrupted(cluster.sent)}
    watched = run_command("watch", "--json", "--no-follow", connection=cluster.connection)
    assert {update.dataset: update for update in map(decode_update, watched)} == newest
    wait_until(lambda: len(json.loads(worker.get("/api/datasets")[1])["datasets"]) == len(newest))


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_every_client_reads_a_cluster_that_compresses(cluster, codec):
    compressing = {"compression.type": codec}
    for kind in (EVENTS, REDUCTS, SNAPSHOTS, CHECKPOINTS):
        cluster.create_topic(
            kind, compressing | {"cleanup.policy": "delete" if kind == EVENTS else "compact"}
        )
    source = ensure_topic(cluster.admin, cluster.connection.topic("source"), 1, compressing).name
    log = log_of("loans", drifting_events(500, 0, {"method": "granularity"}))
    cluster.write_to(source, log)
    worker = cluster.worker()
    with closing(
        Bridge(cluster.connection, [source, "--dataset", "loans", "--format", "events", "--hold", 0])
    ):
        wait_until(lambda: len(cluster.read(EVENTS)) == len(log))
    worker.wait_until_serving().kill().start()
    cluster.assert_same_as_run(uninterrupted(log))


def test_javas_console_tools_work_as_the_docs_say(cluster, kafka_jars):
    where = ["--bootstrap-server", cluster.connection.brokers, "--topic"]
    events = [encode(event) for event in drifting_events(1_000, 0, {"method": "granularity"})]
    cluster.worker().wait_until_serving()
    produce = [f"{TOOLS}.ConsoleProducer", *where, cluster.connection.topic(EVENTS)]
    keyed = b"".join(b"loans\t%s\n" % event for event in events)
    java.run(*produce, "--reader-property", "parse.key=true", stdin=keyed)
    java.run(*produce, stdin=b"\n".join(events))

    expected = uninterrupted([(b"loans", event) for event in events])
    consume = [
        f"{TOOLS}.consumer.ConsoleConsumer",
        *where,
        cluster.connection.topic(REDUCTS),
        "--from-beginning",
    ]
    printed = java.run(*consume, "--isolation-level", "read_committed", "--max-messages", len(expected))
    assert list(map(decode_update, printed.splitlines())) == expected
    cluster.assert_same_as_run(expected)
    causes = [explain(letter)["cause"] for letter in cluster.read(DEAD_LETTERS)]
    assert len(causes) == len(events) and all("has no key" in cause for cause in causes)


def test_lag_counts_what_waits_behind_an_open_transaction(cluster):
    cluster.partitions = 1
    worker = cluster.worker().wait_until_serving()
    with closing(
        KafkaProducer(**cluster.connection.client_options(), transactional_id=cluster.group)
    ) as stuck:
        stuck.init_transactions()
        stuck.begin_transaction()
        stuck.send(cluster.connection.topic(EVENTS), LOG[0][1], LOG[0][0]).get()
        cluster.send(LOG)
        wait_until(lambda: worker.metric("lag") == {"0": len(LOG) + 1}, seconds=30)
        stuck.abort_transaction()
    cluster.assert_same_as_run()


@pytest.mark.parametrize("kind", [SNAPSHOTS, DEAD_LETTERS])
def test_topic_deleted_under_a_worker_is_made_again_as_it_should_be(cluster, kind):
    cluster.send(LOG[:2_000])
    worker = cluster.worker()
    cluster.wait_until_processed()
    before = cluster.create_topics()[kind]
    cluster.admin.delete_topics([before.name])
    assert [entry["topic"] for entry in wait_until(lambda: worker.logged("was deleted"))] == [before.name]
    after = cluster.create_topics()[kind]
    assert (after.partitions, after.config) == (before.partitions, before.config)

    cluster.send([*LOG[2_000:3_000], (b"set-0", b"junk")])
    cluster.wait_until_processed()
    worker.kill().start()
    cluster.send(LOG[3_000:])
    cluster.assert_same_as_run()
    assert len(cluster.read(DEAD_LETTERS)) == 1


@pytest.mark.parametrize("comes_back_small", [False, True])
@pytest.mark.parametrize(
    ("kind", "loss"), [(EVENTS, "delet"), (REDUCTS, "subscribers may have missed updates")]
)
def test_topic_deleted_under_a_worker_is_a_loss_that_can_be_accepted(cluster, kind, loss, comes_back_small):
    cluster.send(LOG[:2_000])
    worker = cluster.worker()
    cluster.wait_until_processed()
    earlier, name = cluster.updates(), cluster.connection.topic(kind)
    worker.pause()
    cluster.admin.delete_topics([name])
    wait_until(lambda: name not in cluster.admin.list_topics())
    if comes_back_small:  # As when another client asks after it.
        ensure_topic(cluster.admin, name, 1, {})
    worker.resume()
    assert worker.process.wait(40) == 1
    assert loss in worker.logged("--accept-loss")[-1]["event"]

    worker.start("--accept-loss").wait_until_serving(2)
    cluster.send([] if kind == REDUCTS else [(key, encode({"op": "report"})) for key, _ in LOG[:4]])
    wait_until(lambda: len(cluster.updates()) == (0 if kind == REDUCTS else len(earlier)) + 4)
    updates = (earlier if kind == REDUCTS else []) + cluster.updates()
    assert_unbroken(updates)
    assert {history[-1].rows > 0 for history in by_dataset(updates).values()} == {kind == REDUCTS}
    worker.kill().start().wait_until_serving(2)
