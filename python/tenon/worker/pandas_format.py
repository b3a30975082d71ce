"""The arguments and results of pandas UDFs, `mapInPandas` and `applyInPandas`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark.sql.types import StructField, StructType

from tenon.worker.arrow_format import ArrowFormat, check_result_columns, check_result_type
from tenon.worker.pandas_conversion import SeriesConverter, convert_to_pandas, create_series_converter


def _has_named_columns(dataframe: pd.DataFrame) -> bool:
    return any(isinstance(name, str) for name in dataframe.columns)


def _has_uniform_dtype(column: pa.ChunkedArray) -> bool:
    """Whether every slice of `column` converts to the dtype of the whole."""
    depends_on_nulls = pa.types.is_integer(column.type) or pa.types.is_boolean(column.type)
    return not pa.types.is_nested(column.type) and not (depends_on_nulls and column.null_count)


def _copy_range(values: Any, start: int, end: int) -> Any:
    """`values` is a DataFrame, a Series, or a list of them."""
    if isinstance(values, list):
        return [_copy_range(item, start, end) for item in values]
    copied = values.iloc[start:end].copy()
    copied.index = pd.RangeIndex(end - start)
    return copied


class PandasFormat(ArrowFormat):
    """Timestamps are local times in the session's time zone."""

    batch_type = group_type = pd.DataFrame

    def get_scalar_result_type(self) -> type:
        return pd.DataFrame if isinstance(self.return_type, StructType) else pd.Series  # type: ignore[no-any-return]

    @cached_property
    def convert_series(self) -> SeriesConverter:
        field = self.output_schema.field(0)
        return create_series_converter(StructField(field.name, self.return_type), field.type, self.options)

    def create_field_converters(self, arrow_fields: Iterable[pa.Field]) -> list[SeriesConverter]:
        fields = zip(self.return_type, arrow_fields, strict=True)
        return [create_series_converter(spark, arrow.type, self.options) for spark, arrow in fields]

    @cached_property
    def column_converters(self) -> list[SeriesConverter]:
        return self.create_field_converters(self.output_schema)

    def convert_columns(self, rows: pa.Table, **layout: Any) -> list[Any]:
        return [convert_to_pandas(column, self.options, **layout) for column in rows.columns]

    def convert_arguments(self, rows: pa.Table) -> list[Any]:
        return self.convert_columns(rows, df_for_struct=True)

    def convert_aggregate_arguments(self, rows: pa.Table) -> list[Any]:
        return self.convert_columns(rows)

    def convert_batch(self, rows: pa.Table) -> Any:
        if rows.num_columns == 0:
            return pd.DataFrame(index=pd.RangeIndex(rows.num_rows))
        # Spark passes the batch as one struct, for which PySpark chooses other dtypes than for separate columns.
        struct = pa.StructArray.from_arrays([column.combine_chunks() for column in rows.columns], rows.schema.names)
        return convert_to_pandas(pa.chunked_array([struct]), self.options, df_for_struct=True)

    def convert_group(self, rows: pa.Table) -> Any:
        dataframe = pd.DataFrame(dict(enumerate(self.convert_columns(rows))), pd.RangeIndex(rows.num_rows), copy=True)
        dataframe.columns = rows.schema.names
        return dataframe

    def convert_ranges(
        self, rows: pa.Table, offsets: Sequence[int], convert: Callable[[pa.Table], Any]
    ) -> Iterator[Any]:
        """Slicing a converted table takes a fraction of the time of converting a small one."""
        if len(offsets) <= 2 or not all(map(_has_uniform_dtype, rows.columns)):
            return super().convert_ranges(rows, offsets, convert)
        converted = convert(rows)
        return (_copy_range(converted, start, end) for start, end in pairwise(offsets))

    def convert_group_batch(self, rows: pa.Table) -> Any:
        return self.convert_group(rows)

    def convert_key(self, key: pa.Table) -> tuple[Any, ...]:
        return tuple(series.iloc[0] for series in self.convert_columns(key))

    def convert_fields(self, dataframe: pd.DataFrame, converters: list[SeriesConverter]) -> list[pa.Array]:
        """Returns an array for each field of the return type. Further columns of `dataframe` are ignored."""
        if self.options.assign_columns_by_name and _has_named_columns(dataframe):
            return [convert(dataframe[name]) for name, convert in zip(self.return_type.names, converters, strict=True)]
        return [convert(dataframe.iloc[:, index]) for index, convert in enumerate(converters)]

    def convert_scalar_result(self, result: Any) -> pa.Array:
        if not isinstance(self.return_type, StructType):
            check_result_type(result, pd.Series)
            return self.convert_series(result)
        if isinstance(result, pd.Series):
            raise ValueError("Invalid return type: a function with a struct type must return a pandas.DataFrame.")
        check_result_type(result, pd.DataFrame)
        if not (fields := list(self.output_schema.field(0).type)):
            return pa.array([{}] * len(result), pa.struct([]))
        arrays = self.convert_fields(result, self.create_field_converters(fields))
        return pa.StructArray.from_arrays(arrays, fields=fields)

    def convert_aggregate_results(self, results: list[Any]) -> pa.Array:
        return self.convert_series(pd.Series(results))

    def convert_dataframe(self, result: Any, checks_names: bool, max_column_count: int | None) -> pa.Table:
        if result.empty and len(result.columns) == 0:
            return self.output_schema.empty_table()
        names = list(result.columns)[:max_column_count]
        check_result_columns(names, self.output_schema.names, checks_names and _has_named_columns(result))
        if result.empty:
            return self.output_schema.empty_table()
        return self.create_output(self.convert_fields(result, self.column_converters))

    def convert_batch_result(self, result: Any) -> pa.Table:
        return self.convert_dataframe(result, checks_names=True, max_column_count=len(self.output_schema))

    def convert_group_result(self, result: Any) -> pa.Table:
        return self.convert_dataframe(result, checks_names=self.options.assign_columns_by_name, max_column_count=None)
