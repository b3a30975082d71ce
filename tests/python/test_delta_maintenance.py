"""Checkpoints, OPTIMIZE, VACUUM, RESTORE, CONVERT TO DELTA, SHALLOW CLONE and the table's history."""

import json
import shutil
import uuid

import pyarrow.parquet as pq
import pytest
from pyspark.errors import PySparkException

from conftest import collect_rows
from delta_support import (
    format_properties,
    get_name,
    list_data_files,
    query_delta_rs,
    read_actions,
    set_age,
    vacuum_all,
)

DELETION_VECTORS = {"enableDeletionVectors": "true"}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a table%20"


def create_table(spark, path, clauses="", insert_count=3, **properties):
    """Each insert adds ten ids."""
    table = get_name(path)
    spark.sql(f"CREATE TABLE {table} (id BIGINT, p STRING) USING delta {clauses} {format_properties(properties)}")
    for start in range(0, 10 * insert_count, 10):
        spark.sql(f"INSERT INTO {table} SELECT id, if(id % 2 = 0, 'a b%2F:+', NULL) FROM range({start}, {start + 10})")
    return table


def read_ids(spark, table):
    return sorted(row.id for row in spark.table(table).collect())


def get_condition(spark, statement):
    with pytest.raises(PySparkException) as error:
        spark.sql(statement)
    return error.value.getCondition()


def remove_commits(path, end_version):
    for version in range(end_version):
        (path / f"_delta_log/{version:020}.json").unlink()


@pytest.mark.parametrize("properties", [{}, {"checkpointPolicy": "v2", "checkpoint.writeStatsAsStruct": "true"}])
def test_a_checkpoint_replaces_the_commits_before_it(spark, path, tmp_path, properties):
    table = create_table(spark, path, "PARTITIONED BY (p)", 2, checkpointInterval=4, **DELETION_VECTORS, **properties)
    options = {"txnAppId": "job", "txnVersion": 7}
    batch = spark.sql("SELECT 20L AS id, 'c' AS p").write.format("delta").mode("append").options(**options)
    batch.save(str(path))
    spark.sql(f"DELETE FROM {table} WHERE id IN (2, 3, 20)")
    assert json.loads((path / "_delta_log/_last_checkpoint").read_text())["version"] == 4
    rows = pq.read_table(path / f"_delta_log/{4:020}.checkpoint.parquet").to_pylist()
    assert sum(row["remove"] is not None for row in rows) == 3
    if properties:
        assert rows[0]["checkpointMetadata"]["version"] == 4
        adds = [row["add"] for row in rows if row["add"]]
        assert {add["partitionValues_parsed"]["p"] for add in adds} == {"a b%2F:+", None}
        assert {add["stats_parsed"]["maxValues"]["id"] for add in adds} == {8, 9, 18, 19}

    copy = shutil.copytree(path, tmp_path / "copy")
    remove_commits(copy, 4)
    batch.save(str(copy))
    expected = [i for i in range(20) if i not in (2, 3)]
    assert read_ids(spark, get_name(copy)) == expected
    assert sorted(row[0] for row in query_delta_rs(copy)) == expected


def test_a_failed_checkpoint_leaves_the_commit(spark, path):
    table = create_table(spark, path, insert_count=1, checkpointInterval=2)
    (path / "_delta_log/_last_checkpoint").mkdir()
    spark.sql(f"INSERT INTO {table} VALUES (10, 'c')")
    assert read_ids(spark, table) == list(range(11))


def test_log_cleanup_keeps_the_versions_of_the_retention_period(spark, path):
    table = create_table(spark, path, insert_count=5, checkpointInterval=2)
    set_age((file for file in (path / "_delta_log").glob("0*") if int(file.name[:20]) <= 3), days=40)
    spark.sql(f"INSERT INTO {table} VALUES (50, 'c')")
    assert [row.version for row in spark.sql(f"DESCRIBE HISTORY {table}").collect()] == [6, 5, 4, 3, 2]
    assert spark.sql(f"SELECT * FROM {table} VERSION AS OF 3").count() == 30


