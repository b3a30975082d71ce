"""The runner for each kind of function that the server sends."""

from collections.abc import Callable
from functools import partial

from tenon.worker import data_sources, functions, table_functions
from tenon.worker.definition import Definition, Runner
from tenon.worker.table_function_analysis import analyze_table_function

# Spark runs these on its driver, without a TaskContext.
PLANNING_STEPS: dict[str, Callable[..., object]] = {
    "analyze": analyze_table_function,
    "create_source": data_sources.create_source,
    "create_reader": data_sources.create_reader,
    "create_writer": data_sources.create_writer,
    "commit": data_sources.commit_write,
    "abort": data_sources.abort_write,
}
_TASKS: dict[str, Callable[..., object]] = {
    "read_partition": data_sources.read_partition,
    "write_partition": data_sources.write_partition,
}


def create_runner(kind: str, definition: Definition) -> Runner:
    """`kind` is a key of the tables here, or a value of PySpark's PythonEvalType."""
    if run := PLANNING_STEPS.get(kind) or _TASKS.get(kind):
        return partial(run, definition)
    if int(kind) in table_functions.EVALUATION_TYPES:
        return table_functions.create_runner(int(kind), definition)
    if int(kind) in functions.EVALUATION_TYPES:
        return functions.create_runner(int(kind), definition)
    raise NotImplementedError(f"Tenon does not support PySpark's evaluation type {kind}.")
