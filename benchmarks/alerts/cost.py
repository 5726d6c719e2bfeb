"""The share of `Dataset.add` that alerts take, in processor time."""

from time import thread_time
from unittest.mock import patch

from benchmarks.public_data import PublicSet
from benchmarks.tomorrow.streams import WINDOWS, settings_of
from stream_fs import Dataset
from stream_fs.alerts.watch import Watch

#: After a first window, which also loads the kernels.
MOST_WINDOWS = 5


def share(public: PublicSet) -> float:
    window, look, spent = WINDOWS[public.name], Watch.look, [0.0]
    frame = public.frame.iloc[: (MOST_WINDOWS + 1) * window]
    rows = list(enumerate(zip(frame[public.features].to_dict("records"), frame[public.label], strict=True)))
    dataset = Dataset(window=window, **settings_of(public))

    def add(rows):
        for row, (values, label) in rows:
            dataset.add(row, values, label)

    def timed_look(*arguments):
        start = thread_time()
        look(*arguments)
        spent[0] += thread_time() - start

    add(rows[:window])
    with patch.object(Watch, "look", timed_look):
        start = thread_time()
        add(rows[window:])
        return spent[0] / (thread_time() - start)