def test_optimize_compacts_the_selected_partitions_and_purges_deletion_vectors(spark, path):
    table = create_table(spark, path, "PARTITIONED BY (p)", enableChangeDataFeed="true", **DELETION_VECTORS)
    spark.sql(f"DELETE FROM {table} WHERE id IN (0, 1)")
    metrics = spark.sql(f"OPTIMIZE '{path}' WHERE p IS NULL").first().metrics
    assert (metrics.numFilesAdded, metrics.numFilesRemoved, metrics.totalConsideredFiles) == (1, 3, 3)
    assert tuple(metrics.deletionVectorStats) == (1, 1)
    assert {action["dataChange"] for kind in ("add", "remove") for action in read_actions(path, 5, kind)} == {False}
    assert spark.sql(f"REORG TABLE {table} APPLY (PURGE)").first().metrics.numFilesRemoved == 1
    assert spark.sql(f"OPTIMIZE {table}").first().metrics.partitionsOptimized == 1
    assert spark.sql(f"OPTIMIZE {table}").first().metrics.numFilesAdded == 0
    assert read_ids(spark, table) == list(range(2, 30))
    assert spark.read.format("delta").options(readChangeFeed=True, startingVersion=5).load(str(path)).isEmpty()
    assert [row.operation for row in spark.sql(f"DESC HISTORY {table} LIMIT 2").collect()] == ["OPTIMIZE", "REORG"]


