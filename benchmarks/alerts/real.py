"""Real streams, as they are."""

from benchmarks.public_data import PublicSet
from benchmarks.tomorrow.streams import WINDOWS, settings_of
from stream_fs import Alert, Dataset
from stream_fs.files.options import TableOptions
from stream_fs.files.whole import read_table


def alerts(public: PublicSet) -> list[Alert]:
    frame = public.frame[[*public.features, public.label]]
    whole = read_table(frame, TableOptions(label=public.label), settings_of(public))
    dataset = Dataset(window=WINDOWS[public.name], **whole.settings)
    dataset.add_block(whole.block)
    return dataset.alerts()
