"""`SparkContext`, as a view of a session."""

from __future__ import annotations

import builtins
import getpass
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

import pyarrow as pa
from pyspark import SparkConf
from pyspark.errors import PySparkRuntimeError
from pyspark.util import _parse_memory

from tenon import sessions
from tenon.errors import create_attribute_error
from tenon.rdd import text_files
from tenon.rdd.accumulators import Accumulator, create_accumulator
from tenon.rdd.blocks import Records, create_block_batch, encode_blocks, read_blocks
from tenon.rdd.broadcast import Broadcast
from tenon.rdd.exchanges import Aligned, Union
from tenon.rdd.files import add_archive, add_file, add_python_file
from tenon.rdd.lineage import Node, Source, StoredRows
from tenon.rdd.pairs import RDD, get_common_partitioner
from tenon.rdd.partitioning import Partitioner, create_local_router

_LOG_LEVELS = ("ALL", "DEBUG", "ERROR", "FATAL", "INFO", "OFF", "TRACE", "WARN")
_UNSUPPORTED_METHODS = {
    "binaryFiles",
    "binaryRecords",
    "hadoopFile",
    "hadoopRDD",
    "newAPIHadoopFile",
    "newAPIHadoopRDD",
    "pickleFile",
    "sequenceFile",
    "statusTracker",
}
# Spark divides a list among partitions in batches of up to this many records.
_MAX_PARALLELIZE_BATCH_SIZE = 1024
_SESSION_ATTRIBUTE = "_tenon_context"


