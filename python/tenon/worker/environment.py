"""Prepares the process for a user's code: its artifacts, its TaskContext, and its crash report."""

import faulthandler
import importlib
import os
import shutil
import sys
import tempfile
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import TextIO

from pyspark.taskcontext import BarrierTaskContext, TaskContext


def _extract_archive(archive: Path, files_directory: Path) -> None:
    """`archive` is named `file` or `file#directory`. Several workers may extract it at once."""
    file_name, _, directory_name = archive.name.partition("#")
    target = files_directory / (directory_name or file_name)
    if target.exists():
        return
    with tempfile.TemporaryDirectory(dir=archive.parents[1]) as temporary_directory:
        extracted = Path(temporary_directory, "extracted")
        extracted.mkdir()
        if file_name.endswith((".zip", ".jar")):
            shutil.unpack_archive(archive, extracted, "zip")
        else:
            shutil.unpack_archive(archive, extracted, "tar", filter="data")
        try:
            extracted.rename(target)
        except OSError:
            if not target.exists():
                raise


def _set_spark_files_directory(directory: Path) -> None:
    for module_name in ("pyspark.core.files", "pyspark.files"):
        try:
            spark_files = importlib.import_module(module_name).SparkFiles
        except ImportError:  # pyspark-client has neither, and each other version has one.
            continue
        spark_files._root_directory, spark_files._is_running_on_worker = str(directory), True


def install_artifacts(directory: Path) -> None:
    """Makes the Python files importable. If there are other files or archives, they are the working directory."""
    python_files = sorted(directory.glob("pyfiles/*"))
    paths = dict.fromkeys(str(path.parent if path.suffix == ".py" else path) for path in python_files)
    sys.path[:0] = [path for path in paths if path not in sys.path]
    importlib.invalidate_caches()

    files_directory = directory / "files"
    for archive in directory.glob("archives/*"):
        files_directory.mkdir(exist_ok=True)
        _extract_archive(archive, files_directory)
    if files_directory.exists():
        os.chdir(files_directory)
        _set_spark_files_directory(files_directory)


def set_task_context(partition_id: int | None, is_barrier: bool) -> None:
    """`partition_id` is None for code that Spark runs on its driver."""
    if partition_id is None:
        TaskContext._setTaskContext(None)
        return
    context = object.__new__(BarrierTaskContext if is_barrier else TaskContext)
    vars(context).update(
        _partitionId=partition_id,
        _taskAttemptId=partition_id,
        _stageId=0,
        _attemptNumber=0,
        _cpus=1,
        _cpuAmount=Decimal(1),
        _localProperties={},
        _resources={},
    )
    TaskContext._setTaskContext(context)


@cache
def _open_crash_report(host_directory: Path) -> TextIO:
    return (host_directory / f"crash-{os.getpid()}").open("w")


def set_crash_reporting(is_enabled: bool, host_directory: Path) -> None:
    """The server reads the report after this process has died."""
    if is_enabled:
        faulthandler.enable(_open_crash_report(host_directory))
    else:
        faulthandler.disable()
