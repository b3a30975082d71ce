import threading
import time

import pytest
from pyspark.errors import PySparkException
from pyspark.sql import functions as F

from conftest import wait_until


@pytest.mark.parametrize("expression", ["uuid()", "rand()", "randn()", "shuffle(sequence(1, 20))"])
def test_unseeded_expression_has_the_same_values_in_every_action(spark, expression):
    for rows in (spark.range(5).selectExpr(expression), spark.sql(f"SELECT {expression} FROM range(5)")):
        assert rows.collect() == rows.collect() == rows.where("true").collect()
    assert spark.range(5).selectExpr(expression).collect() != spark.range(5).selectExpr(expression).collect()


def test_anti_join_has_the_same_rows_after_it_is_appended_to_its_target(spark, tmp_path):
    target = str(tmp_path / "target")
    spark.range(4).write.csv(target)
    missing = spark.range(7).join(spark.read.csv(target, "id long"), "id", "anti")
    missing.write.csv(target, mode="append")
    assert sorted(row.id for row in missing.collect()) == [4, 5, 6]
    spark.catalog.refreshByPath(target)
    assert missing.count() == 0


def test_interrupt_ends_the_wait_for_a_cache_that_another_query_fills(spark, tmp_path):
    started, released = tmp_path / "started", tmp_path / "released"

    def block_until_released(value):
        started.touch()
        while not released.exists():
            time.sleep(0.01)
        return value

    cached = spark.range(1).select(F.udf(block_until_released, "long")("id")).cache()
    outcomes = {}

    def collect_with_tag(tag):
        spark.addTag(tag)
        try:
            outcomes[tag] = len(cached.collect())
        except PySparkException as error:
            outcomes[tag] = error.getCondition()

    filler, waiter = (threading.Thread(target=collect_with_tag, args=[tag]) for tag in ("filler", "waiter"))
    try:
        filler.start()
        wait_until(started.exists)
        waiter.start()
        wait_until(lambda: spark.interruptTag("waiter"))
        wait_until(lambda: "waiter" in outcomes)
    finally:
        released.touch()
    filler.join()
    assert outcomes == {"waiter": "OPERATION_CANCELED", "filler": 1}
