"""Counts rejected events, and keeps the newest."""

from bisect import insort
from dataclasses import dataclass, field
from operator import itemgetter

from stream_fs.limits import MAX_NAME_LENGTH
from stream_fs.page.answers import Rejection, Rejections, timestamp

_MAX_TEXT = 500
_KEPT_OF_ALL = 100
_KEPT_OF_ONE = 20


@dataclass
class _Tally:
    most: int
    total: int = 0
    #: By time, since partitions are read one after another.
    newest: list[tuple[float, Rejection]] = field(default_factory=list)

    def add(self, time: float, rejection: Rejection) -> None:
        self.total += 1
        insort(self.newest, (time, rejection), key=itemgetter(0))
        del self.newest[: -self.most]


class Rejected:
    """Any sender can make up names, so only `max_names` of them are counted apart."""

    def __init__(self, max_names: int = 5_000) -> None:
        self._max_names = max_names
        self.clear()

    def clear(self) -> None:
        self._all = _Tally(_KEPT_OF_ALL)
        self._by_name: dict[str, _Tally] = {}
        self._has_overflowed = False

    def add(self, dataset: str | None, cause: str, where: str, time: float) -> None:
        dataset = dataset and dataset[:MAX_NAME_LENGTH]
        rejection = Rejection(
            time=timestamp(time), dataset=dataset, cause=cause[:_MAX_TEXT], where=where[:_MAX_TEXT]
        )
        self._all.add(time, rejection)
        if dataset and (dataset in self._by_name or len(self._by_name) < self._max_names):
            self._by_name.setdefault(dataset, _Tally(_KEPT_OF_ONE)).add(time, rejection)
        elif dataset:
            self._has_overflowed = True

    def answer(self, dataset: str | None = None) -> Rejections:
        """Of one dataset, or of all."""
        if dataset is None:
            tally, counts = self._all, {name: tally.total for name, tally in self._by_name.items()}
        else:
            tally = self._by_name.get(dataset, _Tally(0))
            counts = {dataset: tally.total} if tally.total else {}
        overflow = f"rejections name over {self._max_names:,} datasets, and the rest are not counted apart"
        return Rejections(
            rejections=[rejection for _, rejection in tally.newest],
            total=tally.total,
            counts=counts,
            notes=[overflow] if self._has_overflowed and dataset not in self._by_name else [],
        )
