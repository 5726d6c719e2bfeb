"""`select` on a frame in memory, against scikit-rough, fast-select's ReliefF and fuzzy-rough-learn's FRFS."""

import json
import os
import subprocess
import tempfile
import warnings
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numba
import numpy as np
import pandas as pd
from fast_select import ReliefF

from benchmarks.public_data import PublicSet, load_set, set_names
from benchmarks.speed.timing import Race, medians, readable, seconds
from benchmarks.speed.workloads import names_for, planted
from stream_fs import select

PEER_PYTHON = os.environ.get("PEER_PYTHON", ".venv-peers/bin/python")
#: FRFS holds several arrays of rows × rows × features floats, which past this many outgrow 16 GiB.
FRFS_CELLS = 500_000_000
#: ReliefF's time grows with the square of the rows, so on a larger set it gets only this many of them.
RELIEFF_ROWS = 20_000
#: Rows, features and labels.
GENERATED = ((500, 25, 3), (2_000, 200, 2), (30_000, 12, 5))
#: A select from this few rows shows the fixed work: reading the frame, building a table, wording an update.
FEW_ROWS = 6


@contextmanager
def _peer_process():
    command = [PEER_PYTHON, Path(__file__).with_name("peer_process.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process, tempfile.TemporaryDirectory() as folder:

        def time_peer(peer, cells, labels):
            np.savez(Path(folder, "table"), cells=cells, labels=labels)
            print(peer, Path(folder, "table.npz"), file=process.stdin, flush=True)
            elapsed, size = json.loads(process.stdout.readline())
            assert size
            return elapsed, size

        yield time_peer


def _numbers(public):
    """Peers take neither text nor missing cells."""
    frame = public.frame[public.features].apply(
        lambda column: (
            column.fillna(column.median()) if column.name in public.numeric else column.factorize()[0]
        )
    )
    return frame.astype(float), public.frame[public.label].factorize()[0]


def _binned(public):
    """Five equal-width bins for each numeric column. A missing cell has a code of its own."""
    return public.frame[public.features].apply(
        lambda column: (pd.cut(column, 5) if column.name in public.numeric else column).factorize()[0] + 1
    )


def _tables(data):
    for rows, features, labels in GENERATED:
        cells, classes = planted(rows, features, seed=rows, labels=labels)
        frame = pd.DataFrame(cells, columns=names_for(cells))
        yield PublicSet(
            f"generated, {rows:,} × {features}", frame.assign(**{"class": classes}), "class", list(frame), []
        )
    for name in set_names(data) if data else ():
        yield load_set(data, name)


def _ours(frame, reducts, **settings):
    return seconds(lambda: reducts.add(select(frame, label="class", **settings).features))


def _relieff(cells, labels):
    with warnings.catch_warnings(action="ignore"):  # It warns of classes with fewer rows than neighbours.
        return seconds(lambda: ReliefF(5, n_neighbors=10, backend="cpu", n_jobs=1).fit(cells, labels)), None


def _races(case, frame, contenders, peer, target):
    """`contenders` has our settings for each line of work. They all race the same runs of the peer.

    The peer gives its time, and how many features it chose, or None if it only ranks them.
    """
    reducts, peer_sizes = {work: set() for work in contenders}, set()
    ours = [partial(_ours, frame, reducts[work], **settings) for work, settings in contenders.items()]

    def theirs():
        elapsed, size = peer()
        peer_sizes.update([size] if size else [])
        return elapsed

    for warm_up in ours:
        warm_up()
    *times, peer_time = medians(*ours, theirs)
    for (work, settings), elapsed in zip(contenders.items(), times, strict=True):
        [reduct] = reducts[work]
        assert reduct
        race = Race(work, case, elapsed, peer_time, target)
        note = f"{len(reduct)} features" + (f", the peer {min(peer_sizes)}" if peer_sizes else "")
        if race.missed:
            [fixed] = medians(partial(_ours, frame.iloc[:: len(frame) // FEW_ROWS].copy(), set(), **settings))
            note += f"; fixed work {readable(fixed)}"
        yield race._replace(note=note)


def races(data):
    numba.set_num_threads(1)
    warm = np.random.default_rng(0).integers(0, 3, (60, 8))
    _relieff(warm.astype(float), warm[:, 0])
    with _peer_process() as time_peer:
        time_peer("scikit-rough", warm, warm[:, 0])
        for table in _tables(data):
            (numbers, labels), bins = _numbers(table), _binned(table)
            settings = {"method": "entropy", "columns": {column: {"type": "categorical"} for column in bins}}
            peer = partial(time_peer, "scikit-rough", bins.to_numpy(), labels)
            contenders = {"`select`, entropy, 5 bins / scikit-rough": settings}
            yield from _races(table.name, bins.assign(**{"class": labels}), contenders, peer, 2)

            if len(labels) >= 2000:
                some = np.random.default_rng(0).permutation(len(labels))[:RELIEFF_ROWS]
                case = table.name + f" (the peer on {RELIEFF_ROWS:,} rows)" * (len(some) < len(labels))
                peer = partial(_relieff, numbers.to_numpy()[some], labels[some])
                yield from _races(case, table.frame, {"`select`, default / ReliefF": {}}, peer, 2)

            if len(labels) * numbers.size <= FRFS_CELLS:
                varying = numbers.loc[:, numbers.nunique() > 1]
                peer = partial(time_peer, "frfs", varying.to_numpy(), labels)
                methods = ("cross-similarity", "partition-distance")
                contenders = {f"`select`, {method} / FRFS": {"method": method} for method in methods}
                yield from _races(table.name, varying.assign(**{"class": labels}), contenders, peer, 10)
