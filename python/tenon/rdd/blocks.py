"""The rows that represent an RDD in a DataFrame, and the task that a worker runs on those of one partition."""

import gc
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark import TaskContext, cloudpickle
from pyspark.sql.types import BinaryType, IntegerType, LongType, StructType

Records = Iterable[Any]
Step = Callable[[int, Iterator[Any]], Records]
"""Transforms the records of the partition with the given index."""
Reader = Callable[[int, Iterator[pa.RecordBatch]], Records]
"""Creates the records of the partition with the given index from its rows."""
Writer = Callable[[int, Iterator[Any]], Iterator[pa.RecordBatch]]
"""Creates the output rows of the partition with the given index from its records."""
Router = Callable[[list[Any]], Iterable[tuple[int, Records]]]
"""Divides a list of records into pairs of a target partition and its records."""

# `input` is the index of the parent RDD, and `sequence` orders the rows of one input. A payload is a pickled iterable
# of records, except in the rows of `DataFrame.rdd`. A row with a NULL payload only names its partition.
BLOCK_SCHEMA = (
    StructType()
    .add("partition", IntegerType())
    .add("input", IntegerType())
    .add("sequence", LongType())
    .add("payload", BinaryType())
)
_ARROW_TYPES = (pa.int32(), pa.int32(), pa.int64(), pa.binary())
# The bits of `sequence` above these hold the index of the partition that wrote the row.
_SEQUENCE_BITS = 32
_TARGET_BLOCK_BYTES = 64 << 10
_MAX_CHUNK_BYTES = 4 << 20
_OUTPUT_BATCH_BYTES = 1 << 20
_FIRST_CHUNK_RECORD_COUNT = 16
_MAX_CHUNK_GROWTH = 4
# At Python's default, a task spends most of its time in traversing the records that it has buffered.
_GC_ALLOCATION_THRESHOLD = 1_000_000


@contextmanager
def defer_garbage_collection() -> Iterator[None]:
    thresholds = gc.get_threshold()
    gc.set_threshold(_GC_ALLOCATION_THRESHOLD, *thresholds[1:])
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def serialize_value(value: Any) -> bytes:
    """Unlike `pickle.dumps`, supports instances of the classes that the main script defines."""
    serialized: bytes = cloudpickle.dumps(value)
    return serialized


def split_into_chunks(records: Records, record_count: int) -> Iterator[list[Any]]:
    iterator = iter(records)
    while chunk := list(islice(iterator, record_count)):
        yield chunk


def create_block_batch(rows: Sequence[tuple[int, int, int, bytes]]) -> pa.RecordBatch:
    arrays = [pa.array([row[index] for row in rows], arrow_type) for index, arrow_type in enumerate(_ARROW_TYPES)]
    return pa.RecordBatch.from_arrays(arrays, BLOCK_SCHEMA.names)


def encode_blocks(records: Iterator[Any], route: Router, target_count: int) -> Iterator[tuple[int, bytes]]:
    """Yields pairs of a target partition and a payload. The record count of a block adapts to the size of records."""
    target_bytes = min(_TARGET_BLOCK_BYTES * target_count, _MAX_CHUNK_BYTES)
    record_count = _FIRST_CHUNK_RECORD_COUNT * target_count
    while chunk := list(islice(records, record_count)):
        blocks = [(target, serialize_value(block)) for target, block in route(chunk)]
        byte_count = sum(len(payload) for _, payload in blocks)
        record_count = max(1, min(record_count * _MAX_CHUNK_GROWTH, record_count * target_bytes // byte_count))
        yield from blocks


def pack_blocks(index: int, blocks: Iterable[tuple[int, bytes]]) -> Iterator[pa.RecordBatch]:
    """Creates the rows of the `blocks` that partition `index` has encoded."""
    rows = []
    byte_count = 0
    for sequence, (target, payload) in enumerate(blocks, index << _SEQUENCE_BITS):
        rows.append((target, 0, sequence, payload))
        byte_count += len(payload)
        if byte_count >= _OUTPUT_BATCH_BYTES:
            yield create_block_batch(rows)
            rows = []
            byte_count = 0
    if rows:
        yield create_block_batch(rows)


def write_blocks(index: int, records: Iterator[Any]) -> Iterator[pa.RecordBatch]:
    """The writer that keeps each record in its partition."""
    return pack_blocks(index, encode_blocks(records, lambda chunk: [(index, chunk)], 1))


def iterate_blocks(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[int, pa.Buffer]]:
    """Yields the input index and the payload of each row."""
    for batch in batches:
        payloads = (payload.as_buffer() for payload in batch.column("payload"))
        yield from zip(batch.column("input").to_pylist(), payloads, strict=True)


def decode_blocks(blocks: Iterable[tuple[int, pa.Buffer]]) -> Iterator[Any]:
    return chain.from_iterable(pickle.loads(payload) for _, payload in blocks)


def read_blocks(_index: int, batches: Iterable[pa.RecordBatch]) -> Iterator[Any]:
    """The reader that concatenates the records of all inputs."""
    return decode_blocks(iterate_blocks(batches))


@dataclass(frozen=True)
class Task:
    """The function of one `mapInArrow`, which runs all narrow steps between two exchanges."""

    read: Reader
    steps: Sequence[Step]
    write: Writer

    def run(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        first_batch = next(batches)
        index = first_batch.column("partition")[0].as_py()
        TaskContext(partitionId=index, attemptNumber=0)
        data_batches = (batch.filter(pc.is_valid(batch.column("payload"))) for batch in chain([first_batch], batches))
        with defer_garbage_collection():
            records = self.read(index, data_batches)
            for step in self.steps:
                records = step(index, iter(records))
            yield from self.write(index, iter(records))
