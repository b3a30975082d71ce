"""Converts between Arrow arrays and the Python values that a row-at-a-time function takes and returns."""

import importlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import pyarrow as pa
from pyspark.sql.types import DataType, Row, StringType, StructType

from tenon.worker.options import WorkerOptions, filter_supported_keywords

Converter = Callable[[Any], Any]
ArrayBuilder = Callable[[Sequence[Any]], pa.Array]

try:
    _conversion = importlib.import_module("pyspark.sql.conversion")
except ModuleNotFoundError:  # PySpark 3.5
    _conversion = importlib.import_module("pyspark.sql.connect.conversion")


def has_only_type(values: Iterable[Any], python_type: type) -> bool:
    """Whether each of `values` is None or has exactly `python_type`."""
    return set(map(type, values)) <= {python_type, type(None)}


def create_rows(names: list[str], columns: Sequence[list[Any]], row_count: int) -> list[Row]:
    """Takes a fraction of the time of Row's constructor."""
    create_tuple = tuple.__new__
    rows = [create_tuple(Row, values) for values in (zip(*columns, strict=True) if columns else [()] * row_count)]
    for row in rows:
        row.__dict__["__fields__"] = names
    return rows


def _to_list(column: pa.ChunkedArray) -> list[Any]:
    is_number = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    values: list[Any] = column.to_numpy().tolist() if is_number and not column.null_count else column.to_pylist()
    return values


def convert_arguments(column: pa.ChunkedArray, data_type: DataType, options: WorkerOptions) -> list[Any]:
    if isinstance(data_type, StructType) and not column.null_count:
        fields = zip(column.flatten(), data_type, strict=True)
        children = [convert_arguments(child, field.dataType, options) for child, field in fields]
        return create_rows(data_type.names, children, len(column))
    create_converter = _conversion.ArrowTableToRowsConversion._create_converter
    keywords = filter_supported_keywords(
        create_converter, none_on_identity=True, binary_as_bytes=options.binary_as_bytes
    )
    convert = create_converter(data_type, **keywords)
    return list(map(convert, _to_list(column))) if convert else _to_list(column)


def convert_columns(rows: pa.Table, data_types: Sequence[DataType], options: WorkerOptions) -> list[list[Any]]:
    """`data_types` may have further elements."""
    return [convert_arguments(*column, options) for column in zip(rows.columns, data_types, strict=False)]


def create_result_converter(
    data_type: DataType, int_to_decimal: bool = False
) -> Callable[[Sequence[Any]], Sequence[Any]]:
    """The converter returns values that PyArrow accepts for `data_type`."""
    create_converter = _conversion.LocalDataToArrowConversion._create_converter
    keywords = filter_supported_keywords(
        create_converter, none_on_identity=True, int_to_decimal_coercion_enabled=int_to_decimal
    )
    convert = create_converter(data_type, **keywords)

    def convert_all(results: Sequence[Any]) -> Sequence[Any]:
        if not convert or (isinstance(data_type, StringType) and has_only_type(results, str)):
            return results
        return list(map(convert, results))

    return convert_all


def create_strict_builder(data_type: DataType, arrow_type: pa.DataType) -> ArrayBuilder:
    """A result that PyArrow cannot convert to `arrow_type` raises an error."""
    convert = create_result_converter(data_type)
    return lambda results: pa.array(convert(results), arrow_type)


def create_arrow_result_builder(return_type: DataType, arrow_type: pa.DataType, options: WorkerOptions) -> ArrayBuilder:
    """For a UDF with `useArrow`: a result of another type than `return_type` is cast, or else raises an error."""
    convert = create_result_converter(return_type, options.int_to_decimal)

    def build_array(results: Sequence[Any]) -> pa.Array:
        values = convert(results)
        try:
            return pa.array(values, arrow_type)
        except pa.ArrowInvalid:
            return pa.array(values).cast(arrow_type, safe=options.safe_cast)

    return build_array
