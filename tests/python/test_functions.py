import ctypes
import datetime
import os
import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyspark import TaskContext, errors
from pyspark.sql import Row, Window
from pyspark.sql import functions as F

from conftest import collect_rows, connect, wait_until


@pytest.fixture
def pets(spark):
    return spark.createDataFrame([(1, "cat", 4), (2, "cat", 6), (3, None, None)], "id int, kind string, kilos int")


@pytest.mark.parametrize("use_arrow", [False, True])
@pytest.mark.parametrize(
    ("value", "ddl"),
    [
        (datetime.datetime(2024, 3, 10, 2, 30), "timestamp"),
        (datetime.datetime(2024, 3, 10, 2, 30), "timestamp_ntz"),
        (Decimal("1.50"), "decimal(5,2)"),
        (b"\xff", "binary"),
        ([Row(a=1, b={"k": [None, 1.5]}), None], "array<struct<a:int,b:map<string,array<double>>>>"),
    ],
)
def test_values_pass_through_a_udf_unchanged(spark, value, ddl, use_arrow):
    dataframe = spark.createDataFrame([(value,), (None,)], f"v {ddl}")
    assert dataframe.select(F.udf(lambda v: v, ddl, useArrow=use_arrow)("v")).collect() == [(value,), (None,)]


def test_results_align_with_rows_across_batches(spark):
    double = F.pandas_udf(lambda ids: ids * 2, "long")
    assert spark.range(300_000).filter(double("id") != F.col("id") * 2).count() == 0


def test_pandas_sees_times_in_the_sessions_zone(spark):
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    times = spark.sql("SELECT timestamp'2024-01-01 09:00:00' AS t")
    hour, identity = F.pandas_udf(lambda t: t.dt.hour, "int"), F.pandas_udf(lambda t: t, "timestamp")
    assert collect_rows(times.select(hour("t"), identity("t") == times.t)) == [(9, True)]


