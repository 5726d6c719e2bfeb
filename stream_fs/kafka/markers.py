"""Lets a consumer read past a transaction marker that compaction has emptied."""

from typing import Any


def allow_empty_markers(partition_records: Any, absence: type[Exception]) -> None:
    """Each library's class for a fetch raises `absence` there. Kafka's Java client takes it for no abort."""
    is_abort = partition_records._contains_abort_marker

    def contains_abort_marker(self: Any, batch: Any) -> bool:
        try:
            return bool(is_abort(self, batch))
        except absence:
            return False

    partition_records._contains_abort_marker = contains_abort_marker
