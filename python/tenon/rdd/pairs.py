"""The transformations of an RDD that compare keys. This completes the class."""

from __future__ import annotations

import copy
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from operator import itemgetter
from typing import Any

from pyspark.rddsampler import RDDStratifiedSampler
from pyspark.shuffle import ExternalSorter

from tenon.rdd import grouping
from tenon.rdd.actions import KeyFunction
from tenon.rdd.blocks import Reader, Records, read_blocks
from tenon.rdd.exchanges import Shuffle
from tenon.rdd.grouping import BinaryFunction, Blocks
from tenon.rdd.partitioning import Partitioner, create_local_router, portable_hash
from tenon.rdd.transformations import TransformationsRDD

PartitionFunction = Callable[[Any], int]

# Spark's sample of the keys, from which `sortByKey` takes the bounds of its partitions.
_SORT_SAMPLES_PER_PARTITION = 20
_SORT_SAMPLE_SEED = 1


def _return_argument(value: Any) -> Any:
    return value


def get_common_partitioner(inputs: Sequence[Any]) -> Partitioner | None:
    partitioner: Partitioner | None = inputs[0].partitioner
    return partitioner if all(rdd.partitioner == partitioner for rdd in inputs) else None


class RDD(TransformationsRDD):
    def _choose_partition_count(self, requested_count: int | None, others: Sequence[RDD] = ()) -> int:
        """Spark's default is the partition count of the union of the inputs."""
        if requested_count is not None:
            if requested_count < 1:
                raise ValueError(f"The parameter `numPartitions` must be at least 1, but is {requested_count}.")
            return requested_count
        union_count = self.context.union([self, *others]).getNumPartitions()
        return self.context._get_configured_parallelism() or max(union_count, 1)

    def _shuffle(self, partitioner: Partitioner, read: Reader, others: Sequence[RDD] = ()) -> RDD:
        inputs = [
            (rdd._node, create_local_router if rdd.partitioner == partitioner else partitioner.create_router)
            for rdd in (self, *others)
        ]
        return self._derive(Shuffle(inputs, partitioner.numPartitions, read), partitioner)

    def _process_by_key(
        self,
        process: Callable[[Blocks], Records],
        partition_count: int | None,
        partition_function: PartitionFunction = portable_hash,
        others: Sequence[RDD] = (),
    ) -> RDD:
        partitioner = Partitioner(self._choose_partition_count(partition_count, others), partition_function)
        return self._shuffle(partitioner, grouping.KeyedReader(process, self.context._get_worker_memory()), others)

    def keys(self) -> RDD:
        return self.map(itemgetter(0))

    def values(self) -> RDD:
        return self.map(itemgetter(1))

    def keyBy(self, f: KeyFunction) -> RDD:
        return self.mapPartitions(lambda records: ((f(record), record) for record in records))

    def mapValues(self, f: Callable[[Any], Any]) -> RDD:
        return self.mapPartitions(lambda pairs: ((pair[0], f(pair[1])) for pair in pairs), True)

    def flatMapValues(self, f: Callable[[Any], Records]) -> RDD:
        return self.mapPartitions(lambda pairs: ((pair[0], value) for pair in pairs for value in f(pair[1])), True)

    def lookup(self, key: Any) -> list[Any]:
        return self.filter(lambda pair: pair[0] == key).values().collect()

    def sampleByKey(self, withReplacement: bool, fractions: Mapping[Any, float], seed: int | None = None) -> RDD:
        if not all(fraction >= 0 for fraction in fractions.values()):
            raise ValueError(f"The `fractions` must be at least 0, but are {fractions}.")
        return self.mapPartitionsWithIndex(RDDStratifiedSampler(withReplacement, fractions, seed).func, True)

    def partitionBy(self, numPartitions: int | None, partitionFunc: PartitionFunction = portable_hash) -> RDD:
        partitioner = Partitioner(self._choose_partition_count(numPartitions), partitionFunc)
        return self if self.partitioner == partitioner else self._shuffle(partitioner, read_blocks)

    def combineByKey(
        self,
        createCombiner: Callable[[Any], Any] | None,
        mergeValue: BinaryFunction,
        mergeCombiners: BinaryFunction,
        numPartitions: int | None = None,
        partitionFunc: PartitionFunction = portable_hash,
    ) -> RDD:
        combined = self.mapPartitions(partial(grouping.combine_partially, createCombiner, mergeValue), True)
        return combined._process_by_key(partial(grouping.merge_combiners, mergeCombiners), numPartitions, partitionFunc)

    def reduceByKey(
        self, func: BinaryFunction, numPartitions: int | None = None, partitionFunc: PartitionFunction = portable_hash
    ) -> RDD:
        return self.combineByKey(None, func, func, numPartitions, partitionFunc)

    def reduceByKeyLocally(self, func: BinaryFunction) -> dict[Any, Any]:
        pairs = self.mapPartitions(partial(grouping.combine_partially, None, func)).collect()
        return dict(grouping.merge_combiners(func, [(0, pairs)]))

    def aggregateByKey(
        self,
        zeroValue: Any,
        seqFunc: BinaryFunction,
        combFunc: BinaryFunction,
        numPartitions: int | None = None,
        partitionFunc: PartitionFunction = portable_hash,
    ) -> RDD:
        def create_combiner(value: Any) -> Any:
            return seqFunc(copy.deepcopy(zeroValue), value)

        return self.combineByKey(create_combiner, seqFunc, combFunc, numPartitions, partitionFunc)

    def foldByKey(
        self,
        zeroValue: Any,
        func: BinaryFunction,
        numPartitions: int | None = None,
        partitionFunc: PartitionFunction = portable_hash,
    ) -> RDD:
        return self.aggregateByKey(zeroValue, func, func, numPartitions, partitionFunc)

    def groupByKey(self, numPartitions: int | None = None, partitionFunc: PartitionFunction = portable_hash) -> RDD:
        return self._process_by_key(grouping.group_values, numPartitions, partitionFunc)

    def groupBy(
        self, f: KeyFunction, numPartitions: int | None = None, partitionFunc: PartitionFunction = portable_hash
    ) -> RDD:
        return self.keyBy(f).groupByKey(numPartitions, partitionFunc)

    def _pair_with_none(self) -> RDD:
        return self.mapPartitions(lambda records: ((record, None) for record in records))

    def distinct(self, numPartitions: int | None = None) -> RDD:
        return self._pair_with_none().reduceByKey(lambda first, _: first, numPartitions).keys()

    def countApproxDistinct(self, relativeSD: float = 0.05) -> int:
        return self.distinct().count()

    def _cogroup(self, others: Sequence[RDD], partition_count: int | None) -> RDD:
        return self._process_by_key(partial(grouping.cogroup_values, len(others) + 1), partition_count, others=others)

    def cogroup(self, other: RDD, numPartitions: int | None = None) -> RDD:
        return self._cogroup([other], numPartitions)

    def groupWith(self, other: RDD, *others: RDD) -> RDD:
        return self._cogroup([other, *others], None)

    def _join(self, other: RDD, partition_count: int | None, *, keeps_left: bool, keeps_right: bool) -> RDD:
        process = partial(grouping.join_values, keeps_left=keeps_left, keeps_right=keeps_right)
        return self._process_by_key(process, partition_count, others=[other])

    def join(self, other: RDD, numPartitions: int | None = None) -> RDD:
        return self._join(other, numPartitions, keeps_left=False, keeps_right=False)

    def leftOuterJoin(self, other: RDD, numPartitions: int | None = None) -> RDD:
        return self._join(other, numPartitions, keeps_left=True, keeps_right=False)

    def rightOuterJoin(self, other: RDD, numPartitions: int | None = None) -> RDD:
        return self._join(other, numPartitions, keeps_left=False, keeps_right=True)

    def fullOuterJoin(self, other: RDD, numPartitions: int | None = None) -> RDD:
        return self._join(other, numPartitions, keeps_left=True, keeps_right=True)

    def intersection(self, other: RDD) -> RDD:
        return self._pair_with_none().cogroup(other._pair_with_none()).filter(lambda pair: all(pair[1])).keys()

    def subtractByKey(self, other: RDD, numPartitions: int | None = None) -> RDD:
        return self.cogroup(other, numPartitions).flatMapValues(lambda groups: () if groups[1] else groups[0])

    def subtract(self, other: RDD, numPartitions: int | None = None) -> RDD:
        return self._pair_with_none().subtractByKey(other._pair_with_none(), numPartitions).keys()

    def _sort_partitions(self, ascending: bool, keyfunc: KeyFunction) -> RDD:
        max_mebibytes = self.context._get_worker_memory() >> 20

        def sort_pairs(pairs: Iterator[Any]) -> Any:
            key = itemgetter(0) if keyfunc is _return_argument else lambda pair: keyfunc(pair[0])
            return ExternalSorter(max_mebibytes).sorted(pairs, key=key, reverse=not ascending)

        return self.mapPartitions(sort_pairs, True)

    def repartitionAndSortWithinPartitions(
        self,
        numPartitions: int | None = None,
        partitionFunc: PartitionFunction = portable_hash,
        ascending: bool = True,
        keyfunc: KeyFunction = _return_argument,
    ) -> RDD:
        return self.partitionBy(numPartitions, partitionFunc)._sort_partitions(ascending, keyfunc)

    def sortByKey(
        self, ascending: bool = True, numPartitions: int | None = None, keyfunc: KeyFunction = _return_argument
    ) -> RDD:
        partition_count = self._choose_partition_count(numPartitions)
        if partition_count == 1:
            return self.coalesce(1)._sort_partitions(ascending, keyfunc)
        if (record_count := self.count()) == 0:
            return self
        fraction = min(partition_count * _SORT_SAMPLES_PER_PARTITION / record_count, 1.0)
        keys = sorted(map(keyfunc, self.sample(False, fraction, _SORT_SAMPLE_SEED).keys().collect()))
        bounds = [keys[len(keys) * index // partition_count] for index in range(1, partition_count)]

        def find_partition(key: Any) -> int:
            index = bisect_left(bounds, keyfunc(key))
            return index if ascending else len(bounds) - index

        return self.repartitionAndSortWithinPartitions(partition_count, find_partition, ascending, keyfunc)

    def sortBy(self, keyfunc: KeyFunction, ascending: bool = True, numPartitions: int | None = None) -> RDD:
        return self.keyBy(keyfunc).sortByKey(ascending, numPartitions).values()
