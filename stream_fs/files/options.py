"""What a user can say about a file. None means that the reader works it out, or asks."""

from collections.abc import Sequence
from dataclasses import dataclass

from stream_fs.errors import InputError
from stream_fs.messages.cells import DATE_ORDERS, DECIMAL_MARKS

FORMATS = ("csv", "parquet", "jsonl", "arff", "xlsx", "msgpack")


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    label: str | int | None = None
    unlabelled: bool = False
    id: str | int | None = None
    file_format: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    delimiter: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    missing: Sequence[str] = ()
    text_encoding: str = "utf-8"
    sheet: str | None = None

    def __post_init__(self) -> None:
        if isinstance(self.missing, str):
            object.__setattr__(self, "missing", (self.missing,))
        for name, allowed in (
            ("file_format", FORMATS),
            ("decimal", DECIMAL_MARKS),
            ("date_order", DATE_ORDERS),
        ):
            if getattr(self, name) not in (None, *allowed):
                raise InputError(f"{name} must be one of {', '.join(allowed)}")
