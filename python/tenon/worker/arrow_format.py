"""The arguments and results of Arrow UDFs, `mapInArrow` and `applyInArrow`."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import pyarrow as pa
from pyspark.sql.types import DataType

from tenon.worker.arrow_types import get_spark_type, is_assignable
from tenon.worker.definition import Definition
from tenon.worker.errors import create_error
from tenon.worker.options import WorkerOptions


def get_type_label(python_type: type) -> str:
    return f"{python_type.__module__.split('.')[0]}.{python_type.__name__}"


def create_result_type_error(expected: str, actual: str) -> Exception:
    return create_error("UDF_RETURN_TYPE", "PySparkTypeError", expected=expected, actual=actual)


def check_result_type(result: Any, expected_type: type) -> None:
    if not isinstance(result, expected_type):
        raise create_result_type_error(get_type_label(expected_type), type(result).__name__)


def check_result_iterator(results: Any, element_type: type, accepts_any_iterable: bool = False) -> Iterator[Any]:
    """Yields the elements of `results`, which must have `element_type`."""
    expected = f"iterator of {get_type_label(element_type)}"
    if not isinstance(results, Iterator):
        if not accepts_any_iterable or not (hasattr(results, "__iter__") or hasattr(results, "__getitem__")):
            raise create_result_type_error(expected, type(results).__name__)
        results = iter(results)
    for result in results:
        if not isinstance(result, element_type):
            raise create_result_type_error(expected, f"iterator of {type(result).__name__}")
        yield result


def check_result_columns(names: Sequence[Any], expected_names: Sequence[str], by_name: bool) -> None:
    if by_name and set(names) != set(expected_names):
        missing = ", ".join(sorted(set(expected_names) - set(names)))
        extra = ", ".join(sorted(map(str, set(names) - set(expected_names))))
        raise create_error(
            "RESULT_COLUMN_NAMES_MISMATCH",
            missing=missing and f" Missing: {missing}.",
            extra=extra and f" Unexpected: {extra}.",
        )
    if not by_name and len(names) != len(expected_names):
        raise create_error("RESULT_COLUMN_SCHEMA_MISMATCH", expected=len(expected_names), actual=len(names))


def _create_column_type_error(mismatches: Sequence[tuple[Any, pa.Field]]) -> Exception:
    texts = (f"column '{field.name}' (expected {field.type}, actual {column.type})" for column, field in mismatches)
    return create_error("RESULT_COLUMN_TYPES_MISMATCH", mismatch=", ".join(texts))


def _cast_column(column: Any, field: pa.Field) -> Any:
    try:
        return column if column.type == field.type else column.cast(field.type)
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise _create_column_type_error([(column, field)]) from error


def cast_named_columns(result: pa.Table | pa.RecordBatch, schema: pa.Schema) -> list[Any]:
    """Returns the columns of `result` in the order and with the types of `schema`."""
    if result.schema.names == schema.names:
        return list(map(_cast_column, result.columns, schema))
    check_result_columns(result.schema.names, schema.names, by_name=True)
    return [_cast_column(result.column(field.name), field) for field in schema]


def split_batches(rows: pa.Table, options: WorkerOptions) -> Iterator[pa.Table]:
    row_count = options.max_batch_row_count or max(rows.num_rows, 1)
    # A slice of a table without columns is not clamped to its end.
    return (rows.slice(start, min(row_count, rows.num_rows - start)) for start in range(0, rows.num_rows, row_count))


class ArrowFormat:
    """`output_schema` has one column for a scalar or aggregate function, and otherwise the fields of `return_type`."""

    batch_type: type = pa.RecordBatch
    group_type: type = pa.Table

    def __init__(self, return_type: DataType, definition: Definition) -> None:
        self.return_type = return_type
        self.declared_schema = definition.declared_schema
        self.output_schema = definition.output_schema
        self.options = definition.options

    def get_scalar_result_type(self) -> type:
        return pa.Array  # type: ignore[no-any-return]

    def convert_arguments(self, rows: pa.Table) -> list[Any]:
        return [column.combine_chunks() for column in rows.columns]

    def convert_aggregate_arguments(self, rows: pa.Table) -> list[Any]:
        return self.convert_arguments(rows)

    def convert_batch(self, rows: pa.Table) -> Any:
        return rows.combine_chunks().to_batches()[0]

    def convert_group(self, rows: pa.Table) -> Any:
        return rows

    def convert_ranges(
        self, rows: pa.Table, offsets: Sequence[int], convert: Callable[[pa.Table], Any]
    ) -> Iterator[Any]:
        """Applies `convert`, which is convert_group or convert_aggregate_arguments, to each range of `rows`."""
        return (convert(rows.slice(start, end - start)) for start, end in pairwise(offsets))

    def convert_group_batch(self, rows: pa.Table) -> Any:
        return self.convert_batch(rows)

    def convert_key(self, key: pa.Table) -> tuple[Any, ...]:
        return tuple(column[0] for column in key.columns)

    def convert_scalar_result(self, result: Any) -> pa.Array:
        array = result if isinstance(result, pa.Array | pa.ChunkedArray) else pa.array(result)
        return _cast_column(array, self.output_schema.field(0))

    def convert_aggregate_results(self, results: list[Any]) -> pa.Array:
        """All `results` have the same Python type."""
        return pa.concat_arrays([self.convert_scalar_result(pa.array([result])) for result in results])

    def validate_batch_schema(self, schema: pa.Schema) -> None:
        actual, expected = (pa.field("", pa.struct(list(fields))) for fields in (schema, self.declared_schema))
        if not is_assignable(actual, expected):
            raise TypeError(
                "[ARROW_TYPE_MISMATCH] The function of the type SQL_MAP_ARROW_ITER_UDF must return "
                f"{expected.type}, but returned {actual.type}."
            )

    def convert_batch_result(self, result: Any) -> pa.Table:
        """Matches columns by position."""
        if self.options.validates_schema:
            self.validate_batch_schema(result.schema)
        if result.num_rows == 0:
            return self.output_schema.empty_table()
        check_result_columns(result.schema.names, self.output_schema.names, by_name=False)
        return self.create_output(result.columns)

    def convert_group_result(self, result: Any) -> pa.Table:
        """Requires the declared types."""
        if result.num_columns == 0:
            return self.output_schema.empty_table()
        by_name = self.options.assign_columns_by_name
        check_result_columns(result.schema.names, self.output_schema.names, by_name)
        columns = [result.column(name) for name in self.output_schema.names] if by_name else result.columns
        mismatches = [
            (column, field)
            for column, field in zip(columns, self.output_schema, strict=True)
            if column.type != field.type
            and get_spark_type(column.type).simpleString() != get_spark_type(field.type).simpleString()
        ]
        if mismatches:
            raise _create_column_type_error(mismatches)
        return self.create_output(columns)

    def create_output(self, columns: Sequence[Any]) -> pa.Table:
        return pa.Table.from_arrays(list(map(_cast_column, columns, self.output_schema)), schema=self.output_schema)
