"""The session settings that a worker follows, and access to PySpark's converters in any version."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any


@dataclass(frozen=True)
class WorkerOptions:
    time_zone: str
    max_batch_row_count: int | None
    """None for no limit."""
    safe_cast: bool
    binary_as_bytes: bool
    int_to_decimal: bool
    prefer_int_extension_dtype: bool
    assign_columns_by_name: bool
    legacy_pandas_conversion: bool
    legacy_table_function_conversion: bool
    uses_large_types: bool
    validates_schema: bool
    accepts_any_iterable: bool
    pushes_filters: bool
    reports_crashes: bool
    hides_traceback: bool
    simplifies_traceback: bool
    traceback_has_locals: bool


def parse_options(time_zone: str, settings: Mapping[str, str]) -> WorkerOptions:
    """`settings` has the keys of kWorkerSettings in src/udf/python_function.cpp, with canonical values."""

    def get_bool(key: str) -> bool:
        return settings[key] == "true"

    max_batch_row_count = int(settings["spark.sql.execution.arrow.maxRecordsPerBatch"])
    return WorkerOptions(
        time_zone=time_zone,
        max_batch_row_count=max_batch_row_count if max_batch_row_count > 0 else None,
        safe_cast=get_bool("spark.sql.execution.pandas.convertToArrowArraySafely"),
        binary_as_bytes=get_bool("spark.sql.execution.pyspark.binaryAsBytes"),
        int_to_decimal=get_bool("spark.sql.execution.pythonUDF.pandas.intToDecimalCoercionEnabled"),
        prefer_int_extension_dtype=get_bool("spark.sql.execution.pythonUDF.pandas.preferIntExtensionDtype"),
        assign_columns_by_name=get_bool("spark.sql.legacy.execution.pandas.groupedMap.assignColumnsByName"),
        legacy_pandas_conversion=get_bool("spark.sql.legacy.execution.pythonUDF.pandas.conversion.enabled"),
        legacy_table_function_conversion=get_bool("spark.sql.legacy.execution.pythonUDTF.pandas.conversion.enabled"),
        uses_large_types=get_bool("spark.sql.execution.arrow.useLargeVarTypes"),
        validates_schema=get_bool("spark.sql.execution.arrow.pyspark.validateSchema.enabled"),
        accepts_any_iterable=get_bool("spark.sql.execution.pythonUDF.mapInBatch.legacy.acceptAnyIterable.enabled"),
        pushes_filters=get_bool("spark.sql.python.filterPushdown.enabled"),
        reports_crashes=get_bool("spark.sql.execution.pyspark.udf.faulthandler.enabled"),
        hides_traceback=get_bool("spark.sql.execution.pyspark.udf.hideTraceback.enabled"),
        simplifies_traceback=get_bool("spark.sql.execution.pyspark.udf.simplifiedTraceback.enabled"),
        traceback_has_locals=get_bool("spark.sql.execution.pyspark.udf.tracebackWithLocals.enabled"),
    )


@cache
def _get_parameter_names(function: Callable[..., Any]) -> frozenset[str]:
    return frozenset(inspect.signature(function).parameters)


def filter_supported_keywords(function: Callable[..., Any], **keywords: Any) -> dict[str, Any]:
    """Drops the keywords that `function` lacks in the installed PySpark, which then behaves as that version does."""
    parameters = _get_parameter_names(function)
    return {name: value for name, value in keywords.items() if name in parameters}
