"""Converts between Arrow and pandas with PySpark's converters, so that dtypes and casts are those of Spark's worker."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql.pandas import types as pandas_types
from pyspark.sql.types import DataType, DoubleType, FloatType, IntegralType, StructField, StructType

from tenon.worker.arrow_types import get_spark_type
from tenon.worker.options import WorkerOptions, filter_supported_keywords

try:
    from pyspark.sql.conversion import ArrowArrayToPandasConversion, PandasToArrowConversion
except ImportError:  # Before PySpark 4.2
    ArrowArrayToPandasConversion = PandasToArrowConversion = None

SeriesConverter = Callable[[pd.Series], pa.Array]

_get_cached_spark_type = lru_cache(maxsize=1024)(get_spark_type)


def _convert_with_older_pyspark(column: pa.ChunkedArray, time_zone: str, **layout: Any) -> Any:
    if layout.pop("df_for_struct", False) and pa.types.is_struct(column.type):
        fields = [_convert_with_older_pyspark(child, time_zone) for child in column.flatten()]
        return pd.concat(fields, axis=1, keys=[field.name for field in column.type])
    layout.setdefault("struct_in_pandas", "dict")
    convert = pandas_types._create_converter_to_pandas(
        _get_cached_spark_type(column.type), timezone=time_zone, **layout
    )
    return convert(column.to_pandas(date_as_object=True, coerce_temporal_nanoseconds=True))


def convert_to_pandas(
    column: pa.ChunkedArray, options: WorkerOptions, spark_type: DataType | None = None, **layout: Any
) -> Any:
    """`layout` has PySpark's keywords `df_for_struct`, `struct_in_pandas` and `ndarray_as_list`."""
    if ArrowArrayToPandasConversion is None:
        return _convert_with_older_pyspark(column, options.time_zone, **layout)
    return ArrowArrayToPandasConversion.convert(
        column,
        _get_cached_spark_type(column.type) if spark_type is None else spark_type,
        timezone=options.time_zone,
        prefer_int_ext_dtype=options.prefer_int_extension_dtype,
        **layout,
    )


def convert_to_lists(rows: pa.Table, data_types: Sequence[DataType], options: WorkerOptions) -> list[list[Any]]:
    """For a row-at-a-time function under a legacy setting. `data_types` may have further elements."""
    return [
        convert_to_pandas(column, options, data_type, struct_in_pandas="row", ndarray_as_list=True).tolist()
        for column, data_type in zip(rows.columns, data_types, strict=False)
    ]


def _convert_with_pyspark(series: pd.Series, field: StructField, options: WorkerOptions, **keywords: Any) -> pa.Array:
    convert = PandasToArrowConversion.convert
    keywords = filter_supported_keywords(
        convert,
        timezone=options.time_zone,
        safecheck=options.safe_cast,
        arrow_cast=True,
        int_to_decimal_coercion_enabled=options.int_to_decimal,
        **keywords,
    )
    return convert([series], StructType([field]), **keywords).column(0)


def create_series_converter(field: StructField, arrow_type: pa.DataType, options: WorkerOptions) -> SeriesConverter:
    """Unlike PySpark's conversion, it derives nothing from the types at each call."""
    create_converter = pandas_types._create_converter_from_pandas
    keywords = filter_supported_keywords(
        create_converter,
        timezone=options.time_zone,
        error_on_duplicated_field_names=False,
        int_to_decimal_coercion_enabled=options.int_to_decimal,
    )
    convert_values = create_converter(field.dataType, **keywords)

    is_number = isinstance(field.dataType, IntegralType | FloatType | DoubleType)

    def convert(series: pd.Series) -> pa.Array:
        if is_number and isinstance(series.dtype, np.dtype) and series.dtype.kind in "iuf":
            return pa.array(series.to_numpy(), arrow_type, from_pandas=True, safe=options.safe_cast)
        if isinstance(series.dtype, pd.CategoricalDtype):
            series = series.astype(series.dtype.categories.dtype)
        values = convert_values(series)
        mask = None if hasattr(values.array, "__arrow_array__") else values.isna()
        try:
            array = pa.Array.from_pandas(values, mask, arrow_type, safe=options.safe_cast)
        except pa.ArrowInvalid:
            array = pa.Array.from_pandas(values, mask).cast(arrow_type, safe=options.safe_cast)
        except pa.ArrowTypeError:
            if not values.isna().all():
                raise
            array = pa.nulls(len(values), arrow_type)
        return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array

    def convert_or_explain(series: pd.Series) -> pa.Array:
        try:
            return convert(series)
        except pa.ArrowException:
            if PandasToArrowConversion is None:
                raise
        # PySpark raises the error that names the column and the setting.
        return _convert_with_pyspark(series, field, options).cast(arrow_type)

    return convert_or_explain


def convert_like_legacy_table_function(
    series: pd.Series, field: StructField, arrow_type: pa.DataType, options: WorkerOptions
) -> pa.Array:
    if PandasToArrowConversion is None:
        return create_series_converter(field, arrow_type, options)(series)
    array = _convert_with_pyspark(series, field, options, ignore_unexpected_complex_type_values=True, is_legacy=True)
    return array.cast(arrow_type)
