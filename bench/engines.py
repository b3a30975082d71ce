"""Runs workloads on each engine, one process at a time."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass
from functools import cache, partial
from pathlib import Path

import duckdb
import pyarrow as pa

from checksums import DUCKDB_MACROS, build_checksum_query
from options import get_thread_limit_variables
from peers import Job, format_duckdb_source
from tables import TableFiles
from timing import measure_best_time
from workload import Workload

LOW_CARDINALITY = {"x": ["id4", "id5"]}
"""db-benchmark gives these to DuckDB as ENUM and to Polars as Categorical."""


@dataclass
class Measurement:
    seconds: float
    checksums: list[float]
    peak_bytes: int = 0
    busy_threads: float = 0
    """CPU time divided by elapsed time. Only for Tenon from C++ or as a command."""


@cache
def get_query_schema(query: str) -> pa.Schema:
    return pa.table(duckdb.sql(f"FROM ({query}) LIMIT 0")).schema


@dataclass
class BenchmarkRunner:
    tables: TableFiles
    binary_directory: Path
    thread_count: int
    repeat_count: int

    def measure(self, workloads: list[Workload], engine: str) -> list[Measurement]:
        """The workloads have the same tables, which are loaded once."""
        if workloads[0].extension:
            return [self.measure_file_to_file(workload, engine) for workload in workloads]
        if engine == "tenon":
            return self.run_tenon_in_memory(
                self.get_input_paths(workloads[0]),
                {workload.sql: self.get_checksum_query(workload) for workload in workloads},
            )
        runs = [self.run_peer(workloads, engine, [], None)]
        dictionary_columns = LOW_CARDINALITY.get(next(iter(workloads[0].tables.values())))
        if dictionary_columns and engine.startswith(("duckdb", "polars")):
            runs.append(self.run_peer(workloads, engine, dictionary_columns, None))
        return [
            Measurement(
                min(m.seconds for m in measurements),
                measurements[-1].checksums,
                min(m.peak_bytes for m in measurements),
            )
            for measurements in zip(*runs, strict=True)
        ]

    def run_process(self, command: list[str], input_text: str = "") -> tuple[str, int, float]:
        """Returns the output, peak resident bytes and CPU seconds. Uses `time`, since a fork inherits this peak."""
        environment = os.environ | {
            **get_thread_limit_variables(self.thread_count),
            "PYTHONPATH": str(self.binary_directory.absolute().parent / "share/tenon/python"),
            "TZ": "UTC",
        }
        with tempfile.NamedTemporaryFile("r") as report:
            measured = ["time", "--format=%M %U %S", f"--output={report.name}", *command]
            result = subprocess.run(measured, env=environment, input=input_text, capture_output=True, text=True)
            if result.returncode != 0:
                raise ChildProcessError(f"{' '.join(command[:3])} failed: {result.stderr[-3000:]}")
            kilobytes, user, system = report.read().split()
            return result.stdout, int(kilobytes) * 1024, float(user) + float(system)

    def run_worker(self, command: list[str], input_text: str) -> list[Measurement]:
        output, peak, _ = self.run_process(command, input_text)
        reports = map(json.loads, output.splitlines())
        return [
            Measurement(report["seconds"], report["checks"], peak, report.get("busy_threads", 0)) for report in reports
        ]

    def get_input_paths(self, workload: Workload) -> dict[str, str]:
        extension = workload.extension or "parquet"
        return {name: str(self.tables.get_path(table, extension)) for name, table in workload.tables.items()}

    def get_result_schema(self, workload: Workload) -> pa.Schema:
        tables = (
            f"{name} AS (FROM {format_duckdb_source(self.tables.get_path(table))})"
            for name, table in workload.tables.items()
        )
        return get_query_schema(f"WITH {', '.join(tables)} {workload.duckdb_sql or workload.sql}")

    def get_checksum_query(self, workload: Workload) -> str:
        return build_checksum_query(self.get_result_schema(workload), workload.is_sorted)

    def run_tenon_in_memory(self, tables: dict[str, str], checksum_queries: dict[str, str]) -> list[Measurement]:
        command = [str(self.binary_directory / "tenon_bench_worker"), str(self.thread_count), str(self.repeat_count)]
        lines = "".join(f"{query}\n{checksum_query}\n" for query, checksum_query in checksum_queries.items())
        return self.run_worker([*command, *(word for table in tables.items() for word in table)], lines)

    def run_peer(
        self, workloads: list[Workload], engine: str, dictionary_columns: list[str], output: str | None
    ) -> list[Measurement]:
        checksum_queries = {workload.name: self.get_checksum_query(workload) for workload in workloads}
        job = Job(
            engine,
            self.thread_count,
            self.repeat_count,
            self.get_input_paths(workloads[0]),
            checksum_queries,
            dictionary_columns,
            DUCKDB_MACROS,
            output,
        )
        return self.run_worker([sys.executable, str(Path(__file__).with_name("peers.py"))], json.dumps(asdict(job)))

    def run_tenon_command(self, *arguments: str) -> Measurement:
        command = [str(self.binary_directory / "tenon"), *arguments, f"--threads={self.thread_count}"]
        seconds, (_, peak, cpu_seconds) = measure_best_time(1, partial(self.run_process, command))
        return Measurement(seconds, [], peak, cpu_seconds / seconds)

    def measure_file_to_file(self, workload: Workload, engine: str) -> Measurement:
        """Each run is a new process. Tenon's time includes its startup, and a peer's excludes startup and imports."""
        paths = [Path(path) for path in self.get_input_paths(workload).values()]
        files = [str(file) for path in paths for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
        arguments = [*workload.command, *files] if workload.command else ["sql", f"SELECT * FROM '{files[0]}'"]
        directory = self.tables.directory / "output"
        output = directory / f"answer.{workload.output_format}"
        runs = []
        for _ in range(1 if engine == "spark" else self.repeat_count):
            shutil.rmtree(directory, ignore_errors=True)
            directory.mkdir()
            if engine == "tenon":
                runs.append(self.run_tenon_command(*arguments, "-o", str(output)))
            else:
                runs += self.run_peer([workload], engine, [], str(output))
        best = min(runs, key=lambda run: run.seconds)
        output_pattern = f"{output}/*{output.suffix}" if output.is_dir() else output
        with duckdb.connect().execute(DUCKDB_MACROS) as db:
            query = f"WITH answer AS (FROM '{output_pattern}') {self.get_checksum_query(workload)}"
            best.checksums = list(db.execute(query).fetchall()[0])
        shutil.rmtree(directory)
        return best
