"""One timed query, as each engine is given it. The peers' processes import this, so it imports no engine."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Workload:
    name: str
    tables: dict[str, str]
    """For each name in the query, the table of tables.py."""
    sql: str
    """In Spark's dialect."""
    polars: Callable[..., Any]
    """Takes the polars module, and then a LazyFrame for each table."""
    duckdb_sql: str | None = None
    is_sorted: bool = False
    extension: str | None = None
    """The extension of the inputs of a file-to-file job. None for a workload that runs in memory."""
    command: tuple[str, ...] = ()
    """The `tenon` command for a file-to-file job, without its files. Empty for `tenon sql`."""

    @property
    def output_format(self) -> str:
        return "csv" if self.extension == "csv" else "parquet"
