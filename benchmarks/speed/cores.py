"""Selecting on one core, and on all of them."""

from benchmarks.speed.timing import medians, one_core, readable, seconds
from benchmarks.speed.workloads import block_of, planted
from stream_fs import Dataset


def figures():
    for method, rows, features in (("predictive", 100_000, 500), ("entropy", 20_000, 40)):
        block, found = block_of(*planted(rows, features)), set()

        def timed(method=method, block=block, found=found):
            return seconds(lambda: found.add(Dataset(method=method).load_blocks([block]).features))

        def alone(timed=timed):
            with one_core():
                return timed()

        Dataset(method=method).load_blocks([block_of(*planted(300, 4))])
        one, both = medians(alone, timed)
        assert len(found) == 1
        yield (
            f"selecting, {method}, {rows:,} rows × {features}",
            f"{readable(one)} on one core, {readable(both)} on all",
            "uses both",
        )
