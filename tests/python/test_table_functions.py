import itertools
import random
from dataclasses import dataclass

import pyarrow as pa
import pytest
from pyspark import errors
from pyspark.sql import Row
from pyspark.sql import functions as F
from pyspark.sql.types import StructType
from pyspark.sql.udtf import (
    AnalyzeResult,
    OrderingColumn,
    PartitioningColumn,
    SelectedColumn,
    SkipRestOfInputTableException,
)

from conftest import collect_rows, wait_until


def create_count_up(use_arrow=True):
    @F.udtf(returnType="n int", useArrow=use_arrow)
    class CountUp:
        def eval(self, limit, start=0):
            for n in range(start, limit):
                yield (n,)

    return CountUp


@pytest.mark.parametrize("use_arrow", [False, True])
def test_a_lateral_join_keeps_each_input_row_with_its_output(spark, use_arrow):
    rows = spark.range(100_000).select("id", F.format_string("row %d", "id").alias("label"))
    joined = rows.lateralJoin(create_count_up(use_arrow)(F.col("id").outer() % 4))
    totals = joined.agg(F.count("*"), F.sum("n"), F.count_if(F.expr("label != concat('row ', id) OR n >= id % 4")))
    assert collect_rows(totals) == [(150_000, 100_000, 0)]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT * FROM count_up(start => 1, limit => 3)", [(1,), (2,)]),
        ("SELECT m FROM count_up((SELECT max(id) FROM range(3))) AS t(m)", [(0,), (1,)]),
        ("SELECT * FROM range(3) LEFT JOIN LATERAL count_up(id) ON n > 0", [(0, None), (1, None), (2, 1)]),
        ("SELECT * FROM range(4), LATERAL (SELECT n * id FROM count_up(id) WHERE n > 1)", [(3, 6)]),
        ("SELECT id, (SELECT count(*) FROM count_up(id)) FROM range(3)", [(0, 0), (1, 1), (2, 2)]),
        ("SELECT a.n, b.n FROM count_up(3) a, LATERAL count_up(a.n) b", [(1, 0), (2, 0), (2, 1)]),
    ],
)
def test_calls_from_sql(spark, query, expected):
    spark.udtf.register("count_up", create_count_up())
    assert collect_rows(spark.sql(query)) == expected


def test_an_endless_function_streams_and_is_cleaned_up(spark, tmp_path):
    @F.udtf(returnType="n long")
    class Endless:
        def eval(self):
            return ((n,) for n in itertools.count())

        def cleanup(self):
            (tmp_path / "cleaned").touch()

    assert collect_rows(Endless().limit(2)) == [(0,), (1,)]
    wait_until((tmp_path / "cleaned").exists)


@pytest.mark.parametrize("use_arrow", [False, True])
def test_a_list_may_change_after_it_is_yielded(spark, use_arrow):
    @F.udtf(returnType="seen array<long>", useArrow=use_arrow)
    class Prefixes:
        def __init__(self):
            self.seen = []

        def eval(self, row):
            self.seen.append(row.id)
            yield (self.seen,)

    assert [row.seen for row in Prefixes(spark.range(3).asTable()).collect()] == [[0], [0, 1], [0, 1, 2]]


@pytest.mark.parametrize("takes_batches", [False, True])
def test_each_key_has_one_instance_that_sees_its_rows_in_order(spark, takes_batches):
    generator = random.Random(7)
    keys = generator.choices([None, *range(300)], [1, 300, *[1] * 299], k=70_000)
    table = pa.table({"key": keys, "value": generator.sample(range(len(keys)), len(keys))})

    class Summarize:
        def __init__(self):
            self.rows = []

        def eval(self, rows):
            self.rows += rows.to_pylist() if takes_batches else [rows.asDict()]

        def terminate(self):
            values = [row["value"] for row in self.rows]
            summary = {"key": self.rows[0]["key"], "n": len(values), "ordered": values == sorted(values, reverse=True)}
            yield pa.Table.from_pylist([summary]) if takes_batches else tuple(summary.values())

    function = (F.arrow_udtf if takes_batches else F.udtf)(Summarize, returnType="key long, n long, ordered boolean")
    summaries = function(spark.createDataFrame(table).asTable().partitionBy("key").orderBy(F.desc("value")))
    assert collect_rows(summaries) == sorted(((key, keys.count(key), True) for key in set(keys)), key=repr)


def test_analyze_chooses_the_schema_the_partitioning_and_the_columns(spark):
    @dataclass
    class Analysis(AnalyzeResult):
        limit: int = 0

    @F.udtf
    class Largest:
        def __init__(self, analysis):
            self.remaining = analysis.limit

        @staticmethod
        def analyze(table, limit):
            return Analysis(
                StructType().add("twice", table.dataType["id"].dataType),
                partitionBy=[PartitioningColumn("id % 2")],
                orderBy=[OrderingColumn("id", ascending=False)],
                select=[SelectedColumn("id * 2", "twice")],
                limit=limit.value,
            )

        def eval(self, row, limit):
            if not self.remaining:
                raise SkipRestOfInputTableException
            self.remaining -= 1
            yield row

    spark.udtf.register("largest", Largest)
    largest = spark.sql("SELECT * FROM largest(TABLE(FROM range(10)), limit => 1 + 1) ORDER BY 1")
    assert largest.collect() == [Row(twice=12), Row(twice=14), Row(twice=16), Row(twice=18)]
    with pytest.raises(errors.AnalysisException, match="REQUIRED_METADATA_INCOMPATIBLE_WITH_CALL"):
        spark.sql("SELECT * FROM largest(TABLE(FROM range(10)) WITH SINGLE PARTITION, 1)")
    with pytest.raises(errors.AnalysisException, match="missing a required argument"):
        spark.sql("SELECT * FROM largest(TABLE(FROM range(10)))")


@pytest.mark.parametrize(
    ("arguments", "condition"),
    [
        ("limit => 1, limit => 2", "DOUBLE_NAMED_ARGUMENT_REFERENCE"),
        ("limit => 1, 2", "UNEXPECTED_POSITIONAL_ARGUMENT"),
        ("TABLE t", "MISSING_PARENTHESES"),
        ("TABLE(FROM range(1)) PARTITION BY id, id", "INVALID_TABLE_FUNCTION_TABLE_ARGUMENT_PARTITIONING"),
        ("TABLE(FROM range(1)), TABLE(FROM range(1))", "TOO_MANY_TABLE_ARGUMENTS"),
        ("abs(TABLE(FROM range(1)))", "UNSUPPORTED_TABLE_ARGUMENT"),
        ("", "ARGUMENTS_DO_NOT_MATCH_SIGNATURE"),
    ],
)
def test_invalid_arguments(spark, arguments, condition):
    spark.udtf.register("count_up", create_count_up())
    with pytest.raises(errors.PySparkException, match=condition):
        spark.sql(f"SELECT * FROM count_up({arguments})").collect()
