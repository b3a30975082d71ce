"""The persistent catalog through Spark Connect."""

from pathlib import Path

from conftest import collect_rows


def test_fixture_has_a_temporary_warehouse(spark, tmp_path_factory):
    warehouse_directory = Path(spark.conf.get("spark.sql.warehouse.dir"))
    assert warehouse_directory.parent == tmp_path_factory.getbasetemp()
    assert spark.catalog.listTables() == []
    assert not warehouse_directory.exists()


def test_catalog_describes_a_created_table(spark):
    spark.catalog.createDatabase("shop")
    spark.catalog.createTable("shop.orders", schema=spark.range(1).schema, description="All orders")
    (table,) = spark.catalog.listTables("shop")
    assert (table.database, table.description, table.tableType) == ("shop", "All orders", "MANAGED")
    assert [column.name for column in spark.catalog.listColumns("shop.orders")] == ["id"]
    spark.catalog.dropDatabase("shop", cascade=True)
    assert not spark.catalog.tableExists("shop.orders")


def test_reader_options_apply_to_a_named_table(spark):
    spark.range(1).write.format("delta").saveAsTable("t")
    spark.range(1, 2).write.insertInto("t")
    assert collect_rows(spark.read.option("versionAsOf", 0).table("t")) == [(0,)]
    assert collect_rows(spark.table("t")) == [(0,), (1,)]
