"""The steps of reading from and writing to a Python data source. Each takes its definition and its input rows."""

import importlib
import pickle
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import pyarrow as pa
from pyspark import cloudpickle
from pyspark.sql.types import Row, StructType

from tenon.worker.arrow_format import split_batches
from tenon.worker.arrow_types import get_spark_type, make_nullable
from tenon.worker.definition import Definition
from tenon.worker.errors import create_error
from tenon.worker.row_buffer import RowBuffer, send_columns, transpose_rows
from tenon.worker.values import convert_columns, create_rows, create_strict_builder


def _get_api_class(name: str) -> Any:
    """Before PySpark 4.0 there is no such module."""
    return getattr(importlib.import_module("pyspark.sql.datasource"), name)


def _check_instance(value: Any, class_name: str) -> None:
    if not isinstance(value, _get_api_class(class_name)):
        raise create_error(
            "DATA_SOURCE_TYPE_MISMATCH", expected=f"an instance of {class_name}", actual=f"'{type(value).__name__}'"
        )


def _instantiate_source(definition: Definition) -> Any:
    return definition.load_code()(options=_get_api_class("CaseInsensitiveDict")(definition.parameters["options"]))


def _parse_schema(definition: Definition) -> StructType:
    return StructType.fromJson(definition.parameters["schema"])


def create_source(definition: Definition, _: pa.Table) -> pa.Table:
    source = _instantiate_source(definition)
    schema = source.schema() if definition.parameters["needs_schema"] else ""
    if not isinstance(schema, str | StructType):
        raise TypeError(f"`schema` must return a StructType or a DDL string, but returned {type(schema)}.")
    return definition.create_output_row(cloudpickle.dumps(source), schema if isinstance(schema, str) else schema.json())


def _create_filter(description: dict[str, Any], column: pa.ChunkedArray) -> Any:
    values = column.to_pylist() if description["has_value"] else []
    positive = _get_api_class(description["name"])(tuple(description["column_path"]), *values)
    return _get_api_class("Not")(positive) if description["is_negated"] else positive


def _push_filters(definition: Definition, reader: Any, values: pa.Table) -> list[bool]:
    """Returns, for each filter, whether `reader` applies it."""
    descriptions = definition.parameters["filters"]
    default_method = getattr(_get_api_class("DataSourceReader"), "pushFilters", None)
    accepts_filters = getattr(type(reader), "pushFilters", None) is not default_method
    if accepts_filters and not definition.options.pushes_filters:
        setting = "spark.sql.python.filterPushdown.enabled"
        raise create_error("DATA_SOURCE_PUSHDOWN_DISABLED", type=type(reader).__name__, conf=setting)
    if not accepts_filters or not descriptions:
        return [False] * len(descriptions)

    filters = list(map(_create_filter, descriptions, values.columns))
    returned = {id(item): item for item in reader.pushFilters(filters.copy())}
    is_applied = [returned.pop(id(item), None) is None for item in filters]
    if returned:
        extraneous = list(returned.values())
        raise create_error(
            "DATA_SOURCE_EXTRANEOUS_FILTERS", type=type(reader).__name__, input=filters, extraneous=extraneous
        )
    return is_applied


def _list_partitions(reader: Any) -> list[Any]:
    try:
        partitions = reader.partitions()
    except NotImplementedError:
        partitions = []
    if not isinstance(partitions, list):
        actual = f"'{type(partitions).__name__}'"
        raise create_error("DATA_SOURCE_TYPE_MISMATCH", expected="'partitions' to return a list", actual=actual)
    for partition in partitions:
        _check_instance(partition, "InputPartition")
    return partitions or [_get_api_class("InputPartition")(None)]


def create_reader(definition: Definition, filter_values: pa.Table) -> pa.Table:
    reader = definition.load_code().reader(schema=_parse_schema(definition))
    _check_instance(reader, "DataSourceReader")
    is_filter_applied = _push_filters(definition, reader, filter_values)
    partitions = list(map(cloudpickle.dumps, _list_partitions(reader)))
    return definition.create_output_row(cloudpickle.dumps(reader), partitions, is_filter_applied)


def _create_schema_error(expected: object, actual: object) -> Exception:
    return create_error("DATA_SOURCE_RETURN_SCHEMA_MISMATCH", expected=expected, actual=actual)


def _create_result_type_error(definition: Definition, result: Any, supported_types: str) -> Exception:
    name, type_name = definition.parameters["name"], type(result).__name__
    return create_error("DATA_SOURCE_INVALID_RETURN_TYPE", type=type_name, name=name, supported_types=supported_types)


