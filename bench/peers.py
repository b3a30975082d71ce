"""Times workloads on an engine that Python drives, in a process of its own. engines.py runs it and reads its output."""

import json
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path
from typing import Any

from sessions import start_session
from suites import WORKLOADS
from timing import measure_best_time

Results = Iterator[tuple[float, Any]]
"""For each workload, its seconds and, if it runs in memory, its checksums."""


@dataclass
class Job:
    engine: str
    thread_count: int
    repeat_count: int
    tables: dict[str, str]
    """A path for each name. A directory stands for the union by name of its files."""
    checksum_queries: dict[str, str]
    """The checksum query of each workload."""
    dictionary_columns: list[str]
    """Columns to load as DuckDB's ENUM or Polars' Categorical."""
    macros: str
    output: str | None


def format_duckdb_source(path: Path) -> str:
    return f"read_{path.suffix[1:]}('{path}/*', union_by_name = true)" if path.is_dir() else f"'{path}'"


def run_duckdb(job: Job) -> Results:
    import duckdb

    db = duckdb.connect(config={"threads": job.thread_count}).execute(f"SET enable_progress_bar = false; {job.macros}")
    sources = {name: format_duckdb_source(Path(path)) for name, path in job.tables.items()}
    if job.output:
        # With a view, DuckDB would open the files twice.
        tables = ", ".join(f"{name} AS (FROM {source})" for name, source in sources.items())
        for name in job.checksum_queries:
            statement = f"COPY (WITH {tables} {WORKLOADS[name].sql}) TO '{job.output}'"
            yield measure_best_time(1, partial(db.execute, statement))[0], []
        return
    columns = {name: db.sql(f"FROM {source}").columns for name, source in sources.items()}
    for column in job.dictionary_columns:
        values = (f"SELECT DISTINCT {column} FROM {sources[name]}" for name in sources if column in columns[name])
        db.execute(f"CREATE TYPE {column}_values AS ENUM ({' UNION '.join(values)})")
    for name, source in sources.items():
        items = (f"{c}::{c}_values AS {c}" if c in job.dictionary_columns else c for c in columns[name])
        db.execute(f"CREATE TABLE {name} AS SELECT {', '.join(items)} FROM {source}")
    for name, checksum_query in job.checksum_queries.items():
        query = partial(db.execute, f"CREATE TABLE answer AS {WORKLOADS[name].duckdb_sql or WORKLOADS[name].sql}")
        seconds, _ = measure_best_time(job.repeat_count, query, lambda: db.execute("DROP TABLE IF EXISTS answer"))
        yield seconds, db.execute(checksum_query).fetchone()


def run_polars(job: Job) -> Results:
    import polars as pl

    engine: Any = job.engine.removeprefix("polars ")

    def scan(path: Path) -> pl.LazyFrame:
        if path.is_dir():
            return pl.concat([scan(file) for file in sorted(path.iterdir())], how="diagonal_relaxed")
        scanners: dict[str, Any] = {".csv": pl.scan_csv, ".json": pl.scan_ndjson, ".parquet": pl.scan_parquet}
        return pl.LazyFrame.lazy(scanners[path.suffix](path))

    def run_file_to_file(name: str, output: str) -> None:
        rows = WORKLOADS[name].polars(pl, *(scan(Path(path)) for path in job.tables.values()))
        sink = rows.sink_csv if output.endswith(".csv") else partial(rows.sink_parquet, compression="snappy")
        sink(output, engine=engine)

    if job.output:
        yield from (
            (measure_best_time(1, partial(run_file_to_file, name, job.output))[0], []) for name in job.checksum_queries
        )
        return
    tables = [pl.read_parquet(path) for path in job.tables.values()]
    tables = [
        table.cast({column: pl.Categorical for column in job.dictionary_columns if column in table}) for table in tables
    ]
    for name, checksum_query in job.checksum_queries.items():
        plan = WORKLOADS[name].polars(pl, *(table.lazy() for table in tables))
        seconds, answer = measure_best_time(job.repeat_count, partial(plan.collect, engine=engine))

        import duckdb

        yield (
            seconds,
            duckdb.connect().execute(job.macros).register("answer", answer).execute(checksum_query).fetchone(),
        )
        del answer


def run_pyspark(job: Job) -> Results:
    import pyarrow.parquet

    spark = start_session(job.engine, job.thread_count)

    def read(path: Path) -> Any:
        reader = spark.read.format(path.suffix[1:])
        if path.suffix == ".csv":
            reader = reader.options(header=True, inferSchema=True)
        # Spark reads CSV files by position, and Sail takes the columns of only some files.
        files_by_columns: dict[str, list[str]] = {}
        for file in sorted(path.iterdir()) if path.is_dir() else [path]:
            with file.open("rb") as content:
                columns = (
                    pyarrow.parquet.read_schema(content).names if path.suffix == ".parquet" else content.readline()
                )
            files_by_columns.setdefault(str(columns), []).append(str(file))
        parts = (reader.load(files) for files in files_by_columns.values())
        return reduce(lambda rows, other: rows.unionByName(other, allowMissingColumns=True), parts)

    def run_file_to_file(name: str, output: str) -> None:
        for table, path in job.tables.items():
            read(Path(path)).createOrReplaceTempView(table)
        writer = spark.sql(WORKLOADS[name].sql).write
        writer.csv(output, header=True) if output.endswith(".csv") else writer.parquet(output, compression="snappy")

    def drop_answer_view() -> None:
        spark.catalog.dropTempView("answer")

    if job.output:
        spark.range(9).join(spark.range(9), "id").write.parquet(job.output)
        shutil.rmtree(job.output)
        yield from (
            (measure_best_time(1, partial(run_file_to_file, name, job.output))[0], []) for name in job.checksum_queries
        )
        return
    for table, path in job.tables.items():
        spark.sql(f"CACHE TABLE {table} AS SELECT * FROM parquet.`{path}`")
    for name, checksum_query in job.checksum_queries.items():
        query = partial(spark.sql, f"CACHE TABLE answer AS {WORKLOADS[name].sql}")
        yield measure_best_time(job.repeat_count, query, drop_answer_view)[0], spark.sql(checksum_query).first()


if __name__ == "__main__":
    requested_job = Job(**json.load(sys.stdin))
    run = {"duckdb": run_duckdb, "polars": run_polars}.get(requested_job.engine.split()[0], run_pyspark)
    for best_seconds, checksums in run(requested_job):
        print(json.dumps({"seconds": best_seconds, "checks": checksums}))
