"""The worker's algorithms on the key-value pairs of one partition. Keys come out in the order of first occurrence."""

import pickle
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from typing import IO, Any

import pyarrow as pa
from pyspark.resultiterable import ResultIterable

from tenon.rdd.blocks import Records, iterate_blocks, serialize_value, split_into_chunks
from tenon.rdd.partitioning import Partitioner

Pairs = Iterable[tuple[Any, Any]]
Blocks = Iterable[tuple[int, Pairs]]
"""Each block is an input index and some of that input's pairs. The input indices ascend."""
BinaryFunction = Callable[[Any, Any], Any]

# The approximate ratio of the size of Python objects to that of their pickles.
_UNPICKLED_SIZE_FACTOR = 8
_SPILL_FILE_COUNT = 127
_COMBINE_CHUNK_RECORD_COUNT = 1024
_MAX_PARTIAL_KEY_COUNT = 1 << 20
_MISSING: Any = object()


def _read_spill_file(file: IO[bytes]) -> Blocks:
    end_offset = file.tell()
    file.seek(0)
    while file.tell() < end_offset:
        yield pickle.load(file)


def _spill_by_key(blocks: Blocks) -> Iterator[Blocks]:
    # Hashing a tuple mixes the bits of the key's hash, so the file is independent of the partition.
    partitioner = Partitioner(_SPILL_FILE_COUNT, lambda key: hash((key,)))
    with ExitStack() as stack:
        files = [stack.enter_context(tempfile.TemporaryFile()) for _ in range(_SPILL_FILE_COUNT)]
        for input_index, pairs in blocks:
            for file_index, file_pairs in partitioner.route_pairs(list(pairs)):
                files[file_index].write(serialize_value((input_index, file_pairs)))
        yield from map(_read_spill_file, files)


@dataclass(frozen=True)
class KeyedReader:
    """Runs `process` on a partition, or on disjoint subsets of its keys if it would need over `max_bytes` of memory."""

    process: Callable[[Blocks], Records]
    max_bytes: int

    def __call__(self, _index: int, batches: Iterator[pa.RecordBatch]) -> Records:
        remaining_blocks = iterate_blocks(batches)
        buffered_blocks = []
        byte_count = 0
        for block in remaining_blocks:
            buffered_blocks.append(block)
            byte_count += block[1].size * _UNPICKLED_SIZE_FACTOR
            if byte_count > self.max_bytes:
                break
        blocks = ((index, pickle.loads(payload)) for index, payload in chain(buffered_blocks, remaining_blocks))
        if byte_count <= self.max_bytes:
            return self.process(blocks)
        return chain.from_iterable(map(self.process, _spill_by_key(blocks)))


def _combine_into(
    combiners: dict[Any, Any], pairs: Pairs, create: Callable[[Any], Any] | None, merge: BinaryFunction
) -> None:
    for key, value in pairs:
        combiner = combiners.get(key, _MISSING)
        if combiner is not _MISSING:
            combiners[key] = merge(combiner, value)
        else:
            combiners[key] = value if create is None else create(value)


def combine_partially(create: Callable[[Any], Any] | None, merge: BinaryFunction, pairs: Pairs) -> Pairs:
    """Combines the values of each key before a shuffle. `create` is None if a value is its own combiner."""
    combiners: dict[Any, Any] = {}
    for chunk in split_into_chunks(pairs, _COMBINE_CHUNK_RECORD_COUNT):
        _combine_into(combiners, chunk, create, merge)
        if len(combiners) >= _MAX_PARTIAL_KEY_COUNT:
            yield from combiners.items()
            combiners = {}
    yield from combiners.items()


def merge_combiners(merge: BinaryFunction, blocks: Blocks) -> Pairs:
    combiners: dict[Any, Any] = {}
    for _, pairs in blocks:
        _combine_into(combiners, pairs, None, merge)
    return combiners.items()


def _group_inputs(input_count: int, blocks: Blocks) -> list[dict[Any, list[Any]]]:
    inputs: list[dict[Any, list[Any]]] = [defaultdict(list) for _ in range(input_count)]
    for input_index, pairs in blocks:
        groups = inputs[input_index]
        for key, value in pairs:
            groups[key].append(value)
    return inputs


def group_values(blocks: Blocks) -> Pairs:
    return ((key, ResultIterable(values)) for key, values in _group_inputs(1, blocks)[0].items())


def cogroup_values(input_count: int, blocks: Blocks) -> Pairs:
    inputs = _group_inputs(input_count, blocks)
    for key in dict.fromkeys(chain.from_iterable(inputs)):
        yield key, tuple(ResultIterable(groups.get(key, [])) for groups in inputs)


def join_values(blocks: Blocks, *, keeps_left: bool, keeps_right: bool) -> Pairs:
    """`keeps_left` and `keeps_right` are true for a side whose unmatched pairs are in the result."""
    left_groups, right_groups = _group_inputs(2, blocks)
    unmatched_values = [None] if keeps_left else []
    for key, left_values in left_groups.items():
        right_values = right_groups.pop(key, unmatched_values)
        for left in left_values:
            for right in right_values:
                yield key, (left, right)
    if keeps_right:
        yield from ((key, (None, right)) for key, right_values in right_groups.items() for right in right_values)