def _send_batches(definition: Definition, batches: Iterator[Any]) -> None:
    schema = pa.schema(list(definition.output_schema)[:-1])
    checked_schema = None
    for batch in batches:
        if not isinstance(batch, pa.RecordBatch):
            raise _create_result_type_error(definition, batch, "`pyarrow.RecordBatch`, as for its first result")
        if batch.schema != checked_schema:
            _check_batch_schema(batch.schema, schema)
            checked_schema = batch.schema
        columns = [column.cast(field.type) for column, field in zip(batch.columns, schema, strict=True)]
        send_columns(definition, columns, batch.num_rows)


def _check_batch_schema(actual: pa.Schema, expected: pa.Schema) -> None:
    if len(actual) != len(expected):
        raise _create_schema_error(len(expected), len(actual))
    if actual.names != expected.names:
        raise _create_schema_error(expected.names, actual.names)
    if list(map(get_spark_type, make_nullable(actual).types)) != list(map(get_spark_type, expected.types)):
        raise _create_schema_error(expected, actual)


def _send_rows(definition: Definition, rows: Iterator[Any]) -> None:
    schema = _parse_schema(definition)
    names = schema.names
    builders = list(map(create_strict_builder, (field.dataType for field in schema), definition.output_schema.types))

    def normalize_row(row: Any) -> Any:
        if hasattr(row, "__len__") and len(row) != len(names):
            raise _create_schema_error(len(names), len(row))
        if not isinstance(row, list | tuple):
            raise _create_result_type_error(definition, row, "tuple, list, `Row`, `pyarrow.RecordBatch`")
        if not isinstance(row, Row) or getattr(row, "__fields__", names) == names:
            return row
        if set(row.__fields__) != set(names):
            raise _create_schema_error(names, row.__fields__)
        return [row[name] for name in names]

    def build_columns(batch: list[Any], _: list[int]) -> list[pa.Array]:
        if set(map(type, batch)) != {tuple} or set(map(len, batch)) != {len(names)}:
            batch = list(map(normalize_row, batch))
        return [build(values) for build, values in zip(builders, transpose_rows(batch, len(names)), strict=True)]

    buffer = RowBuffer(definition, build_columns)
    while batch := list(islice(rows, buffer.row_limit)):
        buffer.rows += batch
        buffer.input_indices += [0] * len(batch)
        buffer.flush()


def read_partition(definition: Definition, partitions: pa.Table) -> pa.Table:
    for partition in partitions.column(0).to_pylist():
        results = definition.load_code().read(pickle.loads(partition))
        if not isinstance(results, Iterator):
            raise _create_result_type_error(definition, results, "iterator")
        for first in islice(results, 1):
            send = _send_batches if isinstance(first, pa.RecordBatch) else _send_rows
            send(definition, chain([first], results))
    return definition.output_schema.empty_table()


def create_writer(definition: Definition, _: pa.Table) -> pa.Table:
    writer = _instantiate_source(definition).writer(_parse_schema(definition), definition.parameters["overwrites"])
    _check_instance(writer, "DataSourceWriter")
    return definition.create_output_row(cloudpickle.dumps(writer))


def write_partition(definition: Definition, first_rows: pa.Table) -> pa.Table:
    writer, names, options = definition.load_code(), definition.parameters["names"], definition.options
    tables = (batch for rows in definition.stream.iterate_input(first_rows) for batch in split_batches(rows, options))
    if isinstance(writer, _get_api_class("DataSourceArrowWriter")):
        message = writer.write(table.rename_columns(names).combine_chunks().to_batches()[0] for table in tables)
    else:
        data_types = definition.stream.get_input_types()
        row_lists = (create_rows(names, convert_columns(rows, data_types, options), rows.num_rows) for rows in tables)
        message = writer.write(chain.from_iterable(row_lists))
    _check_instance(message, "WriterCommitMessage")
    return definition.create_output_row(cloudpickle.dumps(message))


def _load_messages(messages: pa.Table) -> list[Any]:
    return [message and pickle.loads(message) for message in messages.column(0).to_pylist()]


def commit_write(definition: Definition, messages: pa.Table) -> pa.Table:
    definition.load_code().commit(_load_messages(messages))
    return definition.output_schema.empty_table()


def abort_write(definition: Definition, messages: pa.Table) -> pa.Table:
    definition.load_code().abort(_load_messages(messages))
    return definition.output_schema.empty_table()