def test_an_iterator_function_sets_up_once_for_each_worker(spark):
    spark.conf.set("spark.tenon.threads", 1)

    @F.pandas_udf("double")
    def get_setup_time(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        started = time.time()
        yield from (pd.Series(started, index=ids.index) for ids in batches)

    @F.pandas_udf("long")
    def read_all_batches(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        yield from list(batches)

    dataframe = spark.range(20_000).select(get_setup_time("id").alias("at"), read_all_batches("id").alias("id"))
    assert collect_rows(dataframe.agg(F.countDistinct("at"), F.countDistinct("id"))) == [(1, 20_000)]


def test_aggregates_in_groups_windows_and_sql(spark, pets):
    @F.pandas_udf("double")
    def mean(values: pd.Series) -> float:
        return values.mean()

    assert collect_rows(pets.groupBy("kind").agg(mean("kilos"))) == [("cat", 5.0), (None, None)]
    assert collect_rows(pets.select(mean("id").over(Window.orderBy("id")))) == [(1.0,), (1.5,), (2.0,)]
    spark.udf.register("my_mean", mean)
    assert spark.sql("SELECT my_mean(id) FROM range(5)").columns == ["my_mean(id)"]


def test_maps_over_partitions(spark):
    def filter_even_ids(dataframes):
        yield from (dataframe[dataframe.id % 2 == 0] for dataframe in dataframes)

    def count_rows(batches):
        yield pa.record_batch({"n": [sum(batch.num_rows for batch in batches)]})

    assert spark.range(200_001).mapInPandas(filter_even_ids, "id long").count() == 100_001
    assert collect_rows(spark.range(9000).mapInArrow(count_rows, "n long")) == [(9000,)]


def test_a_partition_streams_through_one_call(spark):
    def number_batches(batches):
        for index, batch in enumerate(batches):
            yield pa.record_batch({"index": [index], "n": [batch.num_rows]})

    def read_first_batch(batches):
        yield next(batches)

    numbered = spark.range(300_000).coalesce(1).mapInArrow(number_batches, "index long, n long").collect()
    assert [row["index"] for row in numbered] == list(range(len(numbered)))
    assert sum(row.n for row in numbered) == 300_000
    assert spark.range(300_000).repartition(3).mapInArrow(read_first_batch, "id long").count() == 30_000
    # This partition is too large to materialize.
    assert len(spark.range(10**13).coalesce(1).mapInArrow(number_batches, "index long, n long").take(20)) == 20


@pytest.mark.parametrize("max_row_count", [None, 700])
def test_batches_respect_max_records_per_batch(spark, max_row_count):
    @F.pandas_udf("long")
    def get_batch_size(ids: pd.Series) -> pd.Series:
        return ids * 0 + len(ids)

    def get_sizes(dataframes):
        yield from (pd.DataFrame({"n": [len(dataframe)]}) for dataframe in dataframes)

    rows = spark.range(30_000)
    if max_row_count:
        spark.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", max_row_count)
    try:
        assert rows.select(F.max(get_batch_size("id"))).first()[0] <= (max_row_count or 10_000)
        assert rows.mapInPandas(get_sizes, "n long").agg(F.max("n"), F.sum("n")).first() == (
            max_row_count or 10_000,
            30_000,
        )
    finally:
        spark.conf.unset("spark.sql.execution.arrow.maxRecordsPerBatch")


def test_groups_and_cogroups(spark, pets):
    def count_group(key, dataframe):
        return pd.DataFrame({"n": [len(dataframe)], "kind": [key[0]]})

    def get_sizes(key, left, right):
        return pd.DataFrame([(key[0], len(left), len(right))])

    food = spark.createDataFrame([("cat",), ("eel",), (None,)], "kind string")
    assert collect_rows(pets.groupBy("kind").applyInPandas(count_group, "kind string, n int")) == [
        ("cat", 2),
        (None, 1),
    ]
    cogrouped = pets.groupBy("kind").cogroup(food.groupBy("kind")).applyInPandas(get_sizes, "kind string, a int, b int")
    assert collect_rows(cogrouped) == [("cat", 2, 1), ("eel", 0, 1), (None, 1, 1)]


@pytest.mark.parametrize(("last_value", "last_dtype"), [(4, "int64"), (None, "float64")])
def test_each_group_has_its_own_index_and_dtypes(spark, last_value, last_dtype):
    def describe_group(dataframe):
        return pd.DataFrame([(dataframe.k[0], str(dataframe.v.dtype), str(list(dataframe.index)))])

    rows = spark.createDataFrame([(1, 1), (1, 2), (2, 3), (2, last_value)], "k long, v long")
    described = rows.groupBy("k").applyInPandas(describe_group, "k long, dtype string, index string")
    assert collect_rows(described) == [(1, "int64", "[0, 1]"), (2, last_dtype, "[0, 1]")]


def test_an_uploaded_module_can_be_imported(spark, tmp_path):
    (tmp_path / "uploaded.py").write_text("ANSWER = 42")
    spark.addArtifact(str(tmp_path / "uploaded.py"), pyfile=True)
    assert collect_rows(spark.range(1).select(F.udf(lambda: __import__("uploaded").ANSWER, "int")())) == [(42,)]


def test_uploaded_files_and_archives_are_in_the_working_directory(serve, tmp_path):
    spark = connect(serve().url)
    spark.udf.register("read_text", lambda name: Path(name).read_text())
    (tmp_path / "data").mkdir()
    (tmp_path / "data/note.txt").write_text("hello")
    spark.addArtifact(str(tmp_path / "data/note.txt"), file=True)
    spark.addArtifact(shutil.make_archive(tmp_path / "data", "gztar", tmp_path / "data") + "#unpacked", archive=True)
    assert spark.sql("SELECT read_text('note.txt'), read_text('unpacked/note.txt')").first() == ("hello", "hello")


def test_named_arguments(spark):
    subtract = spark.udf.register("subtract", lambda left, right=1: left - right, "long")
    from_sql = spark.sql("SELECT subtract(right => 2, left => id), subtract(id) FROM range(5, 6)")
    assert from_sql.columns[0] == "subtract(right => 2, left => id)" and collect_rows(from_sql) == [(3, 4)]
    assert collect_rows(spark.range(5, 6).select(subtract("id", right=F.lit(3)))) == [(2,)]


def test_a_map_sees_its_partition_id(spark):
    def get_partition_id(batches):
        yield pa.record_batch({"id": [TaskContext.get().partitionId()]})

    assert collect_rows(spark.range(10).repartition(3).mapInArrow(get_partition_id, "id long")) == [(0,), (1,), (2,)]


def test_a_map_cannot_return_null_for_a_type_that_is_not_nullable(spark):
    def return_null(batches):
        yield pa.record_batch({"s": [{"a": 1}, {"a": None}]})

    with pytest.raises(errors.PythonException, match="column 's' is null"):
        spark.range(1).mapInArrow(return_null, "s struct<a: long not null>").collect()


@pytest.mark.parametrize(
    ("settings", "function", "message"),
    [
        ({"faulthandler.enabled": "true"}, lambda: ctypes.string_at(0), "Segmentation fault"),
        ({"killOnIdleTimeout": "true", "idleTimeoutSeconds": "1"}, lambda: time.sleep(60), "idle timeout"),
        ({"tracebackWithLocals.enabled": "true"}, lambda divisor=0: 1 / divisor, "divisor = 0"),
    ],
)
def test_settings_that_diagnose_a_worker(spark, settings, function, message):
    for name, value in settings.items():
        spark.conf.set(f"spark.sql.execution.pyspark.udf.{name}", value)
    try:
        with pytest.raises(errors.PySparkException, match=message):
            spark.range(1).select(F.udf(function)()).collect()
    finally:
        for name in settings:
            spark.conf.unset(f"spark.sql.execution.pyspark.udf.{name}")


def test_a_function_that_raises_or_dies_fails_only_its_query(pets):
    def raise_key_error(number):
        raise KeyError(f"not {number}")

    with pytest.raises(errors.PythonException, match=r"(?s)in raise_key_error.*KeyError: 'not 1'"):
        pets.select(F.udf(raise_key_error)("id")).collect()
    with pytest.raises(errors.PySparkException, match="died"):
        pets.select(F.udf(lambda _: os._exit(1))("id")).collect()
    with pytest.raises(errors.PySparkException, match="RESULT_ROWS_MISMATCH"):
        pets.select(F.pandas_udf(lambda ids: ids[:1], "int")("id")).collect()
    assert collect_rows(pets.select(F.udf(str)("id"))) == [("1",), ("2",), ("3",)]


def test_interrupt_kills_a_blocked_worker(spark, tmp_path):
    def block_forever():
        (tmp_path / str(os.getpid())).touch()
        time.sleep(600)

    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(spark.range(1).select(F.udf(block_forever)()).collect)
        wait_until(lambda: os.listdir(tmp_path))
        spark.interruptAll()
        assert future.exception(20).getCondition() == "OPERATION_CANCELED"
    wait_until(lambda: not os.path.exists(f"/proc/{os.listdir(tmp_path)[0]}"))


@pytest.mark.parametrize("result", [Row(a=1), np.int64(1)], ids=["row", "numpy"])
def test_without_arrow_a_result_that_spark_cannot_unpickle_is_an_error(spark, result):
    with pytest.raises(errors.PickleException, match="useArrow=False cannot return"):
        spark.range(1).select(F.udf(lambda: result, "int", useArrow=False)()).collect()
