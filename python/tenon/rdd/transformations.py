"""The transformations of an RDD that do not look at keys."""

from __future__ import annotations

import math
import random
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate, count, pairwise
from typing import TYPE_CHECKING, Any

from pyspark.errors import PySparkRuntimeError
from pyspark.rddsampler import RDDRangeSampler, RDDSampler

from tenon.rdd.actions import ActionsRDD
from tenon.rdd.blocks import read_blocks
from tenon.rdd.exchanges import Aligned, Coalesce, Product, Shuffle, read_zipped
from tenon.rdd.partitioning import create_round_robin_router

if TYPE_CHECKING:
    from tenon.rdd.pairs import RDD


def _compute_sample_fraction(sample_size: int, record_count: int, with_replacement: bool) -> float:
    """Returns Spark's fraction, with which a sample is very unlikely to have fewer than `sample_size` records."""
    fraction = sample_size / record_count
    if with_replacement:
        deviation_count = 9 if sample_size < 12 else 5
        return fraction + deviation_count * math.sqrt(fraction / record_count)
    failure_probability = 5e-5
    margin = -math.log(failure_probability) / record_count
    return min(1, fraction + margin + math.sqrt(margin * margin + 2 * margin * fraction))


def _pipe_records(
    command: str, environment: Mapping[str, str], checks_status: bool, records: Iterator[Any]
) -> Iterator[str]:
    with tempfile.TemporaryFile() as input_file:
        input_file.writelines((str(record).rstrip("\n") + "\n").encode() for record in records)
        input_file.seek(0)
        with subprocess.Popen(shlex.split(command), env=environment, stdin=input_file, stdout=subprocess.PIPE) as child:
            yield from (line.rstrip(b"\n").decode() for line in child.stdout or ())
    if checks_status and child.returncode:
        parameters = {"func_name": command, "error_code": str(child.returncode)}
        raise PySparkRuntimeError(errorClass="PIPE_FUNCTION_EXITED", messageParameters=parameters)


class TransformationsRDD(ActionsRDD):
    def glom(self) -> RDD:
        return self.mapPartitions(lambda records: [list(records)])

    def pipe(self, command: str, env: Mapping[str, str] | None = None, checkCode: bool = False) -> RDD:
        return self.mapPartitions(partial(_pipe_records, command, env or {}, checkCode))

    def union(self, other: RDD) -> RDD:
        return self.context.union([self, other])

    __add__ = union

    def cartesian(self, other: RDD) -> RDD:
        return self._derive(Product(self._node, other._node))

    def coalesce(self, numPartitions: int, shuffle: bool = False) -> RDD:
        if numPartitions < 1:
            raise ValueError(f"The parameter `numPartitions` must be at least 1, but is {numPartitions}.")
        if shuffle:
            create_router = partial(create_round_robin_router, numPartitions)
            return self._derive(Shuffle([(self._node, create_router)], numPartitions, read_blocks))
        if numPartitions >= self.getNumPartitions():
            return self.mapPartitions(iter)
        return self._derive(Coalesce(self._node, numPartitions))

    def repartition(self, numPartitions: int) -> RDD:
        return self.coalesce(numPartitions, shuffle=True)

    def zip(self, other: RDD) -> RDD:
        if self.getNumPartitions() != other.getNumPartitions():
            raise ValueError(
                "Can only zip with RDD which has the same number of partitions: "
                f"one has {self.getNumPartitions()}, and the other {other.getNumPartitions()}."
            )
        return self._derive(Aligned([self._node, other._node], read_zipped))

    def zipWithIndex(self) -> RDD:
        sizes = self._count_partitions() if self.getNumPartitions() > 1 else []
        starts = list(accumulate(sizes, initial=0))
        return self.mapPartitionsWithIndex(lambda index, records: zip(records, count(starts[index])))

    def zipWithUniqueId(self) -> RDD:
        partition_count = self.getNumPartitions()
        return self.mapPartitionsWithIndex(lambda index, records: zip(records, count(index, partition_count)))

    def sample(self, withReplacement: bool, fraction: float, seed: int | None = None) -> RDD:
        if not fraction >= 0:
            raise ValueError(f"The parameter `fraction` must be at least 0, but is {fraction}.")
        return self.mapPartitionsWithIndex(RDDSampler(withReplacement, fraction, seed).func, True)

    def randomSplit(self, weights: Sequence[float], seed: int | None = None) -> list[RDD]:
        total_weight = sum(weights)
        if not (all(weight >= 0 for weight in weights) and total_weight > 0):
            raise ValueError(f"The `weights` must be at least 0 and have a positive sum, but are {weights}.")
        shared_seed = random.getrandbits(32) if seed is None else seed
        bounds = accumulate((weight / total_weight for weight in weights), initial=0.0)
        samplers = [RDDRangeSampler(lower, upper, shared_seed) for lower, upper in pairwise(bounds)]
        return [self.mapPartitionsWithIndex(sampler.func, True) for sampler in samplers]

    def takeSample(self, withReplacement: bool, num: int, seed: int | None = None) -> list[Any]:
        if num < 0:
            raise ValueError(f"The parameter `num` must be at least 0, but is {num}.")
        if num == 0 or (record_count := self.count()) == 0:
            return []
        generator = random.Random(seed)
        if num >= record_count and not withReplacement:
            records = self.collect()
        else:
            fraction = _compute_sample_fraction(num, record_count, withReplacement)
            while len(records := self.sample(withReplacement, fraction, seed).collect()) < num:
                seed = generator.randint(0, sys.maxsize)
        generator.shuffle(records)
        return records[:num]
