"""The worker against Quix Streams, its latency, two workers against one, and its memory.

    python -m benchmarks.worker

It needs Java and Maven.
A round is timed from when a paused process is let go at a filled topic until it has put out its last report.
Each process has one core, and snapshots are taken as often as the worker ever takes them.
"""

import re
import signal
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from confluent_kafka import Producer

from stream_fs import Client
from stream_fs.engine.processor import Processor
from stream_fs.kafka.connection import Connection
from stream_fs.kafka.topics import EVENTS, home_partition
from tests.kafka.brokers import running
from tests.kafka.cluster import Cluster
from tests.kafka.nodes import SingleNode
from tests.kafka.streams import by_dataset, log_of, uninterrupted

FEATURES, WINDOW = 40, 10_000
WARM_UP_ROWS, ROUND_ROWS, ROUNDS = 15_000, 60_000, 3  # For each of the two datasets.
LATENCY_SECONDS, TICK_SECONDS = 5, 0.005
FLAGS = ("--window", WINDOW, "--snapshot-work", 0, "--snapshot-age", 0, "--session-timeout", 120)
REPORT = {"op": "report"}
CORES = psutil.Process().cpu_affinity()


def named_on(partition, stem):
    return next(name for n in count() if home_partition(name := f"{stem}-{n}", 2) == partition)


DATASETS = [named_on(partition, "table") for partition in range(2)]
PROBES = [named_on(partition, "probe") for partition in range(2)]


def adds(first, rows, rng, features=FEATURES):
    """Four of the features decide the label, and a tenth of the labels are flipped."""
    cells = rng.random((rows, features))
    labels = (cells[:, :4].sum(axis=1) > 2) ^ (rng.random(rows) < 0.1)
    names = [f"f{column}" for column in range(features)]
    for number, (row, label) in enumerate(zip(cells.tolist(), labels.tolist(), strict=True), first):
        yield {"op": "add", "id": number, "values": dict(zip(names, row, strict=True)), "label": int(label)}


def make_rounds():
    rng, rounds, first = np.random.default_rng(0), [], 0
    for rows in [WARM_UP_ROWS, *[ROUND_ROWS] * ROUNDS]:
        logs = [log_of(name, [*adds(first, rows, rng), REPORT]) for name in DATASETS]
        rounds.append([message for pair in zip(*logs, strict=True) for message in pair])
        first += rows
    return rounds


