"""What must hold for any bytes. Each target raises only if the product is at fault."""

import io
import tempfile
from contextlib import suppress
from pathlib import Path

from stream_fs.engine.processor import Processor
from stream_fs.errors import StreamFSError
from stream_fs.files.options import TableOptions
from stream_fs.files.script import Script, as_messages
from stream_fs.files.source import Source
from stream_fs.messages.blocks import Block
from stream_fs.messages.codec import encode
from tests.cli.commands import adds, as_lines, loans

_ROWS = loans(6)
_EVENTS = [
    {"op": "configure", "settings": {"window": "2d", "time": "at", "keep": ["late"], "ignore": ["c*,NaN"]}},
    {
        "op": "configure",
        "settings": {"columns": {"rate": {"type": "numeric", "range": [0, 9]}}, "group": "city"},
    },
    {
        "op": "upsert",
        "dataset": "a",
        "id": 1,
        "values": {"at": "2024-01-05T10:30Z", "b": float("nan")},
        "label": 2,
    },
    {"op": "batch", "events": [*adds(_ROWS[:2]), {"op": "delete", "id": 1}]},
    {"op": "modify", "id": "c0-1", "values": {"rate": "$1,234.50", "late": "2 days 03:00:00"}, "label": None},
]
_TEXT = _ROWS.write_csv().encode()
_ARFF = b"""@relation r
@attribute a real % b
@attribute 'c' date
@attribute y {n,'y'}
@data
1,?,n
{0 4,2 y}
"""


def events(content: bytes) -> None:
    """Each line is a message. What comes of them can be published, stored and restored."""
    processor, file = Processor({"method": "entropy"}), io.BytesIO()
    encode(processor.process([(b"a", line) for line in [*content.split(b"\n"), b'{"op": "report"}']]))
    processor.write(file, {})
    Processor.read(io.BytesIO(file.getvalue()))


def files(content: bytes) -> None:
    """A file, in the format that its first bytes show, is turned into messages or refused with a cause."""
    with tempfile.TemporaryDirectory() as folder, suppress(StreamFSError):
        (path := Path(folder, "input")).write_bytes(content)
        with Source(path) as source:
            for step in Script(source, TableOptions(label=-1), {}, "a", str).steps():
                assert not isinstance(step.work, Block) or len(step.work.ids) == len(step.lines)
                list(as_messages(step, "a"))


#: Sound inputs for each target to start from.
SEEDS = {
    events: [as_lines(_EVENTS), *(encode(event, kind) for event in _EVENTS for kind in ("json", "msgpack"))],
    files: [
        _TEXT,
        b'Export\n\nday;sum;y\n;kg;\n01/02/2024;1.234,5;"a;\nb"\n13/02/2024 8:30 PM;(3%);c\nTotal;7;\n',
        _ROWS.write_ndjson().encode() + b'{"at": {"city": [1]}, "y": 1.234}\n',
        _ARFF,
        as_lines(_EVENTS),
        b"".join(encode(event, "msgpack") for event in _EVENTS),
    ],
}
