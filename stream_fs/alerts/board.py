"""The alerts that stand. Each is raised once, and cleared once."""

import math
from collections import deque

from stream_fs.messages.alerts import Alert, Kind
from stream_fs.messages.moments import in_iso
from stream_fs.table.table import Table


class Board:
    def __init__(self, dataset: str, table: Table, outbox: deque[Alert]) -> None:
        self._dataset, self._table, self._outbox = dataset, table, outbox
        self.raised: tuple[Alert, ...] = ()

    def find(self, *kinds: Kind) -> list[Alert]:
        return [alert for alert in self.raised if alert.kind in kinds]

    def post(self, kind: Kind, features: tuple[str, ...], text: str) -> None:
        """Does nothing if it stands already."""
        if not any(alert.features == features for alert in self.find(kind)):
            self.raised += (self._send(kind, features, text, is_raised=True),)

    def clear(self, kind: Kind, features: tuple[str, ...], text: str) -> None:
        """Does nothing if it does not stand."""
        for alert in self.find(kind):
            if alert.features == features:
                self.raised = tuple(other for other in self.raised if other is not alert)
                self._send(kind, features, text, is_raised=False)

    def clear_all(self, alerts: list[Alert] | tuple[Alert, ...], text: str) -> None:
        for alert in alerts:
            self.clear(alert.kind, alert.features, text)

    def _send(self, kind: Kind, features: tuple[str, ...], text: str, *, is_raised: bool) -> Alert:
        now = float(self._table.clock["now"])
        alert = Alert(
            dataset=self._dataset,
            sequence=int(self._table.counters["sequence"]),
            kind=kind,
            features=features,
            state="raised" if is_raised else "cleared",
            text=text,
            time=None if math.isnan(now) else in_iso(now),
        )
        self._outbox.append(alert)
        return alert
