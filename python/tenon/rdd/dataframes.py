"""The conversions between DataFrames and RDDs."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from pyspark.errors import PySparkValueError
from pyspark.sql import DataFrame, types
from pyspark.sql import functions as F
from pyspark.sql.conversion import ArrowTableToRowsConversion
from pyspark.sql.pandas.types import to_arrow_type
from pyspark.sql.types import DataType, StructField, StructType

from tenon.rdd.blocks import Records, split_into_chunks
from tenon.rdd.lineage import create_query_rows
from tenon.rdd.pairs import RDD
from tenon.worker.pickled_results import create_pickled_result_builder

if TYPE_CHECKING:
    from tenon.rdd.context import SparkContext

# With no `samplingRatio`, Spark infers the schema from at most this many records.
_MAX_INFERENCE_RECORD_COUNT = 100
_BATCH_RECORD_COUNT = 4096
_MIN_PARTITION_ROW_COUNT = 1 << 16
_MAX_ESTIMATED_ROW_COUNT = 1 << 50
_INFERENCE_SETTINGS = {
    "infer_dict_as_struct": ("spark.sql.pyspark.inferNestedDictAsStruct.enabled", "true"),
    "infer_array_from_first_element": ("spark.sql.pyspark.legacy.inferArrayTypeFromFirstElement.enabled", "true"),
    "infer_map_from_first_pair": ("spark.sql.pyspark.legacy.inferMapTypeFromFirstPair.enabled", "true"),
    "prefer_timestamp_ntz": ("spark.sql.timestampType", "timestamp_ntz"),
}


def _get_positional_names(schema: StructType) -> list[str]:
    """Columns are renamed in transit, since their names may be duplicates."""
    return [f"_{index}" for index in range(len(schema))]


def _read_rows(schema: StructType, binary_as_bytes: bool, _index: int, batches: Iterator[pa.RecordBatch]) -> Records:
    for batch in batches:
        table = pa.Table.from_struct_array(batch.column("payload"))
        yield from ArrowTableToRowsConversion.convert(table, schema, binary_as_bytes=binary_as_bytes)


def _choose_partitions(dataframe: DataFrame, parallelism: int) -> tuple[int, Any]:
    """Returns the partition count, and the column with each row's partition."""
    partition_count, row_count = dataframe.hint("tenon.partitions").collect()[0]
    if partition_count is not None:
        return partition_count, F.spark_partition_id()
    row_count = max(1, min(int(row_count), _MAX_ESTIMATED_ROW_COUNT))
    # Spark divides only the rows that the program supplies among all cores, however few they are.
    is_local = type(dataframe._plan).__name__ in ("LocalRelation", "Range")
    count = parallelism if is_local else min(math.ceil(row_count / _MIN_PARTITION_ROW_COUNT), parallelism)
    # Partition i starts at the row i * row_count // count. This is the inverse.
    index = f"((monotonically_increasing_id() + 1) * {count} - 1) div {row_count}"
    return count, F.expr(f"int(least({index}, {count - 1}))")


class DataFrameRDD(RDD):
    """The value of `DataFrame.rdd`. The actions that need no Python function run on the DataFrame."""

    def __init__(self, context: SparkContext, dataframe: DataFrame) -> None:
        partition_count, partition = _choose_partitions(dataframe, context.defaultParallelism)
        read = partial(_read_rows, dataframe.schema, dataframe._get_binary_as_bytes())
        rows = dataframe.toDF(*_get_positional_names(dataframe.schema))
        super().__init__(context, create_query_rows(rows, partition, F.struct("*"), partition_count, read))
        self._dataframe = dataframe

    def collect(self) -> list[Any]:
        return list(self._dataframe.collect())

    def count(self) -> int:
        return int(self._dataframe.count())

    def take(self, num: int) -> list[Any]:
        return list(self._dataframe.take(max(num, 0)))


def _infer_schema(rdd: RDD, names: list[str] | None, sampling_ratio: float | None) -> StructType:
    conf = rdd._node.session.conf
    options = {option: conf.get(key).lower() == value for option, (key, value) in _INFERENCE_SETTINGS.items()}
    infer = partial(types._infer_schema, names=names, **options)
    if sampling_ratio is not None:
        return (rdd if sampling_ratio >= 1 else rdd.sample(False, sampling_ratio)).map(infer).reduce(types._merge_type)
    schema = infer(rdd.first())
    if len(schema) == 0:
        raise PySparkValueError(errorClass="CANNOT_INFER_EMPTY_SCHEMA", messageParameters={})
    if not types._has_nulltype(schema):
        return schema
    for record in rdd.take(_MAX_INFERENCE_RECORD_COUNT):
        schema = types._merge_type(schema, infer(record))
        if not types._has_nulltype(schema):
            return schema
    raise PySparkValueError(errorClass="CANNOT_DETERMINE_TYPE", messageParameters={})


def _rename_fields(schema: StructType, names: list[str]) -> StructType:
    """The fields beyond `names` keep theirs."""
    if len(names) > len(schema):
        parameters = {"expected_length": str(len(names)), "actual_length": str(len(schema))}
        raise PySparkValueError(errorClass="AXIS_LENGTH_MISMATCH", messageParameters=parameters)
    all_names = [*names, *schema.names[len(names) :]]
    return StructType(
        [
            StructField(name, field.dataType, field.nullable, field.metadata)
            for name, field in zip(all_names, schema, strict=True)
        ]
    )


def _write_rows(schema: StructType, _index: int, records: Iterator[Any]) -> Iterator[pa.RecordBatch]:
    """As in Spark, a value of another built-in type than that of its field is NULL."""
    arrow_type = to_arrow_type(_rename_fields(schema, _get_positional_names(schema))._as_nullable(), timezone="UTC")
    build_array = create_pickled_result_builder(schema, arrow_type)
    for chunk in split_into_chunks(records, _BATCH_RECORD_COUNT):
        yield pa.RecordBatch.from_struct_array(build_array(chunk))


def _verify_record(verify: Callable[[Any], None], record: Any) -> Any:
    verify(record)
    return record


def create_dataframe(
    rdd: RDD, schema: Any = None, samplingRatio: float | None = None, verifySchema: bool = True
) -> DataFrame:
    """Has the parameters of `SparkSession.createDataFrame`."""
    session = rdd._node.session
    if isinstance(schema, str):
        schema = session._parse_ddl(schema)
    if not isinstance(schema, DataType):
        names = None if schema is None else list(schema)
        inferred = _infer_schema(rdd, names and list(names), samplingRatio)
        rdd = rdd.map(types._create_converter(inferred))
        schema = _rename_fields(inferred, names or [])
    else:
        if not isinstance(schema, StructType):
            rdd, schema = rdd.map(lambda value: (value,)), StructType().add("value", schema)
        if verifySchema:
            rdd = rdd.map(partial(_verify_record, types._make_type_verifier(schema)))
    rdd._node.store_ancestors()
    transit_schema = _rename_fields(schema, _get_positional_names(schema))
    rows = rdd._node.plan_task(partial(_write_rows, schema), rdd._node.all_partitions, transit_schema)
    columns = (
        F.col(transit.name).alias(field.name, metadata=field.metadata)
        for transit, field in zip(transit_schema, schema, strict=True)
    )
    return rows.select(*columns)
