"""Runs a user-defined table function on one partition."""

import dataclasses
import inspect
import pickle
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise, repeat
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import udtf

from tenon.worker.arrow_format import cast_named_columns, split_batches
from tenon.worker.definition import Definition, Runner
from tenon.worker.errors import create_error
from tenon.worker.functions import bind_keywords
from tenon.worker.row_buffer import RowBuffer, send_columns
from tenon.worker.table_function_rows import ArrowRows, PandasRows, PickledRows, create_width_error

# The values of PySpark's PythonEvalType.
_PICKLED_ROWS, _ARROW_ROWS, _ARROW_BATCHES = EVALUATION_TYPES = (300, 301, 302)

# Before PySpark 4.0 there is no such exception, and an empty tuple matches none.
_SKIP_EXCEPTION: Any = getattr(udtf, "SkipRestOfInputTableException", ())


def _call_method(method: Callable[..., Any], method_name: str, arguments: Iterable[Any]) -> Iterable[Any]:
    try:
        result = method(*arguments)
    except _SKIP_EXCEPTION:
        raise
    except Exception as error:
        raise create_error("UDTF_EXEC_ERROR", method_name=method_name, error=error) from error
    if result is None:
        return ()
    if not hasattr(result, "__iter__"):
        raise create_error("UDTF_RETURN_NOT_ITERABLE", type=type(result).__name__, func=method_name)
    results: Iterable[Any] = result
    return results


def _load_constructor(definition: Definition) -> Callable[[], Any]:
    name, is_analyzed = definition.parameters["name"], definition.parameters["is_analyzed"]
    analysis: Any
    code, analysis = definition.load_code() if is_analyzed else (definition.code, None)
    handler: Callable[..., Any] = pickle.loads(code)
    parameter_count = len(inspect.getfullargspec(handler).args[1:])
    if parameter_count > is_analyzed:
        suffix = "IMPLEMENTS_ANALYZE_METHOD" if is_analyzed else "NO_ANALYZE_METHOD"
        raise create_error(f"UDTF_CONSTRUCTOR_INVALID_{suffix}", name=name)
    return (lambda: handler(dataclasses.replace(analysis))) if parameter_count else handler


class TableFunctionCall(ABC):
    """One call. It has one instance of the user's class, or one for each partition key, or none if it has no rows."""

    def __init__(self, definition: Definition, constructor: Callable[[], Any]) -> None:
        self.definition = definition
        self.constructor = constructor
        self.arguments = definition.parameters["arguments"]
        self.keywords = [argument["name"] for argument in self.arguments if argument["name"]]
        self.instance: Any = None
        self.is_signature_checked = False
        self.skips_input = False

    @abstractmethod
    def convert_arguments(self, rows: pa.Table) -> None:
        """Prepares `rows` for calls of evaluate_range."""

    @abstractmethod
    def evaluate_range(self, evaluate: Callable[..., Any], start: int, end: int, has_keys: bool) -> None: ...

    @abstractmethod
    def emit_termination(self, terminate: Callable[[], Any]) -> None: ...

    @abstractmethod
    def flush(self) -> None: ...

    def check_signature(self) -> None:
        positional = repeat(None, len(self.arguments) - len(self.keywords))
        try:
            inspect.signature(self.instance.eval).bind(*positional, **dict.fromkeys(self.keywords))
        except TypeError as error:
            condition = "UDTF_EVAL_METHOD_ARGUMENTS_DO_NOT_MATCH_SIGNATURE"
            raise create_error(condition, name=self.definition.parameters["name"], reason=error) from None
        self.is_signature_checked = True

    def start_instance(self) -> None:
        try:
            self.instance = self.constructor()
        except Exception as error:
            raise create_error("UDTF_EXEC_ERROR", method_name="__init__", error=error) from error
        self.skips_input = False
        if not self.is_signature_checked:
            self.check_signature()

    def release_instance(self) -> None:
        instance, self.instance = self.instance, None
        if hasattr(instance, "cleanup"):
            instance.cleanup()

    def finish_instance(self) -> None:
        if hasattr(self.instance, "terminate"):
            self.emit_termination(self.instance.terminate)
        self.release_instance()

    def evaluate_rows(self, rows: pa.Table, has_keys: bool) -> None:
        """With keys, the last column marks the first row of each."""
        self.convert_arguments(rows.select(range(len(self.arguments))))
        starts = np.flatnonzero(rows.columns[-1].to_numpy()).tolist() if has_keys else []
        for index, (start, end) in enumerate(pairwise([0, *starts, rows.num_rows])):
            if index > 0:
                self.finish_instance()
                self.start_instance()
            if start == end or self.skips_input:
                continue
            try:
                self.evaluate_range(bind_keywords(self.instance.eval, self.keywords), start, end, has_keys)
            except _SKIP_EXCEPTION:
                self.skips_input = True
        self.flush()

    def run(self, first_rows: pa.Table) -> pa.Table:
        has_keys = first_rows.num_columns > len(self.arguments)
        try:
            if not has_keys and first_rows.num_rows:
                self.start_instance()
            for rows in self.definition.stream.iterate_input(first_rows):
                self.evaluate_rows(rows, has_keys)
                if self.skips_input and not has_keys:
                    break
            self.finish_instance()
            self.flush()
        finally:
            self.release_instance()
        return self.definition.output_schema.empty_table()


