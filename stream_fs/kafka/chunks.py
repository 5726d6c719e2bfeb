"""Streams a file of any size to and from a compacted topic, in numbered chunks."""

import asyncio
import io
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from typing import Any, BinaryIO, cast

import xxhash
from aiokafka import TopicPartition
from aiokafka.errors import CorruptRecordException
from msgspec import Struct

from stream_fs.errors import SnapshotError
from stream_fs.kafka.reader import Reader
from stream_fs.kafka.topics import Topic
from stream_fs.kafka.transactions import Output, Transactions

CHUNK_BYTES = 512 * 2**10
_CHUNKS_PER_TRANSACTION = 16

# Runs a blocking function off the event loop, as `asyncio.to_thread` does.
InThread = Callable[[Callable[[], Any]], Awaitable[Any]]


class Manifest(Struct, frozen=True, kw_only=True):
    """Where a file lies. It counts as stored once its manifest is."""

    owner: str
    first: int
    count: int
    partition: int
    start: int
    stop: int
    checksum: str

    @property
    def keys(self) -> list[bytes]:
        return [_key(self.owner, number) for number in range(self.first, self.first + self.count)]

    def tombstones(self, topic: str) -> list[Output]:
        return [Output(topic, self.partition, key, None) for key in self.keys]


def _key(owner: str, number: int) -> bytes:
    return f"{owner}/{number}".encode()


class _Bridge(io.RawIOBase):
    """A file, used in a thread, whose bytes the event loop moves."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self.digest = xxhash.xxh3_64()

    def _wait[T](self, step: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(step, self._loop).result()


class _Sink(_Bridge):
    def __init__(self, store: Callable[[bytes], Coroutine[Any, Any, None]], portion: int) -> None:
        super().__init__()
        self._store, self._portion = store, portion
        self.rest = bytearray()

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        view = memoryview(data).cast("B")
        self.digest.update(view)
        for start in range(0, len(view), self._portion):
            self.rest += view[start : start + self._portion]
            if len(self.rest) >= self._portion:
                self._wait(self._store(bytes(self.rest[: self._portion])))
                del self.rest[: self._portion]
        return len(view)


class _Source(_Bridge):
    def __init__(self, portions: AsyncIterator[bytes]) -> None:
        super().__init__()
        self._portions = portions
        self._rest = memoryview(b"")
        self.failure: BaseException | None = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._rest:
            self._rest = memoryview(self._wait(self.next_portion()))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size

    async def next_portion(self) -> bytes:
        try:
            portion = await anext(self._portions, b"")
        except Exception as error:
            self.failure = error
            raise
        self.digest.update(portion)
        return portion


async def write_chunks(
    transactions: Transactions,
    topic: Topic,
    partition: int,
    owner: str,
    first: int,
    write: Callable[[BinaryIO], object],
    in_thread: InThread = asyncio.to_thread,
) -> Manifest:
    """Stores what `write` writes, in several transactions, under the keys OWNER/first and up.

    Number each file on from the last stored one. It then overwrites what an unfinished one left behind.
    """
    size = min(CHUNK_BYTES, topic.room - len(owner) - 32)
    offsets: list[int] = []

    async def store(portion: bytes) -> None:
        chunks = (portion[start : start + size] for start in range(0, len(portion), size))
        numbered = enumerate(chunks, first + len(offsets))
        outputs = [Output(topic.name, partition, _key(owner, number), chunk) for number, chunk in numbered]
        offsets.extend(await transactions.commit(outputs))

    sink = _Sink(store, size * _CHUNKS_PER_TRANSACTION)
    await in_thread(lambda: write(cast(BinaryIO, sink)))
    if sink.rest:
        await store(bytes(sink.rest))
    return Manifest(
        owner=owner,
        first=first,
        count=len(offsets),
        partition=partition,
        start=offsets[0],
        stop=offsets[-1] + 1,
        checksum=sink.digest.hexdigest(),
    )


async def read_chunks[T](
    reader: Reader,
    topic: str,
    manifest: Manifest,
    read: Callable[[BinaryIO], T],
    in_thread: InThread = asyncio.to_thread,
) -> T:
    """What `read` makes of the file. Raises SnapshotError if a chunk is missing or altered."""
    source = _Source(_portions(reader, topic, manifest))
    try:
        result: T = await in_thread(lambda: read(io.BufferedReader(source, CHUNK_BYTES)))
    except SnapshotError as error:
        # `read` cannot tell a lost connection from a file that was cut short.
        raise source.failure or error from None
    while await source.next_portion():
        pass
    if source.digest.hexdigest() != manifest.checksum:
        raise SnapshotError("its checksum does not match")
    return result


async def _portions(reader: Reader, topic: str, manifest: Manifest) -> AsyncIterator[bytes]:
    missing = manifest.keys[::-1]
    partition = TopicPartition(topic, manifest.partition)
    try:
        async for records in reader.between(partition, manifest.start, manifest.stop):
            for record in records:
                if missing and record.key == missing[-1] and record.value:
                    missing.pop()
                    yield record.value
    except CorruptRecordException:
        raise SnapshotError("one of its chunks is corrupt") from None
    if missing:
        raise SnapshotError(f"its chunk {missing[-1].decode()} is missing")