class Bench:
    def __init__(self, broker, cluster):
        self.broker, self.cluster = broker, cluster
        self.topic = cluster.create_topics()[EVENTS].name
        # librdkafka, because a Python producer would take a whole core at these rates.
        self._producer = Producer(
            {"bootstrap.servers": broker.address, "queue.buffering.max.messages": 0, "log_level": 0}
        )
        self._sent = 0

    def workers(self, number):
        workers = [self.cluster.worker(*FLAGS, fault=None) for _ in range(number)]
        for worker, core in zip(workers, CORES, strict=False):
            pin(worker.process, core)
        return [worker.wait_until_serving(2 // number) for worker in workers]

    def queue(self, log):
        for key, value in log:
            self._producer.produce(self.topic, value, key, home_partition(key.decode(), 2))
        self._producer.poll(0)
        self._sent += len(log)

    def fill(self, log):
        self.queue(log)
        self._producer.flush()

    def wait_for_commit(self):
        while sum(self.cluster.committed().values()) < self._sent:
            assert all(worker.process.poll() is None for worker in self.cluster.workers)
            time.sleep(TICK_SECONDS)

    def listen(self, reports):
        """A future of that many reports, each with the time at which it came."""

        def follow():
            with closing(Client(self.cluster.connection).updates()) as updates:
                wanted = (update for update in updates if update.dataset in PROBES)
                return [(time.perf_counter(), update) for update in islice(wanted, reports)]

        return ThreadPoolExecutor(1).submit(follow)

    def cpu_seconds_of_broker(self):
        return sum(psutil.Process(self.broker.process.pid).cpu_times()[:2])


@contextmanager
def fresh_bench():
    with running(SingleNode(flags=())) as broker, closing(Cluster(Connection(broker.address))) as cluster:
        yield Bench(broker, cluster)


def pin(process, core):
    for thread in psutil.Process(process.pid).threads():
        psutil.Process(thread.id).cpu_affinity([core])


def tell(processes, number):
    for process in processes:
        process.send_signal(number)


def time_round(processes, wait):
    started = time.perf_counter()
    tell(processes, signal.SIGCONT)
    wait()
    seconds = time.perf_counter() - started
    tell(processes, signal.SIGSTOP)
    return seconds


def measure_workers(bench, number, rounds, expected):
    """Events a second, the broker's share of the processor time, and how many snapshots were taken."""
    workers = bench.workers(number)
    processes, rates, shares = [worker.process for worker in workers], [], []

    def cpu_seconds():
        own = sum(sum(psutil.Process(process.pid).cpu_times()[:2]) for process in processes)
        return np.array([bench.cpu_seconds_of_broker(), own])

    tell(processes, signal.SIGSTOP)
    for log in rounds:
        bench.fill(log)
        before = cpu_seconds()
        rates.append(len(log) / time_round(processes, bench.wait_for_commit))
        spent = cpu_seconds() - before
        shares.append(spent[0] / spent.sum())
    assert by_dataset(bench.cluster.updates()) == expected
    snapshots = sum(len(worker.logged("snapshot stored")) for worker in workers)
    return statistics.median(rates[1:]), statistics.median(shares[1:]), snapshots


def measure_peer(bench, rounds):
    """Events a second, on a topic filled in the same way with the same messages."""
    command = [sys.executable, "-Wignore", "-m", "benchmarks.quix_peer", bench.broker.address, bench.topic]
    rates, learnt = [], []
    with TemporaryDirectory() as folder, subprocess.Popen([*command, folder], stdout=subprocess.PIPE) as peer:
        try:
            pin(peer, CORES[0])
            for log in rounds:
                bench.fill(log)
                rates.append(
                    len(log)
                    / time_round([peer], lambda: learnt.extend(int(peer.stdout.readline()) for _ in DATASETS))
                )
        finally:
            peer.kill()
    assert learnt[-1] == WARM_UP_ROWS + ROUNDS * ROUND_ROWS
    return statistics.median(rates[1:])


def measure_latency(bench, rounds, rate):
    """Milliseconds from sending a `report` until a subscriber has it, sorted.

    The reports are for empty datasets that queue behind the load, one on each partition at every tick.
    """
    load = [message for log in rounds[1:] for message in log[: -len(DATASETS)]][: int(rate * LATENCY_SECONDS)]
    probes = [message for name in PROBES for message in log_of(name, [REPORT])]
    step = max(1, round(rate * TICK_SECONDS))
    ticks = range(0, len(load), step)
    bench.workers(1)
    reports = bench.listen((1 + len(ticks)) * len(probes))
    bench.fill(rounds[0] + probes)
    bench.wait_for_commit()

    started, due = time.perf_counter(), []
    for first in ticks:
        # Counted from when it was due, so that a sender that falls behind cannot hide a pause.
        due.append(started + first / rate)
        time.sleep(max(0, due[-1] - time.perf_counter()))
        bench.queue(load[first : first + step] + probes)
    timed = [(arrival, update) for arrival, update in reports.result(300) if update.version > 1]
    return np.sort([1000 * (arrival - due[update.version - 2]) for arrival, update in timed])


def measure_memory(bench):
    """Peak resident MiB, with 1,000 datasets of 200 rows and 16 features."""
    [worker], rng = bench.workers(1), np.random.default_rng(0)
    for number in range(1_000):
        bench.queue(log_of(f"small-{number}", [*adds(0, 200, rng, features=16), REPORT]))
    bench.fill([])
    bench.wait_for_commit()
    assert [update.rows for update in bench.cluster.updates() if update.reason == "report"] == [200] * 1_000
    status = Path(f"/proc/{worker.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) / 1024


def main():
    rounds = make_rounds()
    whole = [message for log in rounds for message in log]
    expected = by_dataset(uninterrupted(whole, Processor({"window": WINDOW})))
    with fresh_bench() as bench:
        one, broker_with_one, snapshots = measure_workers(bench, 1, rounds, expected)
    with fresh_bench() as bench:
        two, broker_with_two, _ = measure_workers(bench, 2, rounds, expected)
    with fresh_bench() as bench:
        peer = measure_peer(bench, rounds)
    with fresh_bench() as bench:
        delays = measure_latency(bench, rounds, one / 2)
    with fresh_bench() as bench:
        mebibytes = measure_memory(bench)

    median, p99 = np.percentile(delays, [50, 99])
    rows = [
        ("one worker", f"{one:,.0f} events/s, with {snapshots} snapshots", ""),
        ("Quix Streams with River's SelectKBest", f"{peer:,.0f} events/s", ""),
        ("worker against Quix Streams", f"{one / peer:.1f}x", "5x"),
        ("two workers on two cores", f"{two:,.0f} events/s, {two / one:.2f}x one", ""),
        (
            "broker's share of processor time",
            f"{broker_with_one:.0%} with one, {broker_with_two:.0%} with two",
            "",
        ),
        (f"latency at {one / 2:,.0f} events/s", f"median {median:.0f} ms, 99th percentile {p99:.0f} ms", ""),
        ("longest wait, repairs and snapshots included", f"{delays[-1]:.0f} ms", ""),
        ("peak memory with 1,000 small datasets", f"{mebibytes:.0f} MiB", "1,024 MiB"),
    ]
    print(f"{FEATURES} features, window {WINDOW:,}, default method. {SingleNode.description}.\n")
    print("| measure | result | target |\n|---|---|---|")
    for row in rows:
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
