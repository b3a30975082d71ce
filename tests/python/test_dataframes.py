import datetime
from decimal import Decimal

import pytest
from pyspark import errors
from pyspark.sql import Observation, Row
from pyspark.sql import functions as F
from pyspark.sql import types as T

from conftest import collect_rows


@pytest.fixture
def pets(spark):
    return spark.createDataFrame([(1, "cat", 4), (2, "cat", 6), (3, "dog", None)], "id int, kind string, kilos int")


def test_every_type_round_trips(spark):
    row = (True, 1, 1.5, Decimal("1.50"), "é", b"\0", datetime.date(1, 1, 1), datetime.datetime(2024, 2, 29, 1, 2))
    row += (datetime.timedelta(1, 2), [1, None], {"k": Row(a=None)})
    ddl = "a boolean, b byte, c float, d decimal(4,2), e string, f binary, g date, h timestamp, "
    dataframe = spark.createDataFrame(
        [row], ddl + "i interval day to second, j array<int>, k map<string,struct<a:int>>"
    )
    assert collect_rows(dataframe) == [row]
    assert collect_rows(spark.range(1).select(*map(F.lit, row[:-1]))) == [row[:-1]]


def test_a_map_whose_keys_come_from_a_column_that_had_nulls(spark):
    keys = spark.createDataFrame([(1,), (None,), (2,)], "k int").filter("k IS NOT NULL")
    assert collect_rows(keys.select(F.map_from_arrays(F.array_compact(F.array("k", F.lit(None))), F.array("k")))) == [
        ({1: 1},),
        ({2: 2},),
    ]
    assert spark.sql("SELECT map_from_arrays(slice(array(NULL, 1), 2, 1), array('a'))").first()[0] == {1: "a"}


def test_columns_keep_their_side_through_a_self_join(pets):
    heavy = pets.filter("kilos > 4").withColumnRenamed("id", "other")
    assert collect_rows(pets.join(heavy, pets.id < heavy.other).select(heavy.other, heavy.kilos)) == [(2, 6)]


def test_subqueries_and_lateral_joins(spark, pets):
    inner = pets.alias("i").where(F.col("i.kind") == F.col("o.kind").outer())
    assert collect_rows(pets.alias("o").select("id", inner.select(F.max("i.id")).scalar())) == [(1, 2), (2, 2), (3, 3)]
    assert collect_rows(pets.where(pets.id.isin(spark.range(2))).select("id")) == [(1,)]
    assert pets.alias("o").lateralJoin(inner).count() == 5


def test_a_cached_dataframe_is_computed_once_until_its_files_are_rewritten(spark, tmp_path):
    spark.range(3).write.csv(str(tmp_path / "t"))
    cached = spark.read.csv(str(tmp_path / "t")).cache()
    assert cached.count() == 3
    next((tmp_path / "t").glob("*.csv")).write_text("1\n")
    assert cached.filter("true").count() == 3
    spark.range(5).write.csv(str(tmp_path / "t"), mode="overwrite")
    assert cached.count() == 5
    assert not cached.unpersist().is_cached


def test_random_splits_partition_the_rows(spark):
    splits = spark.range(20_000).randomSplit([1, 3], seed=7)
    assert collect_rows(splits[0].union(splits[1])) == collect_rows(spark.range(20_000))
    assert 4700 < splits[0].count() < 5300
    assert 38_000 < spark.range(20_000).sample(True, 2.0, 7).count() < 42_000


def test_a_sample_is_the_same_under_a_join(spark):
    sample = spark.range(200_000).sample(0.5, 1)
    expected = [row for row in collect_rows(sample) if row[0] % 1000 == 0]
    assert collect_rows(sample.join(spark.range(0, 200_000, 1000), "id")) == expected


def test_statistics(pets):
    assert pets.stat.cov("id", "kilos") == pytest.approx(-2)
    assert pets.approxQuantile("kilos", [0.0, 1.0], 0) == [4, 6]
    assert collect_rows(pets.crosstab("kind", "kilos")) == [("cat", 1, 1, 0), ("dog", 0, 0, 1)]
    assert collect_rows(pets.freqItems(["kind"], 0.5)) == [(["cat"],)]
    assert collect_rows(pets.sampleBy("kind", {"dog": 1.0}).select("id")) == [(3,)]


def test_reshaping(pets):
    assert pets.drop("kind").transpose().collect() == [("kilos", 4, 6, None)]
    assert pets.tail(1) == [(3, "dog", None)]
    schema = T.StructType().add("KILOS", T.LongType()).add("new", T.StringType())
    assert pets.to(schema).schema == schema
    with pytest.raises(errors.AnalysisException, match="INVALID_COLUMN_OR_FIELD_DATA_TYPE"):
        pets.to(T.StructType().add("kind", T.IntegerType())).collect()


def test_metadata_follows_its_column(pets):
    annotated = pets.withMetadata("id", {"unit": "m"}).withColumnRenamed("id", "key").join(pets, "kind")
    assert annotated.select("key").schema[0].metadata == {"unit": "m"}


def test_observations_and_checkpoints(pets):
    observation = Observation()
    assert len(pets.observe(observation, F.sum("kilos").alias("total")).collect()) == 3
    assert observation.get == {"total": 10}
    assert collect_rows(pets.localCheckpoint()) == collect_rows(pets)


def test_notebook_html_is_escaped(spark):
    spark.conf.set("spark.sql.repl.eagerEval.enabled", True)
    assert "<td>&lt;b&gt;&amp;</td>" in spark.sql("SELECT '<b>&' AS c")._repr_html_()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [(1, 1), (5, 3), (10, 7)]),
        ({"allowExactMatches": False}, [(5, 3), (10, 7)]),
        ({"direction": "forward", "how": "left"}, [(1, 1), (5, 6), (10, None)]),
        ({"direction": "nearest", "tolerance": 1}, [(1, 1), (5, 6)]),
    ],
)
def test_as_of_joins(spark, options, expected):
    left = spark.createDataFrame([(1, "x"), (5, "x"), (10, "x")], "a int, k string")
    right = spark.createDataFrame([(1, "x"), (3, "x"), (4, "y"), (6, "x"), (7, "x")], "b int, k string")
    options = {name: F.lit(value) if name == "tolerance" else value for name, value in options.items()}
    assert left._joinAsOf(right, "a", "b", on="k", **options).select("a", "b").sort("a").collect() == expected
