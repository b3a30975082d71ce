"""The benchmark's tables of results, and the workloads in each."""

from dataclasses import replace

from joins import JOINS
from operations import FUNCTIONS, OPERATORS
from workload import Workload


def make_file_workload(name: str, extension: str) -> Workload:
    [workload] = [workload for workload in JOINS if workload.name.startswith(name)]
    return replace(workload, name=f"{extension}: {name}", extension=extension)


FILE_JOIN_NAMES = ("db-benchmark q3", "db-benchmark q5", "sparse 64-bit key", "long string key", "5% NULLs")
FILE_JOINS = [
    *(make_file_workload(name, extension) for extension in ("parquet", "csv") for name in FILE_JOIN_NAMES),
    make_file_workload("nested payloads", "parquet"),
    *(make_file_workload("decimal key", f"{writer}.parquet") for writer in ("spark", "duckdb", "polars")),
]

READS = [
    Workload(name, {"t": table}, "SELECT * FROM t", lambda pl, t: t, extension=extension, command=command)
    for name, table, extension, command in [
        ("union of 1,000 Parquet files", "drifting", "parquet", ("union",)),
        ("union of 1,000 CSV files", "drifting", "csv", ("union",)),
        ("JSON lines to Parquet", "documents", "json", ()),
    ]
]

SUITES = {"joins": JOINS, "files": FILE_JOINS, "reads": READS, "operators": OPERATORS, "functions": FUNCTIONS}
WORKLOADS = {workload.name: workload for suite in SUITES.values() for workload in suite}
