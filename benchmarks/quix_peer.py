"""The worker's peer: Quix Streams running River's selector.

    python -m benchmarks.quix_peer BROKERS TOPIC FOLDER

It is given every advantage: no transactions, and selectors held in memory alone, with no state store.
For each `report` it prints how many rows it has learnt.
"""

import sys
from collections import Counter, defaultdict

import msgspec
from quixstreams import Application
from river import feature_selection, stats


def main(brokers, topic, folder):
    selectors = defaultdict(lambda: feature_selection.SelectKBest(stats.PearsonCorr(), k=10))
    learnt = Counter()

    def handle(message, key, *_):
        event = msgspec.msgpack.decode(message)
        if event["op"] == "add":
            selectors[key].learn_one(event["values"], event["label"])
            learnt[key] += 1
        elif event["op"] == "report":
            print(learnt[key], flush=True)

    app = Application(
        brokers,
        consumer_group="peer",
        auto_offset_reset="earliest",
        loglevel="ERROR",
        state_dir=folder,
    )
    app.dataframe(app.topic(topic, value_deserializer="bytes")).update(handle, metadata=True)
    app.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
