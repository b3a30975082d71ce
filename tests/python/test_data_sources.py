import json

import pyarrow as pa
import pytest
from pyspark import TaskContext, errors
from pyspark.sql import datasource as api
from pyspark.sql import functions as F

from conftest import collect_rows


def register_source(spark, reader=None, writer=None):
    class Source(api.DataSource):
        @classmethod
        def name(cls):
            return "Numbers"

        def schema(self):
            return "n long, label string"

        def reader(self, schema):
            return reader(self.options)

        def writer(self, schema, overwrite):
            return writer(self.options)

    spark.dataSource.register(Source)


@pytest.mark.parametrize("yields_batches", [False, True])
def test_each_partition_of_a_reader_is_a_spark_partition(spark, yields_batches):
    class Reader(api.DataSourceReader):
        def __init__(self, options):
            self.row_count = int(options["ROWS"])

        def partitions(self):
            return [api.InputPartition(index) for index in range(3)]

        def read(self, partition):
            rows = [(partition.value, "x")] * self.row_count
            batch = pa.record_batch(list(zip(*rows, strict=True)), ["n", "label"])
            return iter([batch] if yields_batches else rows)

    register_source(spark, Reader)
    rows = spark.read.format("numbers").option("rows", 20_000).load()
    counts = rows.select("n", F.spark_partition_id().alias("id")).groupBy("n", "id").count()
    assert collect_rows(counts) == [(index, index, 20_000) for index in range(3)]


def test_a_reader_gets_the_filters_and_the_engine_applies_those_that_it_returns(spark):
    class Reader(api.DataSourceReader):
        def __init__(self, options):
            self.accepted = []

        def pushFilters(self, filters):
            self.accepted = [item for item in filters if isinstance(item, api.GreaterThan)]
            return [item for item in filters if item not in self.accepted]

        def read(self, partition):
            return ((n, repr(self.accepted)) for n in range(4))

    register_source(spark, Reader)
    rows = spark.read.format("numbers").load().withColumn("m", F.expr("n + 1")).filter("1 + 1 < n AND n != 1 AND m < 4")
    with pytest.raises(errors.AnalysisException, match="DATA_SOURCE_PUSHDOWN_DISABLED"):
        rows.collect()
    spark.conf.set("spark.sql.python.filterPushdown.enabled", True)
    try:
        label = repr([api.GreaterThan(("n",), 2)])
        assert collect_rows(rows) == [(0, label, 1), (2, label, 3)]
    finally:
        spark.conf.unset("spark.sql.python.filterPushdown.enabled")


def test_a_write_commits_the_messages_of_its_tasks_or_aborts(spark, tmp_path):
    class Writer(api.DataSourceWriter):
        def __init__(self, options):
            self.path = options["path"]

        def write(self, rows):
            message = api.WriterCommitMessage()
            message.summary = [TaskContext.get().partitionId(), sum(1 // (row.id + 1) + 1 for row in rows)]
            return message

        def commit(self, messages):
            (tmp_path / self.path).write_text(json.dumps([message.summary for message in messages]))

        def abort(self, messages):
            (tmp_path / self.path).write_text(f"aborted with {messages[-1]}")

    register_source(spark, writer=Writer)
    spark.range(1, 200_001).write.format("numbers").mode("append").save("committed")
    partition_ids, row_counts = zip(*json.loads((tmp_path / "committed").read_text()), strict=True)
    assert len(set(partition_ids)) == len(partition_ids) and sum(row_counts) == 200_000

    with pytest.raises(errors.PythonException, match="ZeroDivisionError"):
        spark.range(-1, 5, 1, 2).write.format("numbers").mode("overwrite").save("aborted")
    assert (tmp_path / "aborted").read_text() == "aborted with None"
    with pytest.raises(errors.AnalysisException, match="UNSUPPORTED_DATA_SOURCE_SAVE_MODE"):
        spark.range(1).write.format("numbers").save("unused")


def test_a_source_cannot_be_streamed(spark):
    register_source(spark)
    with pytest.raises(errors.UnsupportedOperationException, match="streaming"):
        spark.readStream.format("numbers").load().collect()
