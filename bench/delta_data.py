"""Generates the Delta tables of delta_lake.py, with DuckDB and delta-rs."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

import deltalake
import duckdb
import pyarrow as pa

ROW_COUNT_AT_SCALE_ONE = 50_000_000
FILE_COUNT = 50
TARGET_ROWS_PER_SOURCE_ROW = 50
SOURCE_ROWS_PER_INSERT = 10
LOG_COMMIT_COUNT_AT_SCALE_ONE = 1000
FILES_PER_COMMIT = 100
APPENDED_ROW = pa.table({"id": [0]})

# `version` makes the values of a source row differ from those of the target's row.
ORDER_COLUMNS = """
    id,
    (hash(id, version) % 1000000)::INT AS customer_id,
    ((hash(id, version, 1) % 100000) / 100)::DECIMAL(12, 2) AS amount,
    ['open', 'paid', 'shipped', 'delivered', 'returned'][1 + (hash(id, version, 2) % 5)::INT] AS status,
    make_timestamp(1735689600000000 + id * 500000 + version * 86400000000)::TIMESTAMPTZ AS updated_at,
    (hash(id, version, 3) % 1000000007) / 1e9 AS score,
    'order-' || (hash(id, version, 4) % 10000000000) AS reference
"""


def link_table(source: Path, destination: Path) -> None:
    """No engine modifies a data file or a commit, so a copy can share them."""
    shutil.copytree(source, destination, copy_function=os.link)


def get_commit_path(table: Path, version: int) -> Path:
    return table / "_delta_log" / f"{version:020}.json"


def write_commit(table: Path, version: int, actions: list[dict[str, Any]]) -> None:
    get_commit_path(table, version).write_text("".join(json.dumps(action) + "\n" for action in actions))


def read_action(table: Path, name: str) -> Any:
    actions = map(json.loads, get_commit_path(table, 0).read_text().splitlines())
    return next(action[name] for action in actions if name in action)


def write_orders(path: Path, ids_query: str, version: int) -> None:
    rows = f"SELECT {ORDER_COLUMNS} FROM (SELECT id, {version}::BIGINT AS version FROM ({ids_query}) ids(id))"
    duckdb.execute(f"SET TimeZone = 'UTC'; COPY ({rows}) TO '{path}'")


def write_target(table: Path, row_count: int) -> None:
    """Each file has one range of ids."""
    table.mkdir()
    for i in range(FILE_COUNT):
        ids = f"FROM range({row_count * i // FILE_COUNT}, {row_count * (i + 1) // FILE_COUNT})"
        write_orders(table / f"part-{i:05}.parquet", ids, version=0)
    deltalake.convert_to_deltalake(table)


def enable_deletion_vectors(table: Path) -> None:
    metadata = read_action(table, "metaData") | {"configuration": {"delta.enableDeletionVectors": "true"}}
    features = ["deletionVectors"]
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": features, "writerFeatures": features}
    write_commit(table, 1, [{"protocol": protocol}, {"metaData": metadata}])


def write_sources(directory: Path, row_count: int) -> None:
    """A tenth of the rows have new ids. The others update ids from the whole table, or from its middle."""
    source_count = row_count // TARGET_ROWS_PER_SOURCE_ROW
    insert_count = source_count // SOURCE_ROWS_PER_INSERT
    update_count = source_count - insert_count
    stride = row_count // update_count
    inserted_ids = f"range({row_count}, {row_count + insert_count})"
    updated_ids = {
        "scattered": f"range * {stride} + (hash(range) % {stride})::BIGINT",
        "clustered": f"range + {row_count // 2 + update_count // 2}",
    }
    for name, updated_id in updated_ids.items():
        ids = f"SELECT {updated_id} FROM range({update_count}) UNION ALL FROM {inserted_ids}"
        write_orders(directory / f"{name}.parquet", f"FROM ({ids}) ids(id) ORDER BY hash(id)", version=1)


def write_long_log(table: Path, commit_count: int) -> None:
    """Only the file with the id 0 exists. The statistics of the others exclude it, so no engine opens them."""
    deltalake.write_deltalake(table, APPENDED_ROW)
    template = read_action(table, "add")
    for version in range(1, commit_count + 1):
        actions = []
        for key in range(version * FILES_PER_COMMIT, (version + 1) * FILES_PER_COMMIT):
            stats = {"numRecords": 1, "minValues": {"id": key}, "maxValues": {"id": key}, "nullCount": {"id": 0}}
            actions.append({"add": template | {"path": f"part-{key:012}.parquet", "stats": json.dumps(stats)}})
        write_commit(table, version, actions)


def generate_delta_tables(directory: Path, scale: float) -> None:
    """Does nothing if `directory` exists."""
    if directory.exists():
        return
    temporary_directory = directory.with_name(directory.name + "-unfinished")
    shutil.rmtree(temporary_directory, ignore_errors=True)
    temporary_directory.mkdir(parents=True)
    row_count = int(ROW_COUNT_AT_SCALE_ONE * scale)
    write_target(temporary_directory / "orders", row_count)
    link_table(temporary_directory / "orders", temporary_directory / "orders_with_vectors")
    enable_deletion_vectors(temporary_directory / "orders_with_vectors")
    write_sources(temporary_directory, row_count)
    write_long_log(temporary_directory / "log", max(1, int(LOG_COMMIT_COUNT_AT_SCALE_ONE * scale)))
    link_table(temporary_directory / "log", temporary_directory / "checkpoint")
    deltalake.DeltaTable(temporary_directory / "checkpoint").create_checkpoint()
    deltalake.write_deltalake(temporary_directory / "one_row", APPENDED_ROW)
    temporary_directory.rename(directory)
