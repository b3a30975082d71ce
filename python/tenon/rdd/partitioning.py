"""The routers of shuffles, which give each record the partition that Spark gives it."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from tenon.rdd.blocks import Records, Router

_TUPLE_HASH_SEED = 0x345678
_TUPLE_HASH_MULTIPLIER = 1_000_003
_UINT32_MASK = (1 << 32) - 1
_UINT64_MASK = (1 << 64) - 1
_SCALA_ARRAY_HASH_SEED = 0x3C074A61
# Spark's `repartition` moves this many consecutive records together.
_ROUND_ROBIN_RECORD_COUNT = 10


def portable_hash(key: Any) -> int:
    """A hash that is the same in all workers, which start with PYTHONHASHSEED=0."""
    if not isinstance(key, tuple):
        return 0 if key is None else hash(key)
    result = _TUPLE_HASH_SEED
    for element in key:
        result = (result ^ portable_hash(element)) * _TUPLE_HASH_MULTIPLIER & sys.maxsize
    return result ^ len(key)


def create_local_router(index: int) -> Router:
    """Keeps the records in partition `index`."""
    return lambda records: [(index, records)]


@dataclass(frozen=True)
class Partitioner:
    numPartitions: int
    partitionFunc: Callable[[Any], int]

    def __call__(self, key: Any) -> int:
        return self.partitionFunc(key) % self.numPartitions

    def route_pairs(self, pairs: list[Any]) -> Iterable[tuple[int, Records]]:
        """A block is a `zip` of keys and values, which pickles several times faster than a list of tuples."""
        keys = [key for key, _ in pairs]
        values = [value for _, value in pairs]
        count, function = self.numPartitions, self.partitionFunc
        if count == 1:
            return [(0, zip(keys, values))]  # noqa: B905
        if function is portable_hash and set(map(type, keys)) <= {int, float, str}:
            function = hash
        columns: defaultdict[int, tuple[list[Any], list[Any]]] = defaultdict(lambda: ([], []))
        for key, value in zip(keys, values, strict=True):
            target_keys, target_values = columns[function(key) % count]
            target_keys.append(key)
            target_values.append(value)
        return [(int(target), zip(*pair)) for target, pair in columns.items()]  # noqa: B905

    def create_router(self, _index: int) -> Router:
        return self.route_pairs


def _rotate_left(word: int, bit_count: int) -> int:
    word &= _UINT32_MASK
    return (word << bit_count | word >> (32 - bit_count)) & _UINT32_MASK


def _compute_murmur3(data: bytes, seed: int) -> int:
    """MurmurHash3's 32-bit variant, for a length that is a multiple of 4."""
    state = seed
    for offset in range(0, len(data), 4):
        word = _rotate_left(int.from_bytes(data[offset : offset + 4], "little") * 0xCC9E2D51, 15) * 0x1B873593
        state = (_rotate_left(state ^ word, 13) * 5 + 0xE6546B64) & _UINT32_MASK
    state ^= len(data)
    for shift, multiplier in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        state = (state ^ state >> shift) * multiplier & _UINT32_MASK
    return state ^ state >> 16


def _draw_first_integer(seed: int, bound: int) -> int:
    """The first result of `nextInt(bound)` in Spark's XORShiftRandom."""
    seed_bytes = seed.to_bytes(8, "big")
    low_word = _compute_murmur3(seed_bytes, _SCALA_ARRAY_HASH_SEED)
    state = _compute_murmur3(seed_bytes, low_word) << 32 | low_word
    state ^= state << 21 & _UINT64_MASK
    state ^= state >> 35
    state ^= state << 4
    value = state & (1 << 31) - 1
    return bound * value >> 31 if bound.bit_count() == 1 else value % bound


def create_round_robin_router(partition_count: int, index: int) -> Router:
    position = (_draw_first_integer(index, partition_count) + 1) * _ROUND_ROBIN_RECORD_COUNT

    def route_records(records: list[Any]) -> Iterable[tuple[int, Records]]:
        nonlocal position
        blocks = defaultdict(list)
        for record_index, record in enumerate(records, position):
            blocks[record_index // _ROUND_ROBIN_RECORD_COUNT % partition_count].append(record)
        position += len(records)
        return blocks.items()

    return route_records
