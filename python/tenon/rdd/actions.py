"""The methods of an RDD that run a job."""

from __future__ import annotations

import copy
import heapq
import math
import operator
import pickle
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import chain, islice, pairwise
from typing import Any

from pyspark.statcounter import StatCounter

from tenon.rdd.base import BaseRDD
from tenon.rdd.blocks import Records, write_blocks
from tenon.rdd.grouping import BinaryFunction
from tenon.rdd.text_files import save_text_file

KeyFunction = Callable[[Any], Any]

# `take` multiplies the number of partitions that it has scanned by this, until it has enough records.
_TAKE_GROWTH_FACTOR = 4


def _is_comparable(value: Any) -> bool:
    return value is not None and not (isinstance(value, float) and math.isnan(value))


def _create_even_bounds(minimum: Any, maximum: Any, bucket_count: int) -> list[Any]:
    if minimum == maximum or bucket_count == 1:
        return [minimum, maximum]
    width = (maximum - minimum) / bucket_count
    if math.isinf(width):
        raise ValueError(f"Cannot create buckets for the infinite range from {minimum} to {maximum}.")
    if int(width) * bucket_count == maximum - minimum:
        width = int(width)
    return [*(index * width + minimum for index in range(bucket_count)), maximum]


class ActionsRDD(BaseRDD):
    def _summarize_partitions(self, summarize: Callable[[Iterator[Any]], Any]) -> list[Any]:
        return self.mapPartitions(lambda records: [summarize(records)]).collect()

    def collect(self) -> list[Any]:
        return self._collect_partitions(self._node.all_partitions)

    def collectAsMap(self) -> dict[Any, Any]:
        return dict(self.collect())

    def toLocalIterator(self, prefetchPartitions: bool = False) -> Iterator[Any]:
        self._node.store_ancestors()
        for row in self._node.plan_task(write_blocks, self._node.all_partitions).toLocalIterator():
            yield from pickle.loads(row.payload)

    def take(self, num: int) -> list[Any]:
        records: list[Any] = []
        limited = self.mapPartitions(lambda partition: islice(partition, num))
        start = 0
        while len(records) < num and start < self.getNumPartitions():
            stop = min(max(start * _TAKE_GROWTH_FACTOR, 1), self.getNumPartitions())
            records += limited._collect_partitions(range(start, stop))
            start = stop
        return records[:num]

    def first(self) -> Any:
        if records := self.take(1):
            return records[0]
        raise ValueError("RDD is empty")

    def isEmpty(self) -> bool:
        return not self.take(1)

    def foreachPartition(self, f: Callable[[Iterator[Any]], Any]) -> None:
        def run_function(records: Iterator[Any]) -> None:
            # A generator function has its effects only when it is consumed.
            if isinstance(result := f(records), Iterator):
                for _ in result:
                    pass

        self._summarize_partitions(run_function)

    def foreach(self, f: Callable[[Any], Any]) -> None:
        self.map(f).count()

    def _count_partitions(self) -> list[int]:
        return self._summarize_partitions(lambda records: sum(1 for _ in records))

    def count(self) -> int:
        return sum(self._count_partitions())

    def countApprox(self, timeout: int, confidence: float = 0.95) -> int:
        return self.count()

    def sumApprox(self, timeout: int, confidence: float = 0.95) -> float:
        return float(self.sum())

    def meanApprox(self, timeout: int, confidence: float = 0.95) -> float:
        return float(self.mean())

    def countByValue(self) -> dict[Any, int]:
        return defaultdict(int, reduce(operator.iadd, self._summarize_partitions(Counter), Counter()))

    def countByKey(self) -> dict[Any, int]:
        return self.map(operator.itemgetter(0)).countByValue()

    def reduce(self, f: BinaryFunction) -> Any:
        def reduce_partition(records: Iterator[Any]) -> Records:
            return [reduce(f, records, first) for first in islice(records, 1)]

        if partial_results := self.mapPartitions(reduce_partition).collect():
            return reduce(f, partial_results)
        raise ValueError("Can not reduce() empty RDD")

    def treeReduce(self, f: BinaryFunction, depth: int = 2) -> Any:
        return self.reduce(f)

    def _fold_partitions(self, zero_value: Any, merge: BinaryFunction) -> list[Any]:
        # A worker reuses the function for several partitions, and `merge` may modify its first argument.
        return self._summarize_partitions(lambda records: reduce(merge, records, copy.deepcopy(zero_value)))

    def aggregate(self, zeroValue: Any, seqOp: BinaryFunction, combOp: BinaryFunction) -> Any:
        return reduce(combOp, self._fold_partitions(zeroValue, seqOp), zeroValue)

    def treeAggregate(self, zeroValue: Any, seqOp: BinaryFunction, combOp: BinaryFunction, depth: int = 2) -> Any:
        return reduce(combOp, self._fold_partitions(zeroValue, seqOp) or [zeroValue])

    def fold(self, zeroValue: Any, op: BinaryFunction) -> Any:
        return self.aggregate(zeroValue, op, op)

    def sum(self) -> Any:
        return reduce(operator.add, self._summarize_partitions(sum), 0)

    def max(self, key: KeyFunction | None = None) -> Any:
        return self.reduce(lambda left, right: max(left, right, key=key))

    def min(self, key: KeyFunction | None = None) -> Any:
        return self.reduce(lambda left, right: min(left, right, key=key))

    def _select_records(self, select: Callable[..., list[Any]], count: int, key: KeyFunction | None) -> list[Any]:
        candidates = self._summarize_partitions(lambda records: select(count, records, key=key))
        return select(count, chain.from_iterable(candidates), key=key)

    def top(self, num: int, key: KeyFunction | None = None) -> list[Any]:
        return self._select_records(heapq.nlargest, num, key)

    def takeOrdered(self, num: int, key: KeyFunction | None = None) -> list[Any]:
        if num < 0:
            raise ValueError(f"The parameter `num` must be at least 0, but is {num}.")
        return self._select_records(heapq.nsmallest, num, key)

    def stats(self) -> StatCounter:
        return reduce(StatCounter.mergeStats, self._summarize_partitions(StatCounter), StatCounter())

    def mean(self) -> Any:
        return self.stats().mean()

    def variance(self) -> Any:
        return self.stats().variance()

    def stdev(self) -> Any:
        return self.stats().stdev()

    def sampleVariance(self) -> Any:
        return self.stats().sampleVariance()

    def sampleStdev(self) -> Any:
        return self.stats().sampleStdev()

    def histogram(self, buckets: int | Sequence[Any]) -> tuple[Sequence[Any], list[int]]:
        values = self.filter(_is_comparable)
        if isinstance(buckets, int):
            if buckets < 1:
                raise ValueError(f"The parameter `buckets` must be at least 1, but is {buckets}.")
            bounds: Sequence[Any] = _create_even_bounds(values.min(), values.max(), buckets)
        elif len(buckets) > 1 and all(map(_is_comparable, buckets)) and all(a < b for a, b in pairwise(buckets)):
            bounds = buckets
        else:
            raise ValueError(f"The parameter `buckets` must have at least two ascending values, but is {buckets}.")
        bucket_count = len(bounds) - 1
        counts = (
            values.filter(lambda value: bounds[0] <= value <= bounds[-1])
            .map(lambda value: bisect_right(bounds, value, hi=bucket_count) - 1)
            .countByValue()
        )
        return bounds, [counts[index] for index in range(bucket_count)]

    def saveAsTextFile(self, path: str, compressionCodecClass: str | None = None) -> None:
        save_text_file(self, path, compressionCodecClass)

    def toDF(self, schema: Any = None, sampleRatio: float | None = None) -> Any:
        return self._node.session.createDataFrame(self, schema, sampleRatio)
