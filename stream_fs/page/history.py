"""What is known of each dataset, from its updates, alerts, standing and rejections."""

import time
from itertools import count
from typing import Any, Literal, NamedTuple

import msgspec

from stream_fs.messages.alerts import Alert
from stream_fs.messages.standing import Standing
from stream_fs.messages.updates import Update
from stream_fs.page.answers import Alerts, Detail, Summary, Updates, timestamp
from stream_fs.page.logs import Entry, Logs, Span
from stream_fs.page.rejections import Rejected

#: Each comes from a topic of its own, so none is in step with another.
Part = Literal["updates", "alerts", "standings", "rejections"]

# What is published in one transaction is no further apart than this.
_TRANSACTION_SECONDS = 60


class Place(NamedTuple):
    """Of a message in its topic."""

    position: int
    time: float


class _Newest(NamedTuple):
    """The parts of an update that every list of datasets needs."""

    features: tuple[str, ...] = ()
    version: int = 0
    sequence: int = 0
    rows: int = 0
    labelled: int = 0
    is_drop: bool = False


class History:
    """Keeps each dataset's newest update and report, and of older messages what the limits allow.

    Workers limit how many datasets exist. Of those that have been dropped, `max_dropped` are remembered.
    """

    def __init__(self, max_updates: int = 10_000, max_bytes: int = 32 * 2**20, max_dropped: int = 1_000):
        self.rejected = Rejected()
        self._updates, self._alerts = Logs(max_updates, max_bytes), Logs(max_updates, max_bytes // 4)
        self._newest: dict[str, _Newest] = {}
        self._reports: dict[str, bytes] = {}
        self._drops: dict[str, Entry] = {}  # The oldest comes first.
        self._raised: dict[str, dict[tuple[str, tuple[str, ...]], Alert]] = {}
        self._standings: dict[str, Standing] = {}
        self._max_dropped = max_dropped
        self._positions = count()

    def record(self, update: Update, place: Place | None = None) -> None:
        name, entry = update.dataset, self._entry(update, place)
        if (last := self._newest.get(name)) and (last.is_drop or update.version <= last.version):
            self._forget_updates(name)  # The name now belongs to a new dataset.
        self._updates.append(name, entry)
        is_drop = update.reason == "dropped"
        self._newest[name] = _Newest(
            update.features, update.version, update.sequence, update.rows, update.labelled, is_drop
        )
        if update.reason == "report":
            self._reports[name] = entry.body
        elif is_drop:
            self._note_drop(name, entry)

    def alert(self, alert: Alert, place: Place | None = None) -> None:
        self._alerts.append(alert.dataset, self._entry(alert, place))
        raised = self._raised.setdefault(alert.dataset, {})
        if alert.state == "raised":
            raised[alert.kind, alert.features] = alert
        else:
            raised.pop((alert.kind, alert.features), None)

    def stand(self, name: str, standing: Standing | None) -> None:
        if standing:
            self._standings[name] = standing
        else:
            self._standings.pop(name, None)

    def reject(self, dataset: str | None, cause: str, where: str, place: Place | None = None) -> None:
        """Notes a rejected event. `where` is its place in the input, such as "line 12"."""
        self.rejected.add(dataset, cause, where, place.time if place else time.time())

    def forget(self, part: Part) -> None:
        """For when its topic has been made again."""
        stores: dict[Part, tuple[Any, ...]] = {
            "updates": (self._updates, self._newest, self._reports, self._drops),
            "alerts": (self._alerts, self._raised),
            "standings": (self._standings,),
            "rejections": (self.rejected,),
        }
        for store in stores[part]:
            store.clear()

    def __contains__(self, name: str) -> bool:
        return name in self._newest or name in self._standings

    def names(self) -> list[str]:
        return sorted(self._newest.keys() | self._standings.keys())

    def summary(self, name: str) -> Summary:
        newest, standing = self._present(name) or _Newest(), self._standings.get(name)
        # Either may be a moment ahead of the other.
        counts = standing if standing and standing.version >= newest.version else newest
        return Summary(
            name=name,
            features=newest.features,
            version=newest.version,
            sequence=counts.sequence,
            rows=counts.rows,
            labelled=counts.labelled,
            last_event=timestamp(standing.last_event) if standing and standing.last_event else None,
            dropped=newest.is_drop,
            set_aside=standing.set_aside if standing else None,
            raised=[] if newest.is_drop else list(self._raised.get(name, {}).values()),
        )

    def detail(self, name: str) -> Detail:
        update: Any = None
        report: Any = None
        if self._present(name):
            update = msgspec.Raw(self._updates[name].entries[-1].body)
            report = msgspec.Raw(self._reports.get(name, b"null"))
        return Detail(**msgspec.structs.asdict(self.summary(name)), update=update, report=report, notes=[])

    def updates(self, name: str, span: Span) -> Updates:
        log, newest = self._updates[name], self._present(name)
        updates, stretch = log.read(span, skip=0 if newest else len(log.entries))
        # Versions count from 1, so this covers what Kafka has compacted away too.
        omitted = max(0, newest.version - len(log.entries)) if newest else 0
        return Updates(updates=updates, omitted=omitted, **stretch)

    def alerts(self, name: str, span: Span) -> Alerts:
        log, skip = self._alerts[name], 0
        if (drop := self._drops.get(name)) and not self.summary(name).dropped:
            skip = max((n for n, entry in enumerate(log.entries, 1) if _precedes(entry, drop)), default=0)
        alerts, stretch = log.read(span, skip)
        return Alerts(alerts=alerts, omitted=0 if skip else log.cut, **stretch)

    def _present(self, name: str) -> _Newest | None:
        """None also for a dataset that has begun again since a drop, and has had no update yet."""
        newest, standing = self._newest.get(name), self._standings.get(name)
        return None if standing and standing.version == 0 and newest and newest.is_drop else newest

    def _entry(self, message: Update | Alert, place: Place | None) -> Entry:
        position, published = place or (next(self._positions), time.time())
        return Entry(position, message.sequence, published, msgspec.json.encode(message))

    def _note_drop(self, name: str, entry: Entry) -> None:
        self._drops.pop(name, None)
        self._drops[name] = entry._replace(body=b"")
        if len(self._drops) > self._max_dropped:
            del self._drops[oldest := next(iter(self._drops))]
            if self._newest[oldest].is_drop:
                self._forget_updates(oldest)
                self._alerts.forget(oldest)
                self._raised.pop(oldest, None)

    def _forget_updates(self, name: str) -> None:
        self._updates.forget(name)
        self._newest.pop(name, None)
        self._reports.pop(name, None)


def _precedes(alert: Entry, drop: Entry) -> bool:
    """Whether it is of the dataset that was dropped. What the drop itself clears is sent just after it."""
    return alert.time < drop.time + _TRANSACTION_SECONDS * (alert.sequence == drop.sequence)
