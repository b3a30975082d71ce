"""The three ways in which Spark converts the arguments and the rows of a table function that takes single rows."""

import reprlib
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark.sql.types import ArrayType, BinaryType, DataType, MapType, StructField, StructType

from tenon.worker.arrow_types import create_null_error
from tenon.worker.definition import Definition
from tenon.worker.errors import create_error
from tenon.worker.pandas_conversion import convert_like_legacy_table_function, convert_to_lists
from tenon.worker.pickled_results import create_pickled_result_builder
from tenon.worker.row_buffer import transpose_rows
from tenon.worker.values import ArrayBuilder, Converter, convert_columns, create_strict_builder

# The method to name in an error that is found after several calls.
_ANY_METHOD = "eval' or 'terminate"


def create_width_error(expected: int, actual: int, method_name: str) -> Exception:
    return create_error("UDTF_RETURN_SCHEMA_MISMATCH", expected=expected, actual=actual, func=method_name)


def _create_copier(data_type: DataType, column_name: str) -> Converter | None:
    """Returns None for a type whose values are immutable. The copier leaves a value of an unexpected type as it is."""
    if isinstance(data_type, BinaryType):
        return lambda value: bytearray(value) if type(value) is bytearray else value
    if isinstance(data_type, ArrayType):
        if not (copy_element := _create_copier(data_type.elementType, column_name)):
            return lambda value: value.copy() if type(value) is list else value
        return lambda value: list(map(copy_element, value)) if type(value) is list else value
    if isinstance(data_type, MapType):
        copy_item = _create_copier(data_type.valueType, column_name)

        def copy_map(value: Any) -> Any:
            if type(value) is not dict:
                return value
            if None in value:
                raise create_null_error(column_name)
            return {key: copy_item(item) for key, item in value.items()} if copy_item else value.copy()

        return copy_map
    if isinstance(data_type, StructType):
        return _create_struct_copier(data_type, column_name)
    return None


def _create_struct_copier(struct_type: StructType, column_name: str | None) -> Converter:
    copiers = [_create_copier(field.dataType, column_name or field.name) for field in struct_type]
    copiers_by_name = {name: copier for name, copier in zip(struct_type.names, copiers, strict=True) if copier}

    def copy_struct(value: Any) -> Any:
        if type(value) is dict:
            return value | {name: copy(value[name]) for name, copy in copiers_by_name.items() if name in value}
        if type(value) in (tuple, list) and len(value) == len(copiers):
            return type(value)([copy(item) if copy else item for copy, item in zip(copiers, value, strict=False)])
        return value

    return copy_struct


class PickledRows:
    """For `useArrow=False`. A value of another type than its column's is NULL."""

    def __init__(self, definition: Definition) -> None:
        self.options = definition.options
        self.schema = StructType.fromJson(definition.parameters["schema"])
        self.arrow_types = definition.output_schema.types[:-1]
        self.builders = list(map(self.create_builder, self.schema, self.arrow_types))
        is_mutable = any(_create_copier(field.dataType, field.name) for field in self.schema)
        # Rows are converted in batches, and the function may modify a list after it has yielded it.
        self.copy_row = _create_struct_copier(self.schema, None) if is_mutable else None

    def create_builder(self, field: StructField, arrow_type: pa.DataType) -> ArrayBuilder:
        return create_pickled_result_builder(field.dataType, arrow_type)

    def convert_arguments(self, rows: pa.Table, data_types: Sequence[DataType]) -> list[list[Any]]:
        return convert_columns(rows, data_types, self.options)

    def check_width(self, row: Any, method_name: str) -> None:
        if len(row) != len(self.builders):
            raise create_width_error(len(self.builders), len(row), method_name)

    def get_named_values(self, row: Any) -> tuple[Any, ...]:
        values = {} if row is None else row if isinstance(row, dict) else vars(row)
        return tuple(map(values.get, self.schema.names))

    def normalize_row(self, row: Any, method_name: str) -> Any:
        """Returns `row` as a tuple with a value for each column."""
        if hasattr(row, "__len__") and not hasattr(row, "__UDT__"):
            self.check_width(row, method_name)
            if isinstance(row, tuple | list):
                return tuple(row)
        if hasattr(row, "__UDT__") or not (row is None or isinstance(row, dict) or hasattr(row, "__dict__")):
            raise create_error("UDTF_INVALID_OUTPUT_ROW_TYPE", type=type(row).__name__, func=method_name)
        return self.get_named_values(row)

    def build_columns(self, rows: list[Any], input_indices: list[int]) -> Sequence[pa.Array]:
        columns = transpose_rows(rows, len(self.builders))
        return [build(values) for build, values in zip(self.builders, columns, strict=True)]


class ArrowRows(PickledRows):
    """For `useArrow=True`. A value that PyArrow cannot convert is an error."""

    def create_builder(self, field: StructField, arrow_type: pa.DataType) -> ArrayBuilder:
        return create_strict_builder(field.dataType, arrow_type)

    def create_conversion_error(self, rows: list[Any]) -> Exception:
        return create_error(
            "UDTF_ARROW_DATA_CONVERSION_ERROR",
            data=reprlib.repr(rows),
            schema=self.schema.simpleString(),
            arrow_schema=pa.struct(list(zip(self.schema.names, self.arrow_types, strict=True))),
        )

    def normalize_row(self, row: Any, method_name: str) -> Any:
        if not isinstance(row, tuple):
            if len(self.builders) == 1:
                return (row,)
            if row is None or isinstance(row, dict) or hasattr(row, "__dict__"):
                return self.get_named_values(row)
            if not hasattr(row, "__len__"):
                raise self.create_conversion_error([row])
        self.check_width(row, method_name)
        return tuple(row)

    def build_columns(self, rows: list[Any], input_indices: list[int]) -> Sequence[pa.Array]:
        try:
            return super().build_columns(rows, input_indices)
        except Exception as error:
            raise self.create_conversion_error(rows) from error


class PandasRows(PickledRows):
    """For `useArrow=True` under the legacy setting. The rows of each call are converted as one pandas DataFrame."""

    def convert_arguments(self, rows: pa.Table, data_types: Sequence[DataType]) -> list[list[Any]]:
        return convert_to_lists(rows, data_types, self.options)

    def normalize_row(self, row: Any, method_name: str) -> Any:
        if isinstance(row, tuple):
            self.check_width(row, method_name)
        return row

    def convert_dataframe(self, dataframe: pd.DataFrame) -> list[pa.Array]:
        self.check_width(dataframe.columns, _ANY_METHOD)
        return [
            convert_like_legacy_table_function(dataframe.iloc[:, index], field, arrow_type, self.options)
            for index, (field, arrow_type) in enumerate(zip(self.schema, self.arrow_types, strict=True))
        ]

    def build_columns(self, rows: list[Any], input_indices: list[int]) -> Sequence[pa.Array]:
        calls = groupby(zip(input_indices, rows, strict=True), itemgetter(0))
        results = [self.convert_dataframe(pd.DataFrame([row for _, row in call])) for _, call in calls]
        return [pa.chunked_array(chunks).combine_chunks() for chunks in zip(*results, strict=True)]
