"""The errors that a worker raises and reports."""

import os
import traceback

import pyspark.errors

from tenon.worker.options import WorkerOptions


class UnpicklingError(TypeError):
    """A result that Spark's JVM cannot unpickle. A client recognizes it by the Java class name in the message."""


def create_error(condition: str, class_name: str = "PySparkRuntimeError", /, **parameters: object) -> Exception:
    """Returns PySpark's error for `condition`. If the installed version has none, the message lists `parameters`."""
    texts = {name: str(value) for name, value in parameters.items()}
    try:
        error: Exception = getattr(pyspark.errors, class_name)(None, condition, texts)
    except (AssertionError, ValueError):
        error = RuntimeError(f"[{condition}] " + ", ".join(f"{name}: {text}" for name, text in texts.items()))
    return error


def get_error_condition(error: BaseException) -> str:
    return "PYTHON_RESULT_UNPICKLING_FAILED" if isinstance(error, UnpicklingError) else "PYTHON_EXCEPTION"


def format_error(error: BaseException, options: WorkerOptions) -> str:
    """A simplified traceback lacks the stack frames of the worker package."""
    report = traceback.TracebackException.from_exception(error, capture_locals=options.traceback_has_locals)
    if options.hides_traceback:
        return "".join(report.format_exception_only())
    worker_directory = os.path.dirname(__file__)
    link: traceback.TracebackException | None = report
    while link and options.simplifies_traceback:
        link.stack[:] = [frame for frame in link.stack if not frame.filename.startswith(worker_directory)]
        link = link.__cause__ or link.__context__
    return "".join(report.format())
