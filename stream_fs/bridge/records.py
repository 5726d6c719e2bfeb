"""A map that is part of the bridge's stored state, one record to an entry."""

from collections import OrderedDict
from collections.abc import Mapping

import msgspec

_ERASED_PER_STEP = 1_000


class Records[Value]:
    """`entries` are in the order of their last write. Clearing begins a generation, and erases by degrees."""

    def __init__(
        self, name: str, kind: type[Value], stored: Mapping[bytes, bytes], generations: dict[str, int]
    ) -> None:
        self._name, self._prefix, self._generations = name, f"{name}/".encode(), generations
        self.entries: OrderedDict[str, Value] = OrderedDict()
        self._changed: dict[str, None] = {}
        self._outdated: list[str] = []
        current = generations.setdefault(name, 0)
        decode = msgspec.msgpack.Decoder(tuple[int, kind]).decode  # type: ignore[valid-type]
        for record, data in stored.items():
            if record.startswith(self._prefix):
                key, (generation, value) = record.removeprefix(self._prefix).decode(), decode(data)
                if generation == current:
                    self.entries[key] = value
                else:
                    self._outdated.append(key)

    def put(self, key: str, value: Value) -> None:
        self.entries[key] = value
        self.entries.move_to_end(key)
        self._changed.pop(key, None)
        self._changed[key] = None

    def pop(self, key: str) -> Value:
        self._changed[key] = None
        return self.entries.pop(key)

    def clear(self) -> None:
        self._generations[self._name] += 1
        self._outdated += self.entries
        self.entries.clear()

    def take_changes(self) -> dict[bytes, bytes | None]:
        """The records to write, with None to erase."""
        generation, entries = self._generations[self._name], self.entries
        keys = [key for key in self._outdated[-_ERASED_PER_STEP:] if key not in entries] + [*self._changed]
        del self._outdated[-_ERASED_PER_STEP:]
        self._changed = {}
        return {
            self._prefix + key.encode(): (
                msgspec.msgpack.encode((generation, entries[key])) if key in entries else None
            )
            for key in keys
        }
