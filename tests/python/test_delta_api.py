"""Delta Lake's own Python package, with no JVM."""

import os
import subprocess
import sys

import pytest
from delta.exceptions import ConcurrentAppendException
from delta.tables import DeltaTable, IdentityGenerator
from pyspark.errors import AnalysisException
from pyspark.sql import functions as F

from conftest import TENON, collect_rows, connect

PROGRAM = """
import sys
from delta import *
from pyspark.errors import AnalysisException
from pyspark.sql import SparkSession

builder = (
    SparkSession.builder.config("spark.sql.extensions", "io.delta.sql.DeltaSparkSessionExtension")
    .config("spark.sql.catalog.spark_catalog", "org.apache.spark.sql.delta.catalog.DeltaCatalog")
)
spark = configure_spark_with_delta_pip(builder).getOrCreate()
try:
    DeltaTable.forPath(spark, sys.argv[1])
except AnalysisException:
    spark.range(3).write.format("delta").save(sys.argv[1])
table = DeltaTable.forPath(spark, sys.argv[1])
table.delete("id = 1")
print(isinstance(table, DeltaTable), DeltaTable.isDeltaTable(spark, sys.argv[1]), table.toDF().count())
"""


def test_tenon_run_runs_a_delta_program_unchanged(tmp_path):
    (tmp_path / "job.py").write_text(PROGRAM)
    command = [TENON, "run", "--packages", "io.delta:delta-spark_4.3_2.13:4.5.0", tmp_path / "job.py", tmp_path / "t"]
    result = subprocess.run(command, capture_output=True, text=True, env={"PYSPARK_PYTHON": sys.executable})
    assert result.stdout == "True True 2\n", result.stderr


def test_every_method_works_on_a_server(serve, tmp_path):
    spark = connect(serve("--conf", f"spark.sql.warehouse.dir={tmp_path}/warehouse").url)
    table = (
        DeltaTable.createOrReplace(spark)
        .tableName("events")
        .addColumn("serial", "BIGINT", generatedAlwaysAs=IdentityGenerator(start=100, step=-1))
        .addColumn("k", "INT", nullable=False, comment="the key")
        .addColumn("v", "STRING")
        .addColumn("parity", "INT", generatedAlwaysAs="k % 2")
        .partitionedBy("parity")
        .property("delta.enableChangeDataFeed", "true")
        .comment("all events")
        .execute()
    )
    for key in range(4):
        spark.sql(f"INSERT INTO events (k, v) VALUES ({key}, 'old')")
    table.update(F.col("k") == 0, {"v": F.upper("v")})
    table.delete("k = 1")
    source = spark.sql("SELECT * FROM VALUES (2, 'new'), (4, 'new') AS source (k, v)")
    merge = table.alias("t").merge(source.alias("s"), "t.k = s.k").whenMatchedUpdate(set={"v": source.v})
    merge = merge.whenNotMatchedInsert(values={"k": "s.k", "v": "s.v"}).whenNotMatchedBySourceDelete("t.k = 3")
    assert merge.execute().first().num_affected_rows == 3
    assert collect_rows(table.toDF().drop("serial")) == [(0, "OLD", 0), (2, "new", 0), (4, "new", 0)]

    assert table.optimize().where("parity = 0").executeZOrderBy("k").first().metrics.numFilesAdded == 1
    assert table.optimize().executeCompaction().first().metrics.numFilesAdded == 0
    assert table.restoreToVersion(4).first().num_of_files_after_restore == 4
    table.generate("symlink_format_manifest")
    table.upgradeTableProtocol(2, 6)
    table.addFeatureSupport("deletionVectors")
    table.vacuum(200)
    assert [row.operation for row in table.history(5).collect()] == [
        "VACUUM END",
        "VACUUM START",
        "SET TBLPROPERTIES",
        "SET TBLPROPERTIES",
        "RESTORE",
    ]
    detail = table.detail().first()
    assert detail.description == "all events" and "deletionVectors" in detail.tableFeatures
    assert table.cloneAtVersion(1, "first_event", isShallow=True).toDF().collect() == [(100, 0, "old", 0)]

    path = str(tmp_path / "files")
    spark.range(2).withColumn("p", F.lit(1)).write.partitionBy("p").parquet(path)
    assert not DeltaTable.isDeltaTable(spark, path)
    with pytest.raises(AnalysisException, match="DELTA_MISSING_DELTA_TABLE"):
        DeltaTable.forPath(spark, path).history().collect()
    converted = DeltaTable.convertToDelta(spark, f"parquet.`{path}`", "p INT")
    merge = converted.alias("t").merge(spark.sql("SELECT 1L AS id, 2 AS p, 'x' AS added").alias("s"), "t.id = s.id")
    merge.whenMatchedUpdateAll().whenNotMatchedInsertAll().withSchemaEvolution().execute()
    assert collect_rows(converted.toDF()) == [(0, 1, None), (1, 2, "x")]


def test_a_conflict_raises_the_exception_class_of_delta(spark, tmp_path):
    path, other_path = tmp_path / "t", tmp_path / "other"
    for table_path in (path, other_path):
        spark.range(3).write.format("delta").save(str(table_path))
    DeltaTable.forPath(spark, str(other_path)).update("id = 0", {"id": "1"})
    commit = "_delta_log/00000000000000000001.json"

    @F.udf("boolean")
    def commit_concurrently(value):
        if not (path / commit).exists():
            os.link(other_path / commit, path / commit)
        return value == 1

    with pytest.raises(ConcurrentAppendException):
        DeltaTable.forPath(spark, str(path)).delete(commit_concurrently("id"))