def _slice_evenly(sequence: Any, slice_count: int, index: int, batch_size: int = 1) -> Any:
    batch_count = -(-len(sequence) // batch_size)
    start, stop = (position * batch_count // slice_count * batch_size for position in (index, index + 1))
    return sequence[start:stop]


def _upload_records(session: Any, records: list[Any], partition_count: int) -> Node:
    batch_size = max(1, min(len(records) // partition_count, _MAX_PARALLELIZE_BATCH_SIZE))
    blocks: list[tuple[int, bytes]] = []
    for index in range(partition_count):
        partition = _slice_evenly(records, partition_count, index, batch_size)
        blocks += encode_blocks(iter(partition), create_local_router(index), 1)
    batch = create_block_batch([(index, 0, sequence, payload) for sequence, (index, payload) in enumerate(blocks)])
    return StoredRows(session, partition_count, session.createDataFrame(pa.Table.from_batches([batch])))


def get_context(session: Any) -> SparkContext:
    if _SESSION_ATTRIBUTE not in vars(session):
        object.__new__(SparkContext)._attach(session)
    context: SparkContext = vars(session)[_SESSION_ATTRIBUTE]
    return context


class SparkContext:
    # PySpark reads this to find out whether it has a JVM.
    _active_spark_context: ClassVar[None] = None

    def __init__(
        self,
        master: str | None = None,
        appName: str | None = None,
        sparkHome: str | None = None,
        pyFiles: Sequence[str] | None = None,
        environment: Mapping[str, str] | None = None,
        batchSize: int = 0,
        serializer: Any = None,
        conf: SparkConf | None = None,
    ) -> None:
        if sessions.find_default_session() is not None:
            raise ValueError("Cannot run multiple SparkContexts at once. Use SparkContext.getOrCreate().")
        if environment:
            raise ValueError("The parameter `environment` is not supported. Workers inherit the program's environment.")
        settings = dict(conf.getAll() if conf else ())
        settings |= {key: value for key, value in (("spark.master", master), ("spark.app.name", appName)) if value}
        self._attach(sessions.get_or_create_session(settings))
        for path in pyFiles or ():
            self.addPyFile(path)

    def _attach(self, session: Any) -> None:
        self._session = session
        self._local_properties: dict[str, str | None] = {}
        self._checkpoint_directory: str | None = None
        self.startTime = time.time_ns() // 1_000_000
        self.applicationId = f"local-{self.startTime}"
        self.uiWebUrl = None
        self.pythonVer = f"{sys.version_info.major}.{sys.version_info.minor}"
        vars(session)[_SESSION_ATTRIBUTE] = self

    @classmethod
    def getOrCreate(cls, conf: SparkConf | None = None) -> SparkContext:
        session = sessions.find_default_session()
        return cls(conf=conf) if session is None else get_context(session)

    def __getattr__(self, name: str) -> Any:
        raise create_attribute_error("SparkContext", name, _UNSUPPORTED_METHODS)

    def __repr__(self) -> str:
        return f"<SparkContext master={self.master} appName={self.appName}>"

    def __reduce__(self) -> Any:
        raise PySparkRuntimeError(errorClass="CONTEXT_ONLY_VALID_ON_DRIVER", messageParameters={})

    def __enter__(self) -> SparkContext:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.stop()

    def stop(self) -> None:
        self._session.stop()

    @property
    def version(self) -> str:
        return str(self._session.version)

    @property
    def master(self) -> str:
        return str(self._session.conf.get("spark.master", "local[*]"))

    @property
    def appName(self) -> str:
        return str(self._session.conf.get("spark.app.name", "pyspark-shell"))

    def sparkUser(self) -> str:
        return os.environ.get("SPARK_USER") or getpass.getuser()

    def getConf(self) -> SparkConf:
        settings = {"spark.master": self.master, "spark.app.name": self.appName, "spark.app.id": self.applicationId}
        return SparkConf().setAll(list((settings | self._session.conf.getAll).items()))

    _conf = property(getConf)

    def _get_configured_parallelism(self) -> int | None:
        value = self._session.conf.get("spark.default.parallelism", None)
        return None if value is None else int(value)

    def _get_worker_memory(self) -> int:
        return int(_parse_memory(self._session.conf.get("spark.python.worker.memory", "512m"))) << 20

    @property
    def defaultParallelism(self) -> int:
        return self._get_configured_parallelism() or int(self._session.conf.get("spark.tenon.threads"))

    @property
    def defaultMinPartitions(self) -> int:
        return min(self.defaultParallelism, 2)

    def setLogLevel(self, logLevel: str) -> None:
        """Only validates `logLevel`, since the engine has no log."""
        if logLevel.upper() not in _LOG_LEVELS:
            raise ValueError(f"The `logLevel` must be one of {', '.join(_LOG_LEVELS)}, but is {logLevel}.")

    def setLocalProperty(self, key: str, value: str | None) -> None:
        self._local_properties[key] = value

    def getLocalProperty(self, key: str) -> str | None:
        return self._local_properties.get(key)

    def setJobDescription(self, value: str | None) -> None:
        self.setLocalProperty("spark.job.description", value)

    def setJobGroup(self, groupId: str, description: str, interruptOnCancel: bool = False) -> None:
        """A group is a tag of the calling thread's queries."""
        for tag in self._session.getTags():
            if tag.startswith(_get_group_tag("")):
                self._session.removeTag(tag)
        self._session.addTag(_get_group_tag(groupId))
        self.setLocalProperty("spark.jobGroup.id", groupId)
        self.setJobDescription(description)

    def cancelJobGroup(self, groupId: str) -> None:
        self._session.interruptTag(_get_group_tag(groupId))

    def cancelAllJobs(self) -> None:
        self._session.interruptAll()

    def setCheckpointDir(self, dirName: str) -> None:
        self._checkpoint_directory = dirName

    def getCheckpointDir(self) -> str | None:
        return self._checkpoint_directory

    def _create_rdd(self, node: Node, partitioner: Partitioner | None = None) -> RDD:
        return RDD(self, node, partitioner)

    def emptyRDD(self) -> RDD:
        return RDD(self, Source(self._session, 0, read_blocks))

    def parallelize(self, c: Iterable[Any], numSlices: int | None = None) -> RDD:
        slice_count = self.defaultParallelism if numSlices is None else int(numSlices)
        if slice_count < 1:
            raise ValueError(f"The parameter `numSlices` must be at least 1, but is {numSlices}.")
        records = c if isinstance(c, builtins.range) else list(c)
        if isinstance(records, list) and records:
            return RDD(self, _upload_records(self._session, records, slice_count))
        return RDD(
            self, Source(self._session, slice_count, lambda index, _: _slice_evenly(records, slice_count, index))
        )

    def range(self, start: int, end: int | None = None, step: int = 1, numSlices: int | None = None) -> RDD:
        return self.parallelize(range(0, start, step) if end is None else range(start, end, step), numSlices)

    def textFile(self, name: str, minPartitions: int | None = None, use_unicode: bool = True) -> RDD:
        partition_count = minPartitions or self.defaultMinPartitions
        return RDD(self, text_files.read_text_file(self._session, name, partition_count, use_unicode))

    def wholeTextFiles(self, path: str, minPartitions: int | None = None, use_unicode: bool = True) -> RDD:
        partition_count = minPartitions or self.defaultMinPartitions
        return RDD(self, text_files.read_whole_text_files(self._session, path, partition_count, use_unicode))

    def union(self, rdds: Sequence[Any]) -> RDD:
        """As in Spark, RDDs with one partitioner share their partitions."""
        nodes = [rdd._node for rdd in rdds]
        partitioner = get_common_partitioner(rdds)
        return RDD(self, Union(nodes) if partitioner is None else Aligned(nodes, read_blocks), partitioner)

    def runJob(
        self,
        rdd: RDD,
        partitionFunc: Callable[[Iterator[Any]], Records],
        partitions: Sequence[int] | None = None,
        allowLocal: bool = False,
    ) -> list[Any]:
        results = rdd.mapPartitions(partitionFunc)
        if partitions is None:
            return results.collect()
        return [record for index in partitions for record in results._collect_partitions(range(index, index + 1))]

    def broadcast(self, value: Any) -> Broadcast:
        return Broadcast(value, has_local_workers=self.master.startswith("local"))

    def accumulator(self, value: Any, accum_param: Any = None) -> Accumulator:
        return create_accumulator(value, accum_param)

    def addFile(self, path: str, recursive: bool = False) -> None:
        add_file(path, recursive)

    def addArchive(self, path: str) -> None:
        add_archive(path)

    def addPyFile(self, path: str) -> None:
        add_python_file(self._session, path)


def _get_group_tag(group_id: str) -> str:
    """A tag cannot contain a comma."""
    return "job-group-" + group_id.encode().hex()
