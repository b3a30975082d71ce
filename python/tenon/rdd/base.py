"""The state of an RDD, and the operations that all others are built on."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from pyspark import StorageLevel
from pyspark.errors import PySparkRuntimeError

from tenon.errors import create_attribute_error
from tenon.rdd.blocks import Records, Step, defer_garbage_collection, read_blocks
from tenon.rdd.lineage import NarrowStep, Node
from tenon.rdd.partitioning import Partitioner

if TYPE_CHECKING:
    from tenon.rdd.context import SparkContext
    from tenon.rdd.pairs import RDD

_ids = itertools.count()
_UNSUPPORTED_METHODS = {
    "barrier",
    "saveAsHadoopDataset",
    "saveAsHadoopFile",
    "saveAsNewAPIHadoopDataset",
    "saveAsNewAPIHadoopFile",
    "saveAsPickleFile",
    "saveAsSequenceFile",
    "withResources",
}


class BaseRDD:
    def __init__(self, context: SparkContext, node: Node, partitioner: Partitioner | None = None) -> None:
        self.ctx = self.context = context
        self.partitioner = partitioner
        self._node = node
        self._id = next(_ids)
        self._name: str | None = None
        self._storage_level = StorageLevel.NONE
        self.is_checkpointed = False

    def __class_getitem__(cls, _record_type: Any) -> type:
        return cls

    def __repr__(self) -> str:
        return f"{self._name or 'PythonRDD'}[{self._id}]"

    def __reduce__(self) -> Any:
        raise PySparkRuntimeError(errorClass="RDD_TRANSFORM_ONLY_VALID_ON_DRIVER", messageParameters={})

    def __getattr__(self, name: str) -> Any:
        raise create_attribute_error("RDD", name, _UNSUPPORTED_METHODS)

    def _derive(self, node: Node, partitioner: Partitioner | None = None) -> RDD:
        return self.context._create_rdd(node, partitioner)

    def _plan_blocks(self, partitions: range) -> Any:
        self._node.store_ancestors()
        return self._node.plan_blocks(partitions).select("partition", "input", "sequence", "payload")

    def _collect_partitions(self, partitions: range) -> list[Any]:
        blocks = (
            self._plan_blocks(partitions).toArrow().sort_by([("partition", "ascending"), ("sequence", "ascending")])
        )
        with defer_garbage_collection():
            return list(read_blocks(0, blocks.to_batches()))

    def id(self) -> int:
        return self._id

    def name(self) -> str | None:
        return self._name

    def setName(self, name: str) -> Any:
        self._name = name
        return self

    def getNumPartitions(self) -> int:
        return self._node.partition_count

    def toDebugString(self) -> bytes:
        lines = []
        stack = [(self._node, 0)]
        while stack:
            node, depth = stack.pop()
            lines.append(f"{' ' * depth}({node.partition_count}) {type(node).__name__}")
            stack.extend((parent, depth + 1) for parent in reversed(node.parents))
        return "\n".join(lines).encode()

    def mapPartitionsWithIndex(self, f: Step, preservesPartitioning: bool = False) -> RDD:
        return self._derive(NarrowStep(self._node, f), self.partitioner if preservesPartitioning else None)

    def mapPartitions(self, f: Callable[[Iterator[Any]], Records], preservesPartitioning: bool = False) -> RDD:
        return self.mapPartitionsWithIndex(lambda _, records: f(records), preservesPartitioning)

    # Unlike the built-in `map` and `filter`, a generator does not mistake a StopIteration from `f` for its end.
    def map(self, f: Callable[[Any], Any], preservesPartitioning: bool = False) -> RDD:
        return self.mapPartitions(lambda records: (f(record) for record in records), preservesPartitioning)

    def flatMap(self, f: Callable[[Any], Records], preservesPartitioning: bool = False) -> RDD:
        return self.map(f, True).mapPartitions(itertools.chain.from_iterable, preservesPartitioning)

    def filter(self, f: Callable[[Any], Any]) -> RDD:
        return self.mapPartitions(lambda records: (record for record in records if f(record)), True)

    @property
    def is_cached(self) -> bool:
        return bool(self._storage_level != StorageLevel.NONE)

    def persist(self, storageLevel: StorageLevel = StorageLevel.MEMORY_ONLY) -> Any:
        self._storage_level = storageLevel
        self._node.is_cached = True
        return self

    def cache(self) -> Any:
        return self.persist()

    def unpersist(self, blocking: bool = False) -> Any:
        self._storage_level = StorageLevel.NONE
        if not self.is_checkpointed:
            self._node.is_cached = False
            self._node.cached_rows = None
        return self

    def getStorageLevel(self) -> StorageLevel:
        return self._storage_level

    def checkpoint(self) -> None:
        self.is_checkpointed = self._node.is_cached = True

    def isCheckpointed(self) -> bool:
        return self.is_checkpointed and self._node.cached_rows is not None

    localCheckpoint = checkpoint
    isLocallyCheckpointed = isCheckpointed
