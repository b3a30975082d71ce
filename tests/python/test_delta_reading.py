"""Reads tables that delta-rs wrote, through Spark Connect."""

import datetime
import json
from decimal import Decimal

import deltalake
import pyarrow as pa
import pyarrow.fs
import pytest
from pyspark.errors import AnalysisException

from conftest import collect_rows, connect


def append_ids(path, *ids, **options):
    deltalake.write_deltalake(path, pa.table({"id": ids}), mode="append", **options)


def test_a_dataframe_follows_the_table(spark, tmp_path):
    append_ids(tmp_path, 1, configuration={"delta.enableChangeDataFeed": "true"})
    latest = spark.read.format("delta").load(str(tmp_path))
    first = spark.read.format("delta").option("versionAsOf", 0).load(str(tmp_path))
    changes = spark.read.format("delta").options(readChangeFeed=True, startingVersion=0).load(str(tmp_path))
    assert (latest.count(), first.count(), changes.count()) == (1, 1, 1)
    append_ids(tmp_path, 2)
    deltalake.DeltaTable(tmp_path).delete("id = 1")
    assert (collect_rows(latest), collect_rows(first)) == ([(2,)], [(1,)])
    assert sorted(collect_rows(changes.select("_commit_version", "_change_type", "id"))) == [
        (0, "insert", 1),
        (1, "insert", 2),
        (2, "delete", 1),
    ]
    with pytest.raises(AnalysisException, match="DELTA_VERSION_NOT_FOUND"):
        spark.read.format("delta").load(f"{tmp_path}@v3").collect()


@pytest.mark.parametrize(
    ("value", "arrow_type"),
    [
        ("😀" * 40, pa.string()),
        (Decimal("12345678901234567890123456789012345.678"), pa.decimal128(38, 3)),
        (Decimal(2**63 + 5), pa.decimal128(20, 0)),
        (float("nan"), pa.float64()),
        (datetime.datetime(1969, 12, 31, 23, 59, 59, 999500), pa.timestamp("us")),
    ],
)
def test_statistics_of_delta_rs_hide_no_row(spark, tmp_path, value, arrow_type):
    deltalake.write_deltalake(tmp_path, pa.table({"x": pa.array([value, None], arrow_type)}))
    table = spark.read.format("delta").load(str(tmp_path))
    literal = f"CAST('{value}' AS {table.dtypes[0][1]})"
    assert [table.filter(f"x {operator} {literal}").count() for operator in ("=", "<=", ">=")] == [1, 1, 1]


def test_a_long_log_on_s3(serve, s3, tmp_path):
    append_ids(tmp_path, 1)
    deltalake.DeltaTable(tmp_path).create_checkpoint()
    append_ids(tmp_path, 2)
    log = tmp_path / "_delta_log"
    (log / f"{0:020}.checkpoint.parquet").rename(log / f"{1099:020}.checkpoint.parquet")
    (log / f"{1:020}.json").rename(log / f"{1100:020}.json")
    options = {name.removeprefix("spark.hadoop."): value for name, value in s3.items()}
    file_system = pyarrow.fs.S3FileSystem(
        access_key=options["fs.s3a.access.key"],
        secret_key=options["fs.s3a.secret.key"],
        region=options["fs.s3a.endpoint.region"],
        endpoint_override=options["fs.s3a.endpoint"],
    )
    table = connect(serve().url).read.format("delta").options(**options).load("s3a://data/long_log")
    for pointer in ({"version": 1099}, {"version": 1050}, {"version": 5000}):
        (log / "_last_checkpoint").write_text(json.dumps(pointer))
        pyarrow.fs.copy_files(str(tmp_path), "data/long_log", destination_filesystem=file_system)
        assert sorted(collect_rows(table)) == [(1,), (2,)]


def test_table_changes_reads_a_cached_table_by_name(spark):
    spark.sql("CREATE TABLE changed USING delta TBLPROPERTIES (delta.enableChangeDataFeed = true) AS SELECT 1 AS id")
    try:
        spark.sql("CACHE TABLE changed")
        spark.sql("INSERT INTO changed VALUES (2)")
        assert collect_rows(spark.sql("SELECT id, _change_type FROM table_changes('changed', 1)")) == [(2, "insert")]
    finally:
        spark.sql("DROP TABLE changed")
