"""How soon alerts name a planted fault and how seldom they are false, and what they say of real streams.

python -m benchmarks.alerts DATA [DATA ...] [--seeds N ...] [--parts NAME ...]
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.alerts import adwin, cost, planted, real
from benchmarks.alerts.planted import WINDOW
from benchmarks.public_data import load_sets
from benchmarks.tomorrow.streams import WINDOWS

PARTS = ("faults", "stationary", "real", "cost")
#: For each seed and kind of stationary stream.
STATIONARY_EVENTS = 25_000


def delays(seeds: list[int]) -> Iterator[dict]:
    """Ours is the first alert of the right kind. ADWIN's is its first alarm, which names no cause."""
    for fault, kind in planted.FAULTS.items():
        for seed in seeds:
            for number, rule in enumerate(planted.RULES):
                own_seed = seed * (len(planted.RULES) + 1) + number
                start = int(np.random.default_rng([own_seed, 1]).integers(2 * WINDOW, 3 * WINDOW))
                stream = planted.faulty(fault, rule, own_seed, start, start + WINDOW)
                raised = [alert for alert in stream.alerts() if alert.state == "raised"]
                right = [alert.sequence for alert in raised if alert.kind == kind and alert.sequence > start]
                theirs = adwin.alarms(stream)
                early = sum(event <= start for event in theirs)
                for detector, events, others in (
                    ("stream-fs", right, len(raised) - bool(right)),
                    ("ADWIN", theirs[early:], early),
                ):
                    delay = events[0] - start if events else np.nan
                    yield {"fault": fault, "detector": detector, "delay": delay, "others": others}


def false_alarms(seeds: list[int]) -> Iterator[dict]:
    for name, make in planted.STATIONARY.items():
        for seed in seeds:
            stream = make(np.random.default_rng(seed), STATIONARY_EVENTS)
            ours, exact = (
                sum(alert.state == "raised" for alert in stream.alerts(method=method))
                for method in ("predictive", "granularity")
            )
            yield {
                "stream": name,
                "events": STATIONARY_EVENTS,
                "predictive": ours,
                "granularity": exact,
                "ADWIN": len(adwin.alarms(stream)),
            }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+", help="folders of public data sets")
    parser.add_argument(
        "--seeds", type=int, nargs="+", default=range(100, 105), help="alerts were tuned on those below 100"
    )
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    if "faults" in options.parts:
        trials = pd.DataFrame(delays(options.seeds)).groupby(["fault", "detector"], sort=False)
        table = trials["delay"].agg(trials="size", found="count", median="median", mean="mean", slowest="max")
        print(
            table.assign(others=trials["others"].sum()).round().to_string(na_rep=""), end="\n\n", flush=True
        )
    if "stationary" in options.parts:
        # Twice the seeds, as false alarms are rare.
        seeds = [seed + step for seed in options.seeds for step in (0, 1000)]
        table = pd.DataFrame(false_alarms(seeds)).groupby("stream", sort=False).sum()
        print(pd.concat([table, table.sum().to_frame("all").T]).to_string(), end="\n\n", flush=True)
    if "real" in options.parts:
        for public in load_sets(options.data, WINDOWS):
            alerts = real.alerts(public)
            raised = sum(alert.state == "raised" for alert in alerts)
            print(f"{public.name}: {raised} raised in {len(public.frame):,} events", flush=True)
            for alert in alerts:
                print(f"{alert.sequence:>9,} {alert.state:<7} {alert.kind:<16} {alert.text}")
    if "cost" in options.parts:
        for public in load_sets(options.data, WINDOWS):
            print(f"{public.name}: {cost.share(public):.0%} of the time in add", flush=True)


if __name__ == "__main__":
    main()
