"""The dependency graph of RDDs, and its translation to DataFrames."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import reduce
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from tenon.rdd.blocks import BLOCK_SCHEMA, Reader, Step, Task, Writer, read_blocks, write_blocks


def union_rows(inputs: Sequence[DataFrame]) -> DataFrame:
    """Builds a balanced tree, since the client serializes a plan recursively."""
    if len(inputs) <= 2:
        return reduce(lambda left, right: left.unionByName(right, allowMissingColumns=True), inputs)
    middle = len(inputs) // 2
    return union_rows([union_rows(inputs[:middle]), union_rows(inputs[middle:])])


def select_partitions(rows: DataFrame, partitions: range) -> DataFrame:
    return rows.where(f"partition BETWEEN {partitions.start} AND {partitions.stop - 1}")


class Node(ABC):
    """The computation of one RDD."""

    def __init__(self, session: Any, partition_count: int, parents: Sequence[Node] = ()) -> None:
        self.session = session
        self.partition_count = partition_count
        self.parents = parents
        self.is_cached = False
        self.cached_rows: DataFrame | None = None

    @property
    def all_partitions(self) -> range:
        return range(self.partition_count)

    @abstractmethod
    def get_stage(self) -> tuple[Source, list[Step]]:
        """Returns the source that starts this node's stage, and the steps that follow it."""

    def needs_parents(self) -> bool:
        return self.cached_rows is None

    def store_rows(self) -> None:
        """Computes the rows that this node retains between actions. Its ancestors have stored theirs."""
        if self.is_cached and self.cached_rows is None:
            self.cached_rows = self.plan_task(write_blocks, self.all_partitions).localCheckpoint()

    def store_ancestors(self) -> None:
        """Calls `store_rows` in dependency order, without recursion, since iterative programs have deep lineages."""
        visited: set[Node] = set()
        stack: list[tuple[Node, bool]] = [(self, False)]
        while stack:
            node, is_expanded = stack.pop()
            if is_expanded:
                node.store_rows()
            elif node not in visited and node.needs_parents():
                visited.add(node)
                stack.append((node, True))
                stack.extend((parent, False) for parent in reversed(node.parents))

    # Expressions are SQL text, since PySpark inspects the stack for each Column operation, which takes a millisecond.
    def plan_task(self, write: Writer, partitions: range, schema: StructType = BLOCK_SCHEMA) -> DataFrame:
        """Returns the rows that `write` creates for `partitions`. Requires `store_ancestors`."""
        if not partitions:
            return self.session.createDataFrame([], schema)
        source, steps = self.get_stage() if self.cached_rows is None else StoredRows.from_cache(self).get_stage()
        # These rows tell each task its partition index, even if the partition is empty.
        index_rows = self.session.range(partitions.start, partitions.stop).selectExpr(
            "int(id) AS partition", "0 AS input", "id AS sequence"
        )
        source_rows = source.plan_rows(partitions)
        rows = (
            index_rows.withColumn("payload", F.expr("binary(NULL)"))
            if source_rows is None
            else union_rows([source_rows, index_rows])
        )
        return (
            rows.repartitionById(len(partitions), F.expr(f"partition - {partitions.start}"))
            .sortWithinPartitions("input", "sequence")
            .mapInArrow(Task(source.read, steps, write).run, schema)
        )

    def plan_blocks(self, partitions: range) -> DataFrame:
        """Returns the records of `partitions` as rows of `BLOCK_SCHEMA`. Requires `store_ancestors`."""
        if self.cached_rows is not None:
            return select_partitions(self.cached_rows, partitions)
        source, steps = self.get_stage()
        rows = source.plan_rows(partitions) if source.has_plain_blocks and not steps else None
        return self.plan_task(write_blocks, partitions) if rows is None else rows


class Source(Node):
    """A node that starts a stage. `read` creates a partition's records from the rows that `plan_rows` gives it."""

    has_plain_blocks = False
    """True if `plan_rows` returns what `write_blocks` would, so that another stage can use it without a task."""

    def __init__(self, session: Any, partition_count: int, read: Reader, parents: Sequence[Node] = ()) -> None:
        super().__init__(session, partition_count, parents)
        self.read = read

    def get_stage(self) -> tuple[Source, list[Step]]:
        return self, []

    def plan_rows(self, partitions: range) -> DataFrame | None:
        """Returns the rows of `partitions`, with the columns of `BLOCK_SCHEMA`, or None if `read` needs no rows."""
        return None


class StoredRows(Source):
    """Blocks that the engine already has."""

    has_plain_blocks = True

    def __init__(self, session: Any, partition_count: int, rows: DataFrame) -> None:
        super().__init__(session, partition_count, read_blocks)
        self.rows = rows

    @staticmethod
    def from_cache(node: Node) -> StoredRows:
        return StoredRows(node.session, node.partition_count, node.cached_rows)

    def plan_rows(self, partitions: range) -> DataFrame:
        return select_partitions(self.rows, partitions)


class QueryRows(Source):
    """The rows of a query, with the columns of `BLOCK_SCHEMA`. It runs once, so all actions see one order."""

    def __init__(self, query: DataFrame, partition_count: int, read: Reader) -> None:
        super().__init__(query.sparkSession, partition_count, read)
        self.query = query
        self.rows: DataFrame | None = None

    def store_rows(self) -> None:
        if self.rows is None:
            self.rows = self.query.localCheckpoint()
        super().store_rows()

    def plan_rows(self, partitions: range) -> DataFrame:
        return select_partitions(self.rows, partitions)


def create_query_rows(rows: DataFrame, partition: Any, payload: Any, partition_count: int, read: Reader) -> QueryRows:
    columns = {
        "partition": partition,
        "input": F.lit(0),
        "sequence": F.monotonically_increasing_id(),
        "payload": payload,
    }
    return QueryRows(rows.select(*(column.alias(name) for name, column in columns.items())), partition_count, read)


class NarrowStep(Node):
    """Transforms each partition of `parent` in the same task that computes it."""

    def __init__(self, parent: Node, step: Step) -> None:
        super().__init__(parent.session, parent.partition_count, [parent])
        self.step = step

    def get_stage(self) -> tuple[Source, list[Step]]:
        steps = [self.step]
        node = self.parents[0]
        while isinstance(node, NarrowStep) and node.cached_rows is None:
            steps.append(node.step)
            node = node.parents[0]
        source = node if node.cached_rows is None else StoredRows.from_cache(node)
        return source.get_stage()[0], steps[::-1]
