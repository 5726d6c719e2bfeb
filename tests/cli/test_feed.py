import json

import msgspec
import polars as pl
import pytest
from kafka import KafkaConsumer, TopicPartition

from stream_fs.engine.processor import Processor
from stream_fs.kafka import topics
from tests.cli.commands import ENTROPY, adds, as_lines, call, loans, updates


@pytest.fixture
def feed(connection):
    """Feeds, and returns the result and the updates that a worker would make of the whole topic."""

    def fed(*arguments, status=0):
        result = call(
            "feed", *arguments, "--brokers", connection.brokers, "--prefix", connection.prefix, status=status
        )
        topic = topics.ensure_topics(connection, [topics.EVENTS])[topics.EVENTS]
        partitions = [TopicPartition(topic.name, number) for number in range(topic.partitions)]
        consumer = KafkaConsumer(**connection.client_options(), auto_offset_reset="earliest")
        consumer.assign(partitions)
        count, messages = sum(consumer.end_offsets(partitions).values()), []
        while len(messages) < count:
            messages += [
                (record.key, record.value) for some in consumer.poll(200).values() for record in some
            ]
        consumer.close()
        outcome = Processor().process(messages)
        assert not outcome.rejections
        return result, [json.loads(msgspec.json.encode(update)) for _, update in outcome.updates]

    return fed


def test_feed_sends_what_run_applies_and_repeating_it_duplicates_nothing(feed):
    frame = loans(600, period=200).with_columns(
        pl.col("rate").replace(0.5, None), pl.col("city").replace("Oslo", "?")
    )
    frame.write_csv("loans.csv", separator=";", decimal_comma=True)
    arguments = ("loans.csv", "--label", "y", "--dataset", "loans", "--categorical", "late", *ENTROPY)
    result, fed = feed(*arguments)
    assert fed == updates("run", *arguments)
    assert call("select", *arguments[:3], *arguments[5:]).stderr in result.stderr
    assert feed(*arguments)[1][-1]["rows"] == 600


def test_feed_names_what_did_not_reach_kafka(feed, folder):
    good = adds(loans(40), dataset="loans")
    huge = {"op": "add", "dataset": "loans", "id": 1, "values": {"city": "x" * 20_000_000}}
    (folder / "good.jsonl").write_bytes(as_lines(good))
    (folder / "bad.jsonl").write_bytes(as_lines([*good[:20], "?", huge, *good[20:]]))
    result, fed = feed("bad.jsonl", *ENTROPY, status=1)
    assert "line 21: " in result.stderr and "line 22: Kafka did not accept it" in result.stderr
    assert fed == updates("run", "good.jsonl", *ENTROPY)


@pytest.mark.parametrize(
    ("flags", "cause", "count"),
    [
        (("--label", "y", "--numeric", "customer"), "column 'customer' is declared numeric", "1,100"),
        (("--label", "y", "--label-type", "numeric"), "a label is text", "1,100"),
        (("--label", "customer"), "more than 1,000 classes", "100"),
    ],
)
def test_feed_names_the_rows_that_a_worker_will_reject(connection, flags, cause, count):
    loans(1_100).write_csv("loans.csv")
    kafka = ("--brokers", connection.brokers, "--prefix", connection.prefix)
    said = call("feed", "loans.csv", *flags, *kafka, status=1).stderr
    assert cause in said and f"will reject {count} rows" in said
