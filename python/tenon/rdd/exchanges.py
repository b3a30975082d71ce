"""The nodes whose partitions receive blocks from other partitions through the engine."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate, chain
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from tenon.rdd.blocks import (
    Reader,
    Router,
    decode_blocks,
    encode_blocks,
    iterate_blocks,
    pack_blocks,
    read_blocks,
)
from tenon.rdd.lineage import Node, Source, select_partitions, union_rows

RouterFactory = Callable[[int], Router]
"""Creates the router for the parent partition with the given index."""


def _tag_inputs(inputs: Sequence[DataFrame]) -> DataFrame:
    return union_rows([rows.withColumn("input", F.lit(index)) for index, rows in enumerate(inputs)])


def _write_routed_blocks(
    create_router: RouterFactory, target_count: int, index: int, records: Iterator[Any]
) -> Iterator[pa.RecordBatch]:
    return pack_blocks(index, encode_blocks(records, create_router(index), target_count))


class Shuffle(Source):
    """Routes the records of each parent to any partition. As in Spark, later actions reuse the routed records."""

    def __init__(self, inputs: Sequence[tuple[Node, RouterFactory]], partition_count: int, read: Reader) -> None:
        parents = [parent for parent, _ in inputs]
        super().__init__(parents[0].session, partition_count, read, parents)
        self.writers = [partial(_write_routed_blocks, create_router, partition_count) for _, create_router in inputs]
        self.rows: DataFrame | None = None

    def needs_parents(self) -> bool:
        return super().needs_parents() and (self.rows is None or self.is_cached)

    def store_rows(self) -> None:
        if self.rows is None:
            inputs = zip(self.parents, self.writers, strict=True)
            self.rows = _tag_inputs(
                [parent.plan_task(write, parent.all_partitions) for parent, write in inputs]
            ).localCheckpoint()
            self.parents = []  # The engine frees the rows of the ancestors that the program no longer references.
        super().store_rows()

    def plan_rows(self, partitions: range) -> DataFrame:
        return select_partitions(self.rows, partitions)


class Union(Source):
    """The partitions of each parent in turn."""

    has_plain_blocks = True

    def __init__(self, parents: Sequence[Node]) -> None:
        super().__init__(parents[0].session, sum(parent.partition_count for parent in parents), read_blocks, parents)

    def iterate_leaves(self) -> Iterator[Node]:
        """Flattens nested unions, which a loop of `union` calls creates."""
        stack = list(reversed(self.parents))
        while stack:
            node = stack.pop()
            if isinstance(node, Union) and node.cached_rows is None:
                stack.extend(reversed(node.parents))
            else:
                yield node

    def plan_rows(self, partitions: range) -> DataFrame | None:
        leaves = list(self.iterate_leaves())
        inputs = []
        for leaf, offset in zip(leaves, accumulate((leaf.partition_count for leaf in leaves), initial=0), strict=False):
            if selected := leaf.all_partitions[max(partitions.start - offset, 0) : max(partitions.stop - offset, 0)]:
                inputs.append(leaf.plan_blocks(selected).withColumn("partition", F.col("partition") + offset))
        return union_rows(inputs) if inputs else None


class Coalesce(Source):
    """Merges adjacent partitions."""

    def __init__(self, parent: Node, partition_count: int) -> None:
        super().__init__(parent.session, partition_count, read_blocks, [parent])

    def plan_rows(self, partitions: range) -> DataFrame:
        parent = self.parents[0]
        parent_count, count = parent.partition_count, self.partition_count
        rows = parent.plan_blocks(
            range(partitions.start * parent_count // count, partitions.stop * parent_count // count)
        )
        # Partition i starts at the parent's partition i * parent_count // count. This is the inverse.
        target = F.expr(f"int(((partition + 1L) * {count} - 1) div {parent_count})")
        return rows.withColumns({"input": F.col("partition"), "partition": target})


class Aligned(Source):
    """Gives `read` the partition with the same index of each parent."""

    def __init__(self, parents: Sequence[Node], read: Reader) -> None:
        super().__init__(parents[0].session, parents[0].partition_count, read, parents)

    def plan_rows(self, partitions: range) -> DataFrame:
        return _tag_inputs([parent.plan_blocks(partitions) for parent in self.parents])


def _buffer_first_input(batches: Iterator[pa.RecordBatch]) -> tuple[list[tuple[int, pa.Buffer]], Iterator[Any]]:
    """Returns the blocks of input 0, and the records of input 1."""
    blocks = iterate_blocks(batches)
    first_blocks: list[tuple[int, pa.Buffer]] = []
    for block in blocks:
        if block[0] != 0:
            return first_blocks, decode_blocks(chain([block], blocks))
        first_blocks.append(block)
    return first_blocks, iter(())


def read_zipped(_index: int, batches: Iterator[pa.RecordBatch]) -> Iterator[tuple[Any, Any]]:
    left_blocks, right_records = _buffer_first_input(batches)
    return zip(decode_blocks(left_blocks), right_records, strict=True)


def _read_product(_index: int, batches: Iterator[pa.RecordBatch]) -> Iterator[tuple[Any, Any]]:
    right_blocks, left_records = _buffer_first_input(batches)
    right_records = list(decode_blocks(right_blocks))
    return ((left, right) for left in left_records for right in right_records)


class Product(Source):
    """Has one partition for each pair of a partition of `left` and one of `right`."""

    def __init__(self, left: Node, right: Node) -> None:
        super().__init__(left.session, left.partition_count * right.partition_count, _read_product, [left, right])

    def plan_rows(self, partitions: range) -> DataFrame:
        left, right = self.parents
        stride = right.partition_count

        def replicate_blocks(parent: Node, targets: str) -> DataFrame:
            return parent.plan_blocks(parent.all_partitions).withColumn("partition", F.explode(F.expr(targets)))

        right_rows = replicate_blocks(
            right, f"sequence(partition, {self.partition_count - stride} + partition, {stride})"
        )
        left_rows = replicate_blocks(left, f"sequence(partition * {stride}, partition * {stride} + {stride - 1})")
        return select_partitions(_tag_inputs([right_rows, left_rows]), partitions)
