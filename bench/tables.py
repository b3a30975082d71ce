"""The benchmark's tables as files, which are generated on first use."""

import shutil
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from data_generator import DataGenerator
from sessions import start_session


def write_table(table: pa.Table, path: Path, extension: str) -> None:
    if extension == "csv":
        pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))
    elif extension == "json":
        pl.DataFrame(table).write_ndjson(path)
    elif extension == "polars.parquet":
        pl.DataFrame(table).write_parquet(path)
    elif extension == "duckdb.parquet":
        duckdb.from_arrow(table).write_parquet(str(path))
    else:
        pyarrow.parquet.write_table(table, path)
    if extension == "spark.parquet":
        spark = start_session("spark", 1)
        directory = path.with_suffix(".parts")
        spark.read.parquet(str(path)).coalesce(1).write.parquet(str(directory), mode="overwrite")
        spark.stop()
        next(directory.glob("*.parquet")).rename(path)
        shutil.rmtree(directory)


class TableFiles:
    def __init__(self, directory: Path, row_count: int, seed: int) -> None:
        self.directory = directory / f"{row_count}-rows-seed-{seed}"
        self.generator = DataGenerator(row_count, seed)

    def get_path(self, name: str, extension: str = "parquet") -> Path:
        """Returns the table's file, or its directory if it has many files."""
        path = self.directory / f"{name}.{extension}"
        if not path.exists():
            self.directory.mkdir(parents=True, exist_ok=True)
            parts = self.generator.generate_files(name)
            temporary_path = path.with_suffix(".unfinished")
            if len(parts) > 1:
                temporary_path.mkdir(exist_ok=True)
            for i, part in enumerate(parts):
                write_table(
                    part, temporary_path / f"{i:04}.{extension}" if len(parts) > 1 else temporary_path, extension
                )
            temporary_path.rename(path)
        return path
