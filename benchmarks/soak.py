"""Kills workers and brokers over a long log, and compares the updates with an uninterrupted run's.

    python -m benchmarks.soak [--kills 100] [--broker-kills 20] [--events 1000000] [--datasets 50]

It needs Java and Maven. A killed process starts with fresh memory, so memory is then measured on a worker
that is left alone.
"""

import argparse
import random
import sys
import time
from contextlib import closing

import psutil

from stream_fs.kafka.connection import Connection
from stream_fs.kafka.topics import REDUCTS
from tests.kafka.brokers import running
from tests.kafka.cluster import Cluster
from tests.kafka.nodes import SingleNode, ThreeBrokers
from tests.kafka.streams import by_dataset, drifting_log, uninterrupted

PARTITIONS = 4
# Snapshots as often as they are ever taken, so that some kills fall inside one.
FLAGS = ("--snapshot-work", 0, "--snapshot-age", 0)
MAX_GROWTH = 0.05


def portions(log, count):
    return [log[len(log) * number // count : len(log) * (number + 1) // count] for number in range(count)]


def with_kills(cluster, brokers, log, options):
    """Two workers. Each kill comes while new events wait, and one in five hands the partitions over.

    A broker is killed at such a moment too, and stays down until the next one's turn is near.
    """
    rng, handed_over = random.Random(options.seed), 0
    workers = [cluster.worker(*FLAGS), cluster.worker(*FLAGS)]
    turns = {number * options.kills // options.broker_kills + 2 for number in range(options.broker_kills)}
    for number, portion in enumerate(portions(log, options.kills), 1):
        if number + 1 in turns:
            brokers.heal()
        victim = rng.choice(workers).wait_until_serving()
        if number in turns:
            cluster.wait_until_in_sync()
        victim.pause()
        cluster.send(portion)
        victim.resume()
        time.sleep(rng.uniform(0, 0.4))
        if number in turns:
            rng.choice(brokers.brokers).kill()
            time.sleep(rng.uniform(0, 0.4))
        victim.kill()
        if rng.random() < 0.2:
            workers[1 - workers.index(victim)].wait_until_serving(PARTITIONS)
            handed_over += 1
        victim.start()
        print(f"\r{number} kills", end="", file=sys.stderr)
    print(file=sys.stderr)
    brokers.heal()
    cluster.wait_until_processed(seconds=600)
    return handed_over, len(turns & set(range(1, options.kills + 1)))


def left_alone(cluster, log):
    """Resident MiB after each tenth of the log."""
    worker, sizes = cluster.worker(*FLAGS, fault=None), []
    for portion in portions(log, 10):
        cluster.send(portion)
        cluster.wait_until_processed(seconds=600)
        sizes.append(psutil.Process(worker.process.pid).memory_info().rss / 2**20)
    return sizes


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in {
        "kills": 100,
        "broker-kills": 20,
        "events": 1_000_000,
        "datasets": 50,
        "seed": 0,
    }.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    log = drifting_log(options.events, options.datasets)
    expected = by_dataset(uninterrupted(log))

    with (
        running(ThreeBrokers()) as brokers,
        closing(Cluster(Connection(brokers.address), PARTITIONS)) as cluster,
    ):
        handed_over, broker_kills = with_kills(cluster, brokers, log, options)
        updates = cluster.updates()
        aborted = len(cluster.read(REDUCTS, "read_uncommitted")) - len(updates)
    published = by_dataset(updates)
    differing = [name for name in expected | published if published.get(name) != expected.get(name)]

    with running(SingleNode()) as broker, closing(Cluster(Connection(broker.address), PARTITIONS)) as cluster:
        sizes = left_alone(cluster, log)
    growth = max(sizes[5:]) / max(sizes[:5]) - 1

    print(brokers.description)
    print(f"{len(log):,} events in {len(expected)} datasets")
    print(f"{options.kills} worker kills, {handed_over} with a hand-over, and {broker_kills} broker kills")
    print(f"{len(updates):,} updates published, {aborted:,} more in aborted transactions")
    print(f"datasets whose updates differ from an uninterrupted run: {len(differing)}")
    print(f"resident MiB after each tenth, with no kills: {' '.join(f'{size:.0f}' for size in sizes)}")
    print(f"peak of the second half against the first: {growth:+.1%}")
    sys.exit(1 if differing or growth > MAX_GROWTH else 0)


if __name__ == "__main__":
    main()
