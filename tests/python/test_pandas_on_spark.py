"""The internal functions that pandas on Spark and DataFrame.plot call, against pandas."""

import numpy as np
import pandas as pd
import pytest
from pyspark.errors import AnalysisException, ArithmeticException
from pyspark.sql import functions as F
from pyspark.sql.internal import InternalFunction

pytestmark = pytest.mark.filterwarnings("ignore::pyspark.pandas.utils.PandasAPIOnSparkAdviceWarning")

OPERATIONS = {
    "default index": lambda table: table.sort_values("y", ascending=False).reset_index(drop=True).y,
    "variance": lambda table: table[["x", "y"]].var(ddof=2),
    "standard deviation": lambda table: table.groupby("key").x.std(ddof=0).sort_index(),
    "skewness": lambda table: table[["x", "y"]].skew(),
    "kurtosis": lambda table: table[["x", "y"]].kurt(),
    "covariance": lambda table: table[["x", "y"]].cov().x,
    "product": lambda table: table.groupby("key").x.prod().sort_index(),
    "cumulative product": lambda table: table.x.cumprod(),
    "mode": lambda table: table.x.round().mode(dropna=False).sort_values().reset_index(drop=True),
    "exponential mean": lambda table: table.x.ewm(alpha=0.3).mean(),
    "exponential mean without NULLs": lambda table: table.x.ewm(span=4, ignore_na=True).mean(),
    "interpolation": lambda table: table.x.interpolate(),
}


@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
def test_operation_matches_pandas(spark, operation):
    spark.conf.set("spark.tenon.batchRows", 3)
    generator = np.random.default_rng(1)
    table = pd.DataFrame({"key": generator.integers(3, size=60), "x": generator.normal(size=60), "y": range(60)})
    table.loc[generator.random(60) < 0.4, "x"] = None
    result = operation(spark.createDataFrame(table).pandas_api()).to_pandas()
    pd.testing.assert_series_equal(result, operation(table), check_index_type=False)


def test_the_functions_of_plots(spark):
    bounds = F.lit([1.0, 3.0, 5.0])
    positions = spark.range(7).select(InternalFunction.array_binary_search(bounds, F.col("id")))
    assert [row[0] for row in positions.collect()] == [-1, 0, -2, 1, -3, 2, -4]
    extremes = spark.range(7).agg(*(InternalFunction.collect_top_k("id", 2, reverse) for reverse in (False, True)))
    assert tuple(extremes.first()) == ([6, 5], [0, 1])


def test_an_integer_product_overflows(spark):
    with pytest.raises(ArithmeticException, match="ARITHMETIC_OVERFLOW"):
        spark.range(1, 30).agg(InternalFunction.product("id", True)).collect()


def test_sql_lacks_the_internal_functions(spark):
    with pytest.raises(AnalysisException, match="UNRESOLVED_ROUTINE"):
        spark.sql("SELECT pandas_skew(1)").collect()
