"""Where bytes come from: a file, gzipped or not, or a pipe that may stay open."""

import codecs
import gzip
import io
import os
import queue
import shutil
import stat
import sys
import tempfile
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import xxhash

from stream_fs.errors import InputError
from stream_fs.messages.codec import is_msgpack

PIECE_BYTES = 4 * 2**20
_GZIP = b"\x1f\x8b"
_SUFFIXES = {
    **dict.fromkeys([".csv", ".tsv", ".tab"], "csv"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".xlsx", ".xlsm"], "xlsx"),
    ".msgpack": "msgpack",
    ".arff": "arff",
}
_FIRST_BYTES = {b"PAR1": "parquet", b"PK\x03\x04": "xlsx", b"{": "jsonl", b"@relation": "arff", b"% ": "arff"}


class _Pipe(io.RawIOBase):
    """Gives all that has arrived: large pieces from a busy pipe, and single lines from a slow one."""

    def __init__(self, descriptor: int, on_idle: Callable[[], None]) -> None:
        self._arrived: queue.Queue[bytes | OSError] = queue.Queue(64)
        self._held = bytearray()
        self._ended = False
        self._on_idle = on_idle
        threading.Thread(target=self._receive, args=[descriptor], daemon=True).start()

    def _receive(self, descriptor: int) -> None:
        try:
            while piece := os.read(descriptor, 2**16):
                self._arrived.put(piece)
            self._arrived.put(b"")
        except OSError as error:
            self._arrived.put(error)

    def _take(self, seconds: float) -> bool:
        try:
            piece = self._arrived.get(timeout=seconds)
        except queue.Empty:
            return False
        if isinstance(piece, OSError):
            raise piece
        self._held += piece
        self._ended = not piece
        return True

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._held and not self._ended and not self._take(0.25):
            self._on_idle()
        while len(self._held) < len(buffer) and not self._ended and self._take(0):
            pass
        size = min(len(buffer), len(self._held))
        buffer[:size] = self._held[:size]
        del self._held[:size]
        return size


class Source(ExitStack):
    """A path, or `-` for standard input. A file can be read many times, and a pipe once."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        super().__init__()
        self.name = "standard input" if path == "-" else os.fspath(path)
        self.path = Path(path).expanduser()
        #: Where the file lies, unless the input is a pipe or has no name.
        self.location: Path | None = None
        #: Called now and then while a pipe has nothing to give.
        self.on_idle: Callable[[], None] = lambda: None
        self._pipe: io.BufferedReader | None = None
        self._digests: dict[int | None, tuple[int, int]] = {}
        self._suffix = Path(self.path.name.lower().removesuffix(".gz")).suffix
        try:
            file = sys.stdin.buffer if path == "-" else self.enter_context(self.path.open("rb"))
        except OSError as error:
            raise InputError(f"cannot read {self.name}: {error.strerror}") from None
        regular = stat.S_ISREG(os.fstat(file.fileno()).st_mode)
        if path == "-" or not regular:
            self._pipe = io.BufferedReader(_Pipe(file.fileno(), lambda: self.on_idle()), PIECE_BYTES)
            if regular:
                self.unpack()
        else:
            self.location = self.path.absolute()

    @property
    def is_pipe(self) -> bool:
        return self._pipe is not None

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.name}: {cause}")

    @contextmanager
    def _open(self) -> Iterator[tuple[Any, Any]]:
        """The stored bytes, and the content that they hold."""
        with ExitStack() as stack:
            stored = self._pipe or stack.enter_context(self.path.open("rb"))
            try:
                yield stored, gzip.GzipFile(fileobj=stored) if stored.peek(2)[:2] == _GZIP else stored
            except (EOFError, zlib.error, gzip.BadGzipFile) as error:
                raise self.error(f"the gzip data is damaged or cut short ({error})") from None

    def unpack(self) -> None:
        """Makes `path` a plain file that holds the whole content."""
        with self._open() as (stored, content):
            if self.is_pipe or content is not stored:
                copy = Path(self.enter_context(tempfile.TemporaryDirectory()), "content")
                with copy.open("wb") as file:
                    shutil.copyfileobj(content, file)
                self.path, self._pipe = copy, None

    def start(self) -> bytes:
        """The first bytes of the content, which stay unread."""
        with self._open() as (stored, content):
            if not self.is_pipe:
                return content.read(2**16)
            start = stored.peek(1)[: 2**16]
            return start if content is stored else zlib.decompressobj(wbits=31).decompress(start, 2**16)

    def file_format(self) -> str:
        if self._suffix in _SUFFIXES:
            return _SUFFIXES[self._suffix]
        start = self.start().removeprefix(codecs.BOM_UTF8).lstrip()
        for first_bytes, name in _FIRST_BYTES.items():
            if start.lower().startswith(first_bytes.lower()):
                return name
        return "msgpack" if is_msgpack(start) else "csv"

    def pieces(self) -> Iterator[tuple[bytes, float | None]]:
        """The content, each piece with the share of the file that has been read."""
        with self._open() as (stored, content):
            if self.is_pipe:
                while piece := content.read1(PIECE_BYTES):
                    yield piece, None
            else:
                while piece := content.read(PIECE_BYTES):
                    yield piece, stored.tell() / max(self.path.stat().st_size, 1)

    def texts(self, encoding: str) -> Iterator[tuple[str, float | None]]:
        """The same as text, with every kind of line end made a newline."""
        try:
            name = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
            "".encode(name)
        except LookupError:
            raise InputError(f"there is no text encoding {encoding!r}") from None
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(name)(), translate=True)
        try:
            for piece, share in self.pieces():
                yield decoder.decode(piece), share
            if rest := decoder.decode(b"", final=True):
                yield rest, None
        except UnicodeError:
            advice = "name its encoding with --text-encoding, such as cp1252 or utf-16"
            raise self.error(f"this is not {encoding} text; {advice}") from None

    def digest(self, size: int | None = None) -> tuple[int, int]:
        """A hash of the content, or of its first `size` bytes, and the number of bytes hashed."""
        if size not in self._digests:
            self._digests[size] = self._hash(size)
        return self._digests[size]

    def _hash(self, size: int | None) -> tuple[int, int]:
        hashed, count = xxhash.xxh3_64(), 0
        for piece, _ in self.pieces():
            part = piece if size is None else piece[: size - count]
            hashed.update(part)
            count += len(part)
            if count == size:
                break
        return hashed.intdigest(), count