@pytest.mark.parametrize(("layout", "ordering"), [("", "ZORDER BY (x, s.y)"), ("CLUSTER BY (x, s.y)", "")])
def test_multidimensional_ordering_narrows_every_column(spark, path, layout, ordering):
    table = get_name(path)
    # Both columns are skewed, so their raw bits would order the rows poorly.
    rows = (
        "SELECT pow(1.1, id % 100) AS x, named_struct('y', format_string('k%03d', id div 100)) AS s FROM range(10000)"
    )
    spark.sql(f"CREATE TABLE {table} USING delta {layout} AS {rows}")
    size = spark.sql(f"DESCRIBE DETAIL {table}").first().sizeInBytes
    spark.conf.set("spark.databricks.delta.optimize.maxFileSize", size // 16)
    assert spark.sql(f"OPTIMIZE {table} {ordering}").first().metrics.numFilesAdded == 16
    assert collect_rows(spark.table(table)) == collect_rows(spark.sql(rows))
    for condition in ("x = pow(1.1, 10)", "s.y = 'k060'"):
        assert spark.sql(f"SELECT DISTINCT _metadata.file_name FROM {table} WHERE {condition}").count() <= 7


def test_clustering_is_incremental(spark, path):
    table = create_table(spark, path, "CLUSTER BY (id)")

    def count_rewritten_files(clause=""):
        return spark.sql(f"OPTIMIZE {table} {clause}").first().metrics.numFilesRemoved

    assert [count_rewritten_files(), count_rewritten_files()] == [3, 0]
    assert read_actions(path, 4, "add")[0]["clusteringProvider"] == "liquid"
    spark.sql(f"ALTER TABLE {table} CLUSTER BY (p, id)")
    assert [count_rewritten_files(), count_rewritten_files("FULL")] == [0, 1]


def test_reorg_removes_dropped_columns(spark, path):
    table = create_table(spark, path, insert_count=1, **{"columnMapping.mode": "name"})
    spark.sql(f"ALTER TABLE {table} DROP COLUMN p")
    spark.sql(f"INSERT INTO {table} VALUES (10)")
    assert spark.sql(f"REORG TABLE {table} APPLY (PURGE)").first().metrics.numFilesRemoved == 1
    vacuum_all(spark, path)
    assert [len(pq.read_schema(path / name)) for name in list_data_files(path)] == [1, 1]


def test_vacuum_removes_only_what_the_latest_version_does_not_need(spark, path):
    table = create_table(spark, path, "PARTITIONED BY (p)", checkpointInterval=2, **DELETION_VECTORS)
    spark.sql(f"DELETE FROM {table} WHERE id = 2")
    replaced_vectors = {name for name in list_data_files(path) if name.endswith(".bin")}
    spark.sql(f"DELETE FROM {table} WHERE id = 4 OR id >= 20")
    set_age((path / name for name in list_data_files(path)), days=30)
    files = list_data_files(path)
    spark.sql(f"VACUUM {table}")
    assert list_data_files(path) == files
    listed_paths = {row.path for row in vacuum_all(spark, path, "DRY RUN").collect()}
    assert list_data_files(path) == files

    vacuum_all(spark, path)
    removed_files = files - list_data_files(path)
    assert listed_paths == {f"file:{path}/{name}" for name in removed_files}
    assert len(removed_files) == 3 and replaced_vectors < removed_files
    assert sorted(row[0] for row in query_delta_rs(path)) == [i for i in range(20) if i not in (2, 4)]
    end, start = spark.sql(f"DESCRIBE HISTORY {table} LIMIT 2").collect()
    assert (start.operation, end.operation, end.operationMetrics["numDeletedFiles"]) == (
        "VACUUM START",
        "VACUUM END",
        "3",
    )


def test_vacuum_keeps_running_writes_links_and_other_tables(spark, path, tmp_path):
    create_table(spark, path, insert_count=1)
    inner_table = create_table(spark, path / "inner", insert_count=1)
    (tmp_path / "outside").mkdir()
    (path / "link").symlink_to(tmp_path / "outside")
    uncommitted_file, abandoned_file = (path / f"part-00000-{uuid.uuid4()}-c000.parquet" for _ in range(2))
    own_file = path / next((path / "inner").glob("*.parquet")).name
    kept_files = [tmp_path / "outside/file", path / "_notes", uncommitted_file, own_file]
    removed_files = [abandoned_file, path / "stray.txt"]
    for file in kept_files + removed_files:
        file.touch()
    set_age([abandoned_file, tmp_path / "outside/file"], days=2)
    (tmp_path / "alias").symlink_to(path)
    vacuum_all(spark, tmp_path / "alias", "LITE")
    assert abandoned_file.exists()
    vacuum_all(spark, tmp_path / "alias")
    assert all(file.exists() for file in kept_files) and not any(file.exists() for file in removed_files)
    assert read_ids(spark, inner_table) == read_ids(spark, get_name(path)) == list(range(10))


def test_vacuum_keeps_recent_change_files_and_honors_a_longer_retention(spark, path):
    table = create_table(spark, path, insert_count=1, enableChangeDataFeed="true")
    spark.sql(f"UPDATE {table} SET p = 'c' WHERE id = 1")
    (path / "stray.txt").touch()
    files = list_data_files(path)
    set_age((path / name for name in files), days=10)
    spark.sql(f"VACUUM {table} RETAIN 1000 HOURS")
    assert list_data_files(path) == files
    spark.sql(f"VACUUM {table}")
    assert list_data_files(path) == files - {"stray.txt"}


def test_restore_brings_back_files_deletion_vectors_and_the_schema(spark, path):
    table = create_table(spark, path, insert_count=2, **DELETION_VECTORS)
    spark.sql(f"DELETE FROM {table} WHERE id = 1")
    spark.sql(f"DELETE FROM {table} WHERE id = 2")
    spark.sql(f"ALTER TABLE {table} ADD COLUMN x INT")
    spark.sql(f"OPTIMIZE {table}")
    result = spark.sql(f"RESTORE TABLE {table} TO VERSION AS OF 3").first()
    assert (result.num_of_files_after_restore, result.num_removed_files, result.num_restored_files) == (2, 1, 2)
    assert (spark.table(table).columns, read_ids(spark, table)) == (["id", "p"], [0, *range(2, 20)])
    first_insert_time = spark.sql(f"DESCRIBE HISTORY {table}").where("version = 1").first().timestamp
    spark.sql(f"RESTORE {table} TIMESTAMP AS OF '{first_insert_time}'")
    assert read_ids(spark, table) == list(range(10))
    vacuum_all(spark, path)
    assert get_condition(spark, f"RESTORE {table} VERSION AS OF 2") == "DELTA_RESTORE_MISSING_FILE"


def test_convert_to_delta_keeps_partition_values_and_collects_statistics(spark, path):
    rows = spark.sql(
        "SELECT id, named_struct('x', id * 2) AS s, if(id = 0, double('NaN'), 1) AS f, "
        "if(id < 5, 'a b%2F:+', NULL) AS p, TIMESTAMP '2020-01-02 03:04:05.5' AS t FROM range(10)"
    )
    rows.write.partitionBy("p", "t").parquet(str(path))
    statement = f"CONVERT TO DELTA parquet.`{path}`"
    assert get_condition(spark, statement) == "DELTA_UNEXPECTED_NUM_PARTITION_COLUMNS_FROM_FILE_NAME"
    for _ in range(2):
        spark.sql(f"{statement} PARTITIONED BY (p STRING, t TIMESTAMP)")
    table = spark.table(get_name(path))
    assert repr(collect_rows(table)) == repr(collect_rows(rows)) and table.where("f > 2").count() == 1
    statistics = [json.loads(add["stats"]) for add in read_actions(path, 0, "add")]
    assert sorted(entry["maxValues"]["s"]["x"] for entry in statistics) == [8, 18]
    assert query_delta_rs(path, "SELECT id FROM t WHERE p IS NULL AND id < 6") == [(5,)]


def test_convert_to_delta_updates_the_catalog(spark):
    spark.sql("CREATE TABLE converted USING parquet PARTITIONED BY (p) AS SELECT id, id % 2 AS p FROM range(4)")
    assert spark.sql("DESCRIBE DETAIL converted").first().format == "parquet"
    assert get_condition(spark, "OPTIMIZE converted") == "DELTA_ONLY_OPERATION"
    spark.sql("CONVERT TO DELTA converted")
    spark.sql("DELETE FROM converted WHERE id = 1")
    detail = spark.sql("DESCRIBE DETAIL converted").first()
    assert (detail.format, detail.name, detail.partitionColumns) == ("delta", "spark_catalog.default.converted", ["p"])
    assert read_ids(spark, "converted") == [0, 2, 3]
    spark.sql("DROP TABLE converted")


def test_a_shallow_clone_never_changes_its_source(spark, path, tmp_path):
    table = create_table(spark, path, "PARTITIONED BY (p)", **DELETION_VECTORS)
    spark.sql(f"DELETE FROM {table} WHERE id = 1")
    files = list_data_files(path)
    clone = get_name(tmp_path / "clone")
    assert spark.sql(f"CREATE TABLE {clone} SHALLOW CLONE {table}").first().source_num_of_files == 6
    spark.sql(f"CREATE TABLE cloned SHALLOW CLONE {table} VERSION AS OF 1 TBLPROPERTIES ('owner.team' = 'x')")
    assert read_ids(spark, "cloned") == list(range(10))
    spark.sql("DROP TABLE cloned")
    spark.sql(f"DELETE FROM {clone} WHERE id = 3")
    spark.sql(f"OPTIMIZE {clone}")
    vacuum_all(spark, tmp_path / "clone")
    assert read_ids(spark, clone) == [0, 2, *range(4, 30)]
    assert (list_data_files(path), read_ids(spark, table)) == (files, [0, *range(2, 30)])


def test_manifests_follow_the_table(spark, path):
    table = create_table(spark, path, "PARTITIONED BY (p)")
    spark.sql(f"GENERATE symlink_format_manifest FOR TABLE {table}")
    manifests = list(path.rglob("manifest"))
    assert {line for file in manifests for line in file.read_text().splitlines()} == {
        f"file:{file}" for file in path.glob("p=*/*.parquet")
    }
    spark.sql(f"ALTER TABLE {table} SET TBLPROPERTIES ('delta.compatibility.symlinkFormatManifest.enabled' = 'true')")
    spark.sql(f"DELETE FROM {table} WHERE p IS NULL")
    assert (len(manifests), len(list(path.rglob("manifest")))) == (2, 1)


def test_invalid_statements_have_delta_conditions(spark, path, tmp_path):
    table = create_table(spark, path, "PARTITIONED BY (p)", insert_count=1, dataSkippingNumIndexedCols=0)
    conditions = {
        f"OPTIMIZE {table} WHERE id = 1": "DELTA_NON_PARTITION_COLUMN_REFERENCE",
        f"OPTIMIZE {table} WHERE p IN (SELECT 'a')": "DELTA_UNSUPPORTED_SUBQUERY_IN_PARTITION_PREDICATES",
        f"OPTIMIZE {table} ZORDER BY p": "DELTA_ZORDERING_ON_PARTITION_COLUMN",
        f"OPTIMIZE {table} ZORDER BY id": "DELTA_ZORDERING_ON_COLUMN_WITHOUT_STATS",
        f"OPTIMIZE {table} ZORDER BY id.x": "DELTA_ZORDERING_COLUMN_DOES_NOT_EXIST",
        f"OPTIMIZE {table} FULL": "DELTA_OPTIMIZE_FULL_NOT_SUPPORTED",
        f"VACUUM {table} RETAIN 0 HOURS": "DELTA_VACUUM_RETENTION_PERIOD_TOO_SHORT",
        f"VACUUM {table} RETAIN -1 HOURS": "DELTA_VACUUM_RETENTION_PERIOD_NEGATIVE",
        f"VACUUM {table} RETAIN 1 DAYS": "PARSE_SYNTAX_ERROR",
        f"VACUUM '{tmp_path}'": "DELTA_TABLE_ONLY_OPERATION",
        f"RESTORE {table} VERSION AS OF 9": "DELTA_CANNOT_RESTORE_TABLE_VERSION",
        f"RESTORE {table} TIMESTAMP AS OF 'noon'": "DELTA_TIMESTAMP_INVALID",
        f"CONVERT TO DELTA json.`{tmp_path}`": "DELTA_CONVERT_NON_PARQUET_TABLE",
        f"GENERATE other FOR TABLE {table}": "DELTA_MODE_NOT_SUPPORTED",
        "DESCRIBE HISTORY missing": "TABLE_OR_VIEW_NOT_FOUND",
    }
    assert {statement: get_condition(spark, statement) for statement in conditions} == conditions
