import pytest
from pyspark.errors import PySparkException
from pyspark.sql import functions as F

from conftest import collect_rows


def test_merge_into_runs_every_clause(spark, tmp_path):
    spark.createDataFrame([(1, "a"), (2, "b"), (3, "c")], "id int, name string").write.format("delta").save(
        str(tmp_path)
    )
    spark.read.format("delta").load(str(tmp_path)).createOrReplaceTempView("target")
    source = spark.createDataFrame([(1, "x", 10), (2, None, 20), (4, "y", 40)], "id int, name string, extra int")
    writer = source.mergeInto("target", F.col("target.id") == source.id).withSchemaEvolution()
    writer = writer.whenMatched(source.name.isNull()).delete().whenMatched().updateAll()
    writer = writer.whenNotMatched().insert({"id": source.id, "name": F.upper("name")})
    writer.whenNotMatchedBySource().update({"name": F.lit("stale")}).merge()
    rows = collect_rows(spark.read.format("delta").load(str(tmp_path)))
    assert rows == [(1, "x", 10), (3, "stale", None), (4, "Y", None)]

    with pytest.raises(PySparkException, match="NO_MERGE_ACTION_SPECIFIED"):
        source.mergeInto("target", F.lit(True)).merge()


def test_statements_return_their_row_counts(spark, tmp_path):
    spark.range(10).write.format("delta").save(str(tmp_path))
    table = f"delta.`{tmp_path}`"
    assert spark.sql(f"DELETE FROM {table} WHERE id < :bound", {"bound": 3}).first().num_affected_rows == 3
    result = spark.sql(
        f"MERGE INTO {table} t USING {{source}} s ON t.id = s.id WHEN NOT MATCHED THEN INSERT *", source=spark.range(5)
    )
    counts = {"num_affected_rows": 3, "num_updated_rows": 0, "num_deleted_rows": 0, "num_inserted_rows": 3}
    assert result.first().asDict() == counts
