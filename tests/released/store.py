"""`python -m tests.released.store COMMIT` keeps what that release stores. Never write its files again.

The release runs from its own source, in processes of its own. This needs Java and Maven.
"""

import gzip
import sys
from contextlib import closing
from pathlib import Path
from shutil import copytree
from tempfile import TemporaryDirectory

import msgspec

from stream_fs.kafka import topics
from stream_fs.kafka.connection import Connection
from stream_fs.messages.codec import encode
from tests.kafka.brokers import running
from tests.kafka.cluster import Cluster
from tests.kafka.nodes import SingleNode
from tests.kafka.processes import Bridge, run_command
from tests.kafka.waiting import wait_until
from tests.released import logs
from tests.released.source import check_out

BRIDGING = ["--dataset", "bridged", "--format", "rows", "--label", "y"]
TABLE_FLAGS = ["--label", "outcome", "--id", "id", "--window", 500, "--json"]


def _run(release, scratch, named_events, *flags):
    """The updates, as lines."""
    lines = [encode(event | {"dataset": name}) for name, events in named_events.items() for event in events]
    (scratch / "events.jsonl").write_bytes(b"\n".join(lines))
    return run_command("run", scratch / "events.jsonl", "--json", *flags, source=release, check=False)


def store_files(release, scratch, folder):
    beginnings = {name: events[: logs.STORED_AFTER] for name, events in logs.logs().items()}
    _run(
        release,
        scratch,
        beginnings | {"spelled": list(logs.spelled())[:300]},
        "--state",
        folder / "events-state",
    )
    rests = {name: events[logs.STORED_AFTER :] for name, events in logs.logs().items()}
    _write(folder / "updates.jsonl.gz", b"\n".join(_run(release, scratch, logs.logs())))
    copytree(folder / "events-state", scratch / "events-state")
    _write(
        folder / "later-updates.jsonl.gz",
        b"\n".join(_run(release, scratch, rests, "--state", scratch / "events-state")),
    )

    for name, rows in {"first.csv": (0, 700), "second.csv": (700, 1_200)}.items():
        (scratch / name).write_text(logs.table(*rows))
    run_command("run", scratch / "first.csv", *TABLE_FLAGS, "--state", folder / "table-state", source=release)
    copytree(folder / "table-state", scratch / "table-state")
    later = run_command(
        "run", scratch / "second.csv", *TABLE_FLAGS, "--state", scratch / "table-state", source=release
    )
    _write(folder / "later-table-updates.jsonl.gz", b"\n".join(later))
    for lock in folder.glob("*/lock"):
        lock.unlink()


def topic_log():
    """Events that a snapshot holds, those to replay, with a key and without, and those to come."""
    events = logs.logs()
    names = ("predictive ranked", "granularity amount")
    parts = slice(0, 300), slice(300, 500), slice(500, None)
    held, replayed, later = (
        [(name.encode(), encode(e)) for name in names for e in events[name][part]] for part in parts
    )
    keyless = [(None, encode(event | {"dataset": "keyless"})) for event in events["entropy ranked"][1:200]]
    return [*held, (b"bad", b"junk")], replayed, keyless, later


def store_topics(release, folder):
    """The worker is killed with events to replay, and the bridge with a label that waits for its row."""
    held, replayed, keyless, _ = topic_log()
    with running(SingleNode()) as broker, closing(Cluster(Connection(broker.address, "old"))) as cluster:
        rows, labels = (
            topics.ensure_topic(cluster.admin, f"old.{name}", 1, {}).name for name in ("rows", "labels")
        )
        cluster.send(held)
        worker = cluster.worker(source=release)
        cluster.wait_until_processed()
        worker.stop().start()
        cluster.write_to(rows, logs.source_rows(0, 200))
        cluster.write_to(labels, [(b"300", b'{"y": 7}')])
        with closing(
            Bridge(cluster.connection, [rows, "--modifications", labels, *BRIDGING], source=release)
        ):
            wait_until(lambda: worker.metric("rows").get("bridged") == 200)
        cluster.send(replayed)
        cluster.send(keyless, partition=topics.home_partition("keyless", 2))
        cluster.wait_until_processed()
        worker.kill()
        dump = {}
        for name in (name for name in cluster.admin.list_topics() if name.startswith("old.")):
            topic, kind = topics.describe_topic(cluster.admin, name), name.removeprefix("old.")
            dump[kind] = {
                "id": topic.id,
                "config": {key: topic.config[key] for key in topic.own_settings},
                "ends": [end for _, end in sorted(cluster.ends(kind).items())],
                "records": [[r.partition, r.offset, r.key, r.value, r.headers] for r in cluster.read(kind)],
            }
    _write(folder / "topics.msgpack.gz", msgspec.msgpack.encode(dump))


def _write(path, contents):
    path.write_bytes(gzip.compress(contents, mtime=0))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        release, folder = check_out(sys.argv[1], Path(scratch)), Path(__file__).with_name(sys.argv[1])
        folder.mkdir(exist_ok=True)
        store_files(release, Path(scratch), folder)
        store_topics(release, folder)
