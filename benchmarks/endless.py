"""Streams that keep bringing new columns, classes and categories: `python -m benchmarks.endless`."""

import argparse
import pickle
import re
import sysconfig
import time
from functools import partial
from pathlib import Path
from random import Random

import numpy as np
import psutil
from river import feature_extraction, feature_selection, stats

from benchmarks.speed.timing import medians, one_core, seconds
from stream_fs import Dataset
from stream_fs.river import ReductSelector

WINDOW, FEATURES, CHUNK, PARTS = 10_000, 10, 1_000, 10
#: Sentences to take from each library's docstrings. The label is the library.
SENTENCES = {"sklearn": 4_300, "aiokafka": 700}


def changing(first, rng):
    """A feature gives way every 20,000 rows, classes every 5,000, a category every 100 and a tag every 5."""
    names = [f"x{first // 20_000 + place}" for place in range(FEATURES)]
    cells, noise = rng.random((CHUNK, FEATURES)), rng.random(CHUNK) < 0.1
    labels = ((cells[:, 3] + cells[:, 4] > 1) ^ noise).tolist()
    return [
        {
            "op": "add",
            "id": row,
            "values": dict(zip(names, values, strict=True))
            | {"shop": f"shop {row // 100 + row % 7}", f"tag{row // 5}": 1},
            "label": f"{first // 5_000} {label}",
        }
        for row, values, label in zip(range(first, first + CHUNK), cells.tolist(), labels, strict=True)
    ]


def run_for_ever(events, method):
    dataset, rng, spent = Dataset(window=WINDOW, method=method), np.random.default_rng(0), 0.0
    print("events, processor µs each, resident MiB, snapshot KiB, columns, rows")
    for first in range(0, events, CHUNK):
        chunk = changing(first, rng)
        started = time.process_time()
        dataset.apply(chunk)
        spent += time.process_time() - started
        dataset.alerts()
        if (first + CHUNK) % (events // PARTS) == 0:
            resident, stored = psutil.Process().memory_info().rss >> 20, len(pickle.dumps(dataset)) >> 10
            each, spent = round(1e6 * spent * PARTS / events, 1), 0.0
            print(first + CHUNK, each, resident, stored, len(dataset.types), dataset.rows, flush=True)


def sentences():
    labelled = []
    for library, count in SENTENCES.items():
        sources = sorted(Path(sysconfig.get_path("purelib"), library).rglob("*.py"))
        texts = [text for path in sources for text in re.findall(r'(?s)"""(.*?)"""', path.read_text("utf-8"))]
        parts = {" ".join(part.split()) for text in texts for part in re.split(r"\.\s", text)}
        short = sorted(part for part in parts if 30 < len(part) < 200)
        labelled += [(part, library == "aiokafka") for part in Random(0).sample(short, count)]
    Random(0).shuffle(labelled)
    return labelled


def race_on_words():
    texts, words = sentences(), feature_extraction.BagOfWords()
    bags = [(words.transform_one(text), label) for text, label in texts]

    def learn(make, rows):
        model = make()
        return seconds(lambda: [model.learn_one(x, y) for x, y in rows])

    selectors = ReductSelector, partial(feature_selection.SelectKBest, stats.PearsonCorr(), k=10)
    learn(ReductSelector, bags)
    print(
        f"{len(texts):,} texts, {len({word for bag, _ in bags for word in bag}):,} words: ours, SelectKBest"
    )
    pipelines = (partial(learn, lambda make=make: words | make(), texts) for make in selectors)
    print("in a pipeline: {:.2f} s, {:.2f} s".format(*medians(*pipelines)))
    print(
        "learn_one alone: {:.2f} s, {:.2f} s".format(
            *medians(*(partial(learn, make, bags) for make in selectors))
        )
    )
    print(f"{psutil.Process().memory_info().rss >> 20} MiB resident")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000_000, help="0 for the words alone")
    parser.add_argument("--method", default="predictive")
    options = parser.parse_args()
    with one_core():
        race_on_words()
        run_for_ever(options.events, options.method)
