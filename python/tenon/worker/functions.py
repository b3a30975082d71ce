"""Runs each of PySpark's evaluation types as a function from an Arrow table to an Arrow table."""

import inspect
import json
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain, groupby, pairwise
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark.sql.types import BinaryType, StringType

from tenon.worker.arrow_format import ArrowFormat, check_result_iterator, check_result_type, split_batches
from tenon.worker.definition import Definition, Runner
from tenon.worker.errors import create_error
from tenon.worker.pandas_conversion import convert_to_lists
from tenon.worker.pandas_format import PandasFormat
from tenon.worker.pickled_results import create_pickled_result_builder
from tenon.worker.values import ArrayBuilder, convert_columns, create_arrow_result_builder

_FIELD_METADATA_KEY = "SPARK::metadata::json"


def bind_keywords(function: Callable[..., Any], keywords: Sequence[str]) -> Callable[..., Any]:
    """Returns a function that passes its last arguments to `function` under the names `keywords`."""
    if not keywords:
        return function
    count = len(keywords)
    return lambda *arguments: function(*arguments[:-count], **dict(zip(keywords, arguments[-count:], strict=True)))


def _iterate_groups(
    lists: pa.ChunkedArray, convert_ranges: Callable[[pa.Table, list[int]], Iterable[Any]]
) -> Iterator[Any]:
    """Each element of `lists` is one group, as a list of structs. `convert_ranges` takes rows and groups' offsets."""
    for chunk in lists.chunks:
        rows = pa.table(chunk.values.flatten(), [child.name for child in chunk.values.type])
        yield from convert_ranges(rows, chunk.offsets.to_pylist())


def _to_field_metadata(metadata_json: str) -> dict[str, str] | None:
    return (
        {_FIELD_METADATA_KEY: json.dumps(json.loads(metadata_json), separators=(",", ":"))} if metadata_json else None
    )


def _pack_arguments(arguments: list[Any]) -> Any:
    """An iterator function gets a tuple for each batch only if it has several arguments."""
    return arguments[0] if len(arguments) == 1 else tuple(arguments)


def _check_row_count(result_count: int, row_count: int) -> None:
    if result_count != row_count:
        raise create_error("RESULT_ROWS_MISMATCH", output_length=result_count, input_length=row_count)