class RowCall(TableFunctionCall):
    """For `udtf`, whose `eval` takes one row."""

    def __init__(self, definition: Definition, constructor: Callable[[], Any], row_format: PickledRows) -> None:
        super().__init__(definition, constructor)
        self.format = row_format
        self.buffer = RowBuffer(definition, row_format.build_columns)
        self.columns: list[list[Any]] = []
        self.last_index = 0

    def convert_arguments(self, rows: pa.Table) -> None:
        self.columns = self.format.convert_arguments(rows, self.definition.stream.get_input_types())

    def collect_results(
        self, method: Callable[..., Any], method_name: str, calls: Iterator[tuple[int, Any]], keeps_skipped: bool
    ) -> None:
        """`calls` has input row indices with arguments. As in Spark, a call that raises the skip exception loses its
        rows unless `keeps_skipped`."""
        buffer, rows, indices = self.buffer, self.buffer.rows, self.buffer.input_indices
        width, copy_row = len(self.format.builders), self.format.copy_row
        index, call_start = self.last_index, len(rows)
        try:
            for index, arguments in calls:
                if (call_start := len(rows)) >= buffer.row_limit:
                    buffer.flush()
                    call_start = 0
                call_limit = call_start + buffer.row_limit
                for row in _call_method(method, method_name, arguments):
                    if type(row) is not tuple or len(row) != width:
                        row = self.format.normalize_row(row, method_name)
                    rows.append(copy_row(row) if copy_row else row)
                    indices.append(index)
                    if len(rows) > call_limit:
                        buffer.flush()
                        call_start, call_limit = 0, buffer.row_limit
        except _SKIP_EXCEPTION:
            if not keeps_skipped:
                buffer.truncate(call_start)
            raise
        finally:
            self.last_index = index

    def evaluate_range(self, evaluate: Callable[..., Any], start: int, end: int, has_keys: bool) -> None:
        columns = [column[start:end] for column in self.columns]
        arguments = zip(*columns, strict=True) if columns else repeat((), end - start)
        self.collect_results(evaluate, "eval", enumerate(arguments, start), keeps_skipped=has_keys)

    def emit_termination(self, terminate: Callable[[], Any]) -> None:
        self.collect_results(terminate, "terminate", iter([(self.last_index, ())]), keeps_skipped=True)

    def flush(self) -> None:
        self.buffer.flush()


class BatchCall(TableFunctionCall):
    """For `arrow_udtf`, whose `eval` takes arrays and record batches."""

    def convert_arguments(self, rows: pa.Table) -> None:
        self.rows = rows

    def convert_batch(self, batch: pa.Table) -> list[Any]:
        arrays = [column.combine_chunks() for column in batch.columns]
        return [
            pa.RecordBatch.from_struct_array(array) if argument["is_table"] else array
            for array, argument in zip(arrays, self.arguments, strict=True)
        ]

    def send_results(self, results: Iterable[Any], method_name: str) -> None:
        schema = pa.schema(list(self.definition.output_schema)[:-1])
        for result in results:
            if not isinstance(result, pa.Table | pa.RecordBatch):
                raise create_error("UDTF_ARROW_TYPE_CONVERSION_ERROR")
            if result.num_columns != len(schema):
                raise create_width_error(len(schema), result.num_columns, method_name)
            send_columns(self.definition, cast_named_columns(result, schema), result.num_rows)

    def evaluate_range(self, evaluate: Callable[..., Any], start: int, end: int, has_keys: bool) -> None:
        for batch in split_batches(self.rows.slice(start, end - start), self.definition.options):
            self.send_results(_call_method(evaluate, "eval", self.convert_batch(batch)), "eval")

    def emit_termination(self, terminate: Callable[[], Any]) -> None:
        self.send_results(_call_method(terminate, "terminate", ()), "terminate")

    def flush(self) -> None:
        """Each result was sent when it was yielded."""


def create_runner(evaluation_type: int, definition: Definition) -> Runner:
    create_call: Callable[[], TableFunctionCall]
    constructor = _load_constructor(definition)
    if evaluation_type == _ARROW_BATCHES:
        create_call = partial(BatchCall, definition, constructor)
    else:
        arrow_format = PandasRows if definition.options.legacy_table_function_conversion else ArrowRows
        row_format = PickledRows if evaluation_type == _PICKLED_ROWS else arrow_format
        create_call = partial(RowCall, definition, constructor, row_format(definition))
    return lambda rows: create_call().run(rows)
