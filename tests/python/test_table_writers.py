"""saveAsTable, insertInto and writeTo, and the statements that write tables, through Spark Connect."""

import pytest
from pyspark.errors import PySparkException
from pyspark.sql import functions as F

from conftest import collect_rows, connect


@pytest.fixture
def session(serve, tmp_path):
    return connect(serve("--conf", f"spark.sql.warehouse.dir={tmp_path / 'warehouse'}").url)


def get_condition(action):
    with pytest.raises(PySparkException) as error:
        action()
    return error.value.getCondition()


@pytest.mark.parametrize("table_format", ["parquet", "delta"])
def test_save_as_table_applies_each_mode(session, table_format):
    def save(query, mode):
        session.sql(query).write.format(table_format).partitionBy("p").mode(mode).saveAsTable("t")
        return collect_rows(session.table("t").select("id", "p"))

    assert save("SELECT 'a' AS p, 1 AS id", "append") == [(1, "a")]
    assert save("SELECT 2 AS ID, 'b' AS p", "append") == [(1, "a"), (2, "b")]
    assert save("SELECT 'c' AS p, 3 AS id", "ignore") == [(1, "a"), (2, "b")]
    assert get_condition(lambda: save("SELECT 'c' AS p, 3 AS id", "error")) == "TABLE_OR_VIEW_ALREADY_EXISTS"
    assert save("SELECT p, id + 10 AS id FROM t WHERE id = 2", "overwrite") == [(12, "b")]
    with pytest.raises(PySparkException, match="doesn't match the specified format"):
        session.table("t").write.format("json").mode("append").saveAsTable("t")


@pytest.mark.parametrize("table_format", ["csv", "delta"])
def test_inserts_replace_the_selected_partitions(session, table_format):
    session.sql(f"CREATE TABLE t (id INT, p STRING) USING {table_format} PARTITIONED BY (p)")
    session.sql("INSERT INTO t SELECT id, id % 3 FROM {rows}", rows=session.range(3))
    session.sql("INSERT OVERWRITE t PARTITION (p = :p) VALUES (:id)", args={"p": 0, "id": 10})
    session.conf.set("spark.sql.sources.partitionOverwriteMode", "dynamic")
    session.sql("SELECT 11 AS other, '1' AS names").write.insertInto("t", overwrite=True)
    assert collect_rows(session.table("t")) == [(10, "0"), (11, "1"), (2, "2")]
    assert "InsertInto" in session.sql("EXPLAIN INSERT INTO t VALUES (1, 'x')").first().plan
    session.sql("TRUNCATE TABLE t")
    assert session.table("t").count() == 0


def test_write_to_a_delta_table(session):
    rows = session.sql("SELECT id, id % 2 AS p FROM range(4)")
    assert get_condition(rows.writeTo("t").using("delta").replace) == "TABLE_OR_VIEW_NOT_FOUND"
    rows.writeTo("t").using("delta").partitionedBy("p").tableProperty("team", "a").create()
    rows.select("p", "id").where("id = 0").writeTo("t").append()
    rows.where("id = 1").writeTo("t").overwrite(rows.p == 1)
    assert collect_rows(session.table("t")) == [(0, 0), (0, 0), (1, 1), (2, 0)]
    rows.where("id = 2").writeTo("t").overwritePartitions()
    assert collect_rows(session.table("t")) == [(1, 1), (2, 0)]
    assert collect_rows(session.sql("SHOW PARTITIONS t")) == [(0,), (1,)]
    assert session.sql("SHOW TBLPROPERTIES t ('team')").first().value == "a"
    session.range(1).writeTo("t").using("delta").createOrReplace()
    assert collect_rows(session.table("t")) == [(0,)]


def test_statements_on_a_delta_path(session, tmp_path):
    table = f"delta.`{tmp_path / 't'}`"
    session.sql(
        f"CREATE TABLE {table} (id INT NOT NULL, s STRUCT<x: INT>, d INT GENERATED ALWAYS AS (id * 2)) USING delta"
    )
    session.sql(f"INSERT INTO {table} (s, id) VALUES (struct(5), 1), (NULL, 2)")
    session.sql(f"ALTER TABLE {table} ADD COLUMN s.y STRING FIRST")
    session.sql(f"ALTER TABLE {table} ADD CONSTRAINT positive CHECK (id > 0)")
    with pytest.raises(PySparkException, match="positive"):
        session.sql(f"INSERT INTO {table} (id) VALUES (0)")
    session.sql(f"INSERT INTO {table} REPLACE WHERE id > 1 VALUES (3, NULL, 6)")
    assert collect_rows(session.sql(f"SELECT id, CAST(s AS STRING), d FROM {table}")) == [
        (1, "{null, 5}", 2),
        (3, None, 6),
    ]


def test_writer_arguments_that_do_not_apply_are_refused(session, tmp_path):
    rows = session.sql("SELECT 1 AS id, current_date() AS day")
    assert get_condition(lambda: rows.write.sortBy("id").saveAsTable("t")) == "SORT_BY_WITHOUT_BUCKETING"
    assert (
        get_condition(rows.writeTo("t").partitionedBy(F.partitioning.days("day")).create)
        == "UNSUPPORTED_PARTITION_TRANSFORM"
    )
    with pytest.raises(PySparkException, match="does not support bucketBy"):
        rows.write.bucketBy(2, "id").save(str(tmp_path / "t"))
    assert not session.catalog.tableExists("t")


def test_partitioned_table_in_s3(session, s3):
    for name, value in s3.items():
        session.conf.set(name, value)
    session.sql(
        "CREATE TABLE t PARTITIONED BY (p) LOCATION 's3a://data/file_table' AS SELECT id, id % 2 AS p FROM range(4)"
    )
    session.sql("INSERT OVERWRITE t PARTITION (p = 1) VALUES (9)")
    session.sql("ALTER TABLE t DROP PARTITION (p = 0)")
    assert collect_rows(session.table("t")) == [(9, 1)]
    session.sql("MSCK REPAIR TABLE t")
    assert collect_rows(session.table("t")) == [(0, 0), (2, 0), (9, 1)]