class UserFunction:
    def __init__(self, definition: Definition, format_class: type[ArrowFormat]) -> None:
        self.function, return_type = definition.load_code()
        self.call = bind_keywords(self.function, definition.parameters.get("keywords", []))
        self.parameters = definition.parameters
        self.format: Any = format_class(return_type, definition)
        self.options = definition.options
        self.stream = definition.stream
        self.pending_arguments: deque[Any] = deque()
        self.results: Iterator[Any] = iter(())

    def concatenate_tables(self, tables: Iterable[pa.Table]) -> pa.Table:
        return pa.concat_tables([self.format.output_schema.empty_table(), *tables])

    def concatenate_arrays(self, arrays: Iterable[pa.Array]) -> pa.Table:
        return self.concatenate_tables(self.format.create_output([array]) for array in arrays)

    def call_for_each_row(self, columns: list[list[Any]], row_count: int) -> list[Any]:
        call = self.call
        if len(columns) == 1:
            return [call(value) for value in columns[0]]
        return [call(*row) for row in zip(*columns, strict=True)] if columns else [call() for _ in range(row_count)]

    def run_rows(self, rows: pa.Table, build_array: ArrayBuilder) -> pa.Table:
        columns = convert_columns(rows, self.stream.get_input_types(), self.options)
        return self.concatenate_arrays([build_array(self.call_for_each_row(columns, rows.num_rows))])

    def run_pickled_rows(self, rows: pa.Table) -> pa.Table:
        result_type = self.format.output_schema.field(0).type
        return self.run_rows(rows, create_pickled_result_builder(self.format.return_type, result_type))

    def run_arrow_rows(self, rows: pa.Table) -> pa.Table:
        if self.options.legacy_pandas_conversion:
            return self.run_rows_through_pandas(rows)
        result_type = self.format.output_schema.field(0).type
        return self.run_rows(rows, create_arrow_result_builder(self.format.return_type, result_type, self.options))

    def run_rows_through_pandas(self, rows: pa.Table) -> pa.Table:
        columns = convert_to_lists(rows, self.stream.get_input_types(), self.options)
        results = self.call_for_each_row(columns, rows.num_rows)
        if isinstance(self.format.return_type, StringType | BinaryType):
            coerce = str if isinstance(self.format.return_type, StringType) else bytes
            results = [None if result is None else coerce(result) for result in results]
        return self.concatenate_arrays([self.format.convert_series(pd.Series(results))])

    def run_scalar(self, rows: pa.Table) -> pa.Table:
        arrays = []
        for batch in split_batches(rows, self.options):
            arrays.append(self.format.convert_scalar_result(self.call(*self.format.convert_arguments(batch))))
            _check_row_count(len(arrays[-1]), batch.num_rows)
        return self.concatenate_arrays(arrays)

    def drain_pending_arguments(self) -> Iterator[Any]:
        while self.pending_arguments:
            yield _pack_arguments(self.format.convert_arguments(self.pending_arguments.popleft()))

    def resume_iterator(self) -> Iterator[Any]:
        """The function stays suspended between calls, so that its set-up runs once, unless it reads ahead."""
        # `yield from` would close `results` together with this generator.
        for result in self.results:
            yield result
        results = self.function(self.drain_pending_arguments())
        self.results = check_result_iterator(results, self.format.get_scalar_result_type())
        for result in self.results:
            yield result

    def run_scalar_iterator(self, rows: pa.Table) -> pa.Table:
        self.pending_arguments.extend(split_batches(rows, self.options))
        arrays, result_count = [], 0
        for result in self.resume_iterator():
            arrays.append(self.format.convert_scalar_result(result))
            result_count += len(arrays[-1])
            if result_count >= rows.num_rows:
                break
        if result_count > rows.num_rows:
            raise create_error("OUTPUT_EXCEEDS_INPUT_ROWS")
        if self.pending_arguments:
            raise create_error("INPUT_NOT_FULLY_CONSUMED")
        _check_row_count(result_count, rows.num_rows)
        return self.concatenate_arrays(arrays)

    def convert_groups(self, lists: pa.ChunkedArray, convert: Callable[[pa.Table], Any]) -> Iterator[Any]:
        return _iterate_groups(lists, partial(self.format.convert_ranges, convert=convert))

    def split_groups(self, lists: pa.ChunkedArray, convert: Callable[[pa.Table], Any]) -> Iterator[Iterator[Any]]:
        """Yields an iterator of converted batches for each group."""
        groups = _iterate_groups(lists, lambda rows, offsets: (rows[start:end] for start, end in pairwise(offsets)))
        return (map(convert, split_batches(group, self.options)) for group in groups)

    def convert_aggregates(self, results: list[Any]) -> pa.Table:
        # Converting an integer together with None or a float would round it to a double.
        runs = groupby(results, type)
        return self.concatenate_arrays(self.format.convert_aggregate_results(list(run)) for _, run in runs)

    def run_aggregate(self, rows: pa.Table) -> pa.Table:
        groups = self.convert_groups(rows.column(0), self.format.convert_aggregate_arguments)
        return self.convert_aggregates([self.call(*arguments) for arguments in groups])

    def run_aggregate_iterator(self, rows: pa.Table) -> pa.Table:
        groups = self.split_groups(rows.column(0), self.format.convert_aggregate_arguments)
        return self.convert_aggregates([self.function(map(_pack_arguments, batches)) for batches in groups])

    def name_columns(self, rows: pa.Table) -> pa.Table:
        fields = [
            pa.field(name, field.type, metadata=_to_field_metadata(metadata))
            for field, name, metadata in zip(
                rows.schema, self.parameters["names"], self.parameters["metadata"], strict=True
            )
        ]
        return pa.Table.from_arrays(rows.columns, schema=pa.schema(fields)) if fields else rows

    def run_partition(self, first_rows: pa.Table) -> pa.Table:
        tables = map(self.name_columns, self.stream.iterate_input(first_rows))
        batches = (batch for rows in tables for batch in split_batches(rows, self.options))
        results = self.function(map(self.format.convert_batch, batches))
        for result in check_result_iterator(results, self.format.batch_type, self.options.accepts_any_iterable):
            self.stream.send_output(self.concatenate_tables([self.format.convert_batch_result(result)]))
        return self.concatenate_tables([])

    @cached_property
    def parameter_count(self) -> int:
        return len(inspect.getfullargspec(self.function).args)

    def call_for_each_key(self, rows: pa.Table, inputs: list[Iterator[Any]]) -> Iterator[Any]:
        """The first column of `rows` has the keys. `inputs` has the groups of each other column."""
        keys = rows.select([0]).flatten()
        for index, groups in enumerate(zip(*inputs, strict=True)):
            key = [self.format.convert_key(keys.slice(index, 1))] if self.parameter_count > len(inputs) else []
            yield self.function(*key, *groups)

    def run_groups(self, rows: pa.Table) -> pa.Table:
        inputs = [self.convert_groups(column, self.format.convert_group) for column in rows.columns[1:]]
        return self.concatenate_tables(map(self.convert_group_result, self.call_for_each_key(rows, inputs)))

    def convert_group_result(self, result: Any) -> pa.Table:
        check_result_type(result, self.format.group_type)
        return self.format.convert_group_result(result)

    def run_group_iterators(self, rows: pa.Table) -> pa.Table:
        inputs = [self.split_groups(column, self.format.convert_group_batch) for column in rows.columns[1:]]
        iterators = self.call_for_each_key(rows, inputs)
        checked = (check_result_iterator(iterator, self.format.batch_type, True) for iterator in iterators)
        return self.concatenate_tables(map(self.format.convert_group_result, chain.from_iterable(checked)))


# The keys are the values of PySpark's PythonEvalType.
EVALUATION_TYPES: dict[int, tuple[Callable[[UserFunction, pa.Table], pa.Table], type[ArrowFormat]]] = {
    100: (UserFunction.run_pickled_rows, ArrowFormat),
    101: (UserFunction.run_arrow_rows, PandasFormat),
    200: (UserFunction.run_scalar, PandasFormat),
    201: (UserFunction.run_groups, PandasFormat),
    202: (UserFunction.run_aggregate, PandasFormat),
    204: (UserFunction.run_scalar_iterator, PandasFormat),
    205: (UserFunction.run_partition, PandasFormat),
    206: (UserFunction.run_groups, PandasFormat),
    207: (UserFunction.run_partition, ArrowFormat),
    209: (UserFunction.run_groups, ArrowFormat),
    210: (UserFunction.run_groups, ArrowFormat),
    215: (UserFunction.run_group_iterators, ArrowFormat),
    216: (UserFunction.run_group_iterators, PandasFormat),
    217: (UserFunction.run_aggregate_iterator, PandasFormat),
    250: (UserFunction.run_scalar, ArrowFormat),
    251: (UserFunction.run_scalar_iterator, ArrowFormat),
    252: (UserFunction.run_aggregate, ArrowFormat),
    254: (UserFunction.run_aggregate_iterator, ArrowFormat),
}


def create_runner(evaluation_type: int, definition: Definition) -> Runner:
    method, format_class = EVALUATION_TYPES[evaluation_type]
    return partial(method, UserFunction(definition, format_class))
