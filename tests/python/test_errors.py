"""What a client learns about an error. tests/cases/api_settings.jsonl compares parameters and contexts with Spark's."""

import pytest
from pyspark import errors
from pyspark.sql.connect import proto

from test_protocol import execute_plan

UNSUPPORTED_CALLS = {
    "spark.readStream": lambda spark: spark.readStream.format("rate").load().schema,
    "df.writeStream": lambda spark: spark.range(1).writeStream.format("memory").start(),
    "spark.streams": lambda spark: spark.streams.active,
    "KMeans.fit": lambda spark: execute_plan(
        spark, proto.Plan(command={"ml_command": {"fit": {"estimator": {"name": "ml.clustering.KMeans"}}}})
    ),
}


@pytest.mark.parametrize("name", UNSUPPORTED_CALLS)
def test_an_unsupported_call_has_the_name_that_the_user_wrote(spark, name):
    with pytest.raises(errors.UnsupportedOperationException, match=f"`{name}`"):
        UNSUPPORTED_CALLS[name](spark)


def test_a_message_has_the_call_site_of_the_failing_column(spark):
    numbers = spark.range(1)
    with pytest.raises(errors.ArithmeticException, match=r'"__mod__" was called from\n.*test_errors\.py:\d+\n$'):
        numbers.select((numbers.id % 0) * 2).collect()


def test_a_long_message_is_complete(spark):
    with pytest.raises(errors.SparkRuntimeException) as error:
        spark.sql("SELECT raise_error(repeat('é', 20000))").collect()
    assert "é" * 20000 in error.value.getMessage()


def test_parameters_and_contexts_have_no_secrets(spark):
    spark.conf.set("my.password", "correct-horse")
    with pytest.raises(errors.NumberFormatException) as error:
        spark.sql("SELECT int('correct-horse')").collect()
    assert error.value.getMessageParameters()["expression"] == "'*********(redacted)'"
    assert error.value.getQueryContext()[0].fragment() == "SELECT int('*********(redacted)')"


def test_a_null_setting_is_refused(spark):
    with pytest.raises(errors.IllegalArgumentException, match=r"my\.key"):
        spark.conf.set("my.key", None)
