"""The file that holds what `stored` declares: versioned, checksummed, compressed, and streamed.

A file is MAGIC, the format's version in four bytes, and one Zstandard frame. The frame holds the
length of a msgpack header, the header, a checksum, each array's bytes, and a checksum of it all.
The header stands for each array by an extension value that gives its type and shape.
"""

import weakref
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

import msgspec
import numpy as np
import xxhash
import zstandard

from stream_fs.engine import stored
from stream_fs.engine.migrations import MIGRATIONS
from stream_fs.errors import NewerStateError, SnapshotError
from stream_fs.table.stored import Gathered

MAGIC = b"stream-fs snapshot\n"

# The version lies outside the checksums, so a higher one is taken for damage.
_MOST_FORMATS = 256
_MAX_HEADER_BYTES = 2**31
_PIECE_BYTES = 2**20
# Entropy coding gains a few percent on measured numbers, and makes restoring several times slower.
_COMPRESSION_LEVEL = -1


def checked(state: stored.StoredDataset) -> stored.StoredDataset:
    """Raises if this state would keep a whole snapshot from being written, or from being read."""
    header, _ = _header(state)
    msgspec.convert(msgspec.msgpack.decode(header, ext_hook=lambda *_: np.empty(0)), stored.StoredDataset)
    return state


def _header(contents: object) -> tuple[bytes, list[np.ndarray | Gathered]]:
    arrays: list[np.ndarray | Gathered] = []

    def set_aside(value: np.ndarray | Gathered | np.generic) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        arrays.append(value)
        return msgspec.msgpack.Ext(0, msgspec.msgpack.encode((value.dtype.str, value.shape)))

    return msgspec.msgpack.encode(contents, enc_hook=set_aside), arrays


def write(file: BinaryIO, contents: stored.Contents) -> None:
    header, arrays = _header(contents)
    file.write(MAGIC + stored.FORMAT_VERSION.to_bytes(4, "little"))
    checksum = xxhash.xxh3_128(header)
    compressor = zstandard.ZstdCompressor(level=_COMPRESSION_LEVEL).compressobj()
    file.write(compressor.compress(len(header).to_bytes(8, "little") + header + checksum.digest()))
    for array in arrays:
        for piece in _pieces(array):
            checksum.update(piece)
            file.write(compressor.compress(piece))
    file.write(compressor.compress(checksum.digest()) + compressor.flush())


def read(file: BinaryIO, wants: Callable[[str], bool] | None = None) -> stored.Contents:
    """In the present format, whichever release wrote it. Datasets that are not wanted take no memory."""
    if file.read(len(MAGIC)) != MAGIC:
        raise SnapshotError("this is not a stream-fs snapshot, or its start is damaged")
    version = int.from_bytes(file.read(4), "little")
    if stored.FORMAT_VERSION < version < _MOST_FORMATS:
        raise NewerStateError(
            f"the snapshot has format {version}, and this release reads up to {stored.FORMAT_VERSION}; "
            "upgrade stream-fs"
        )
    _expect(0 < version <= stored.FORMAT_VERSION)
    try:
        contents = _read_frame(zstandard.ZstdDecompressor().stream_reader(file, closefd=False), wants)
        for older in range(version, stored.FORMAT_VERSION):
            contents = MIGRATIONS[older](contents)
        return msgspec.convert(contents, stored.Contents)
    except (zstandard.ZstdError, msgspec.ValidationError, KeyError) as error:
        raise SnapshotError(f"the snapshot is damaged: {error}") from None


def _read_frame(frame: Any, wants: Callable[[str], bool] | None) -> dict[str, Any]:
    # Weakly, so that those of an unwanted dataset go with it, before they are filled.
    arrays: list[tuple[weakref.ref[np.ndarray], int]] = []

    def make_room(_: int, description: memoryview) -> np.ndarray:
        dtype, shape = msgspec.msgpack.decode(description)
        if np.dtype(dtype).kind not in "biuf":
            raise SnapshotError("the snapshot holds an array that is not of numbers")
        array = np.empty(shape, dtype)
        arrays.append((weakref.ref(array), array.nbytes))
        return array

    length = int.from_bytes(frame.read(8), "little")
    header = frame.read(length) if length < _MAX_HEADER_BYTES else b""
    checksum = xxhash.xxh3_128(header)
    _expect(frame.read(checksum.digest_size) == checksum.digest())
    contents = msgspec.msgpack.decode(header, ext_hook=make_room)
    contents["datasets"] = [state for state in contents["datasets"] if not wants or wants(state["name"])]
    for reference, size in arrays:
        for piece in _scratch(size) if (array := reference()) is None else _pieces(array):
            _expect(frame.readinto(piece) == len(piece))
            checksum.update(piece)
    _expect(frame.read(checksum.digest_size) == checksum.digest())
    return contents


def _expect(sound: bool) -> None:
    if not sound:
        raise SnapshotError("the snapshot is damaged: it is cut short, or fails its checksum")


def _scratch(size: int) -> Iterator[memoryview]:
    buffer = memoryview(bytearray(min(size, _PIECE_BYTES)))
    return (buffer[: size - start] for start in range(0, size, _PIECE_BYTES))


def _pieces(array: np.ndarray | Gathered) -> Iterator[memoryview]:
    """The array's bytes, without a copy if it is contiguous."""
    if all(array.shape):
        step = max(1, _PIECE_BYTES // array[:1].nbytes)
        for start in range(0, array.shape[0], step):
            yield np.ascontiguousarray(array[start : start + step]).data.cast("B")
