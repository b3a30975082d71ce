"""Calls the `analyze` method of a table function."""

import copy
import inspect
from typing import Any

import pyarrow as pa
from pyspark import cloudpickle
from pyspark.sql import udtf
from pyspark.sql.types import StructType

from tenon.worker.definition import Definition
from tenon.worker.functions import bind_keywords
from tenon.worker.values import convert_columns

_ELEMENT_CLASS_NAMES = {"partitionBy": "PartitioningColumn", "orderBy": "OrderingColumn", "select": "SelectedColumn"}


def _check_result(result: Any, has_table_argument: bool) -> None:
    if not isinstance(result, udtf.AnalyzeResult):
        raise TypeError(f"`analyze` must return an AnalyzeResult, but returned {type(result)}.")
    if not isinstance(result.schema, StructType):
        raise TypeError(f"The AnalyzeResult must have a StructType as its schema, but has {type(result.schema)}.")
    for name, class_name in _ELEMENT_CLASS_NAMES.items():
        elements, element_class = getattr(result, name), getattr(udtf, class_name)
        if not isinstance(elements, list | tuple) or not all(isinstance(item, element_class) for item in elements):
            raise TypeError(f"The AnalyzeResult must have a list of {class_name} as its {name}, but has {elements}.")
    for name in ("withSinglePartition", "partitionBy"):
        if getattr(result, name) and not has_table_argument:
            raise ValueError(f"The AnalyzeResult sets {name}, but the call has no table argument.")


def _describe_ordering(column: Any) -> tuple[str, bool, bool]:
    nulls_first = column.ascending if column.overrideNullsFirst is None else column.overrideNullsFirst
    return column.name, bool(column.ascending), bool(nulls_first)


def analyze_table_function(definition: Definition, row: pa.Table) -> pa.Table:
    """`row` has the value of each constant argument. The result's code is the class's code with the AnalyzeResult."""
    descriptions, data_types = definition.parameters["arguments"], definition.stream.get_input_types()
    columns = convert_columns(row, data_types, definition.options)
    arguments = [
        udtf.AnalyzeArgument(data_type, values[0], description["is_table"], description["is_constant"])
        for description, data_type, values in zip(descriptions, copy.deepcopy(data_types), columns, strict=True)
    ]
    keywords = [description["name"] for description in descriptions if description["name"]]
    analyze = definition.load_code().analyze
    try:
        bind_keywords(inspect.signature(analyze).bind, keywords)(*arguments)
    except TypeError as error:
        raise TypeError(f"The arguments of the call do not match the signature of `analyze`: {error}.") from None

    result = bind_keywords(analyze, keywords)(*arguments)
    _check_result(result, any(description["is_table"] for description in descriptions))
    return definition.create_output_row(
        cloudpickle.dumps((definition.code, result)),
        result.schema.json(),
        bool(result.withSinglePartition),
        [(column.name,) for column in result.partitionBy],
        list(map(_describe_ordering, result.orderBy)),
        [(column.name, column.alias) for column in result.select],
    )
