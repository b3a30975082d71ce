"""Compares Python UDFs on Tenon and on Spark: each result value by each return type, and each argument type.

A failing UDF costs Spark a new Python worker, so the cases that succeed on Tenon run on Spark many to a query, and only
a seeded sample of the others runs at all.
"""

import argparse
import datetime
import logging
import random
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import batched, product
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.errors import PySparkException
from pyspark.sql import Column, Row, SparkSession
from pyspark.sql import functions as F

ERROR = "<error>"
CASES_PER_QUERY = 24
RETURN_TYPES = [
    *("boolean", "tinyint", "int", "bigint", "float", "double", "decimal(5,2)", "string", "binary", "date"),
    *("timestamp", "timestamp_ntz", "interval day to second", "array<int>", "array<string>", "array<timestamp>"),
    *("map<string,int>", "struct<a:int,b:string>"),
]
RESULT_VALUES = [
    *(None, True, 1, 300, 2**40, 2**70, 1.0, 1.5, 1e20, float("nan"), "a", "12", "2024-01-02", b"ab"),
    *(Decimal("1.005"), Decimal("12345.6"), datetime.date(2024, 1, 2), datetime.datetime(2024, 1, 2, 3, 4, 5)),
    *(datetime.timedelta(hours=25), [1, None], [1.5], ["1"], [datetime.datetime(2024, 1, 2)], (1, "x"), {"a": 1}),
    *(Row(b="x", a=1), np.int64(7)),
]
ARGUMENTS = [
    *("true", "1Y", "1", "9007199254740993", "1.5F", "1.5D", "1.50", "'a'", "X'FF'", "DATE'2024-01-02'"),
    *("TIMESTAMP'2024-01-02 03:04:05'", "TIMESTAMP_NTZ'2024-01-02 03:04:05'", "INTERVAL 25 HOURS", "array(1, NULL)"),
    *("array(TIMESTAMP'2024-01-02 03:04:05')", "array(X'FF')", "map('k', TIMESTAMP'2024-01-02 03:04:05')"),
    *("named_struct('a', 1, 't', TIMESTAMP'2024-01-02 03:04:05')", "array(named_struct('a', 1, 'b', map(1, 'x')))"),
]
SETTING_VARIANTS = [
    {},
    {
        "spark.sql.execution.pandas.convertToArrowArraySafely": "false",
        "spark.sql.execution.pyspark.binaryAsBytes": "false",
        "spark.sql.execution.pythonUDF.pandas.intToDecimalCoercionEnabled": "true",
        "spark.sql.execution.pythonUDF.pandas.preferIntExtensionDtype": "true",
    },
    {"spark.sql.legacy.execution.pythonUDF.pandas.conversion.enabled": "true"},
]
UDF_FACTORIES: dict[str, Callable[[Any, str], Any]] = {
    "pickled": lambda function, return_type: F.udf(function, return_type, useArrow=False),
    "default": F.udf,
    "pandas": F.pandas_udf,
    "arrow": F.arrow_udf,
}


@dataclass
class Case:
    name: str
    udf_kind: str
    function: Callable[[Any], Any]
    return_type: str
    argument: str = "id"

    def create_column(self) -> Column:
        udf = UDF_FACTORIES[self.udf_kind](self.function, self.return_type)
        # A binary result need not be valid UTF-8.
        return udf(F.expr(self.argument)).cast("string" if self.return_type != "binary" else "binary")


def create_constant_function(udf_kind: str, value: Any) -> Callable[[Any], Any]:
    if udf_kind == "pandas":
        return lambda ids: pd.Series([value] * len(ids))
    if udf_kind == "arrow":
        return lambda ids: pa.array([value] * len(ids))
    return lambda _: value


def create_describing_function(udf_kind: str) -> Callable[[Any], Any]:
    if udf_kind == "pandas":
        return lambda values: pd.Series([f"{values.dtypes} {values.to_numpy().tolist()}"] * len(values))
    if udf_kind == "arrow":
        return lambda values: pa.array([repr(values.to_pylist())] * len(values))
    return lambda value: repr(value)


def generate_cases(udf_kinds: list[str]) -> Iterator[Case]:
    for udf_kind in udf_kinds:
        for value, return_type in product(RESULT_VALUES, RETURN_TYPES):
            name = f"{udf_kind} UDF returns {value!r} as {return_type}"
            yield Case(name, udf_kind, create_constant_function(udf_kind, value), return_type)
        for argument in ARGUMENTS:
            function = create_describing_function(udf_kind)
            yield Case(
                f"{udf_kind} UDF takes {argument}", udf_kind, function, "string", f"if(id = 0, {argument}, NULL)"
            )


def evaluate_cases(spark: SparkSession, cases: list[Case]) -> list[Any]:
    """Returns the first row's value for each case, or ERROR."""
    try:
        return list(spark.range(0, 2, 1, 1).select([case.create_column() for case in cases]).collect()[0])
    except PySparkException:
        if len(cases) == 1:
            return [ERROR]
    return evaluate_cases(spark, cases[: len(cases) // 2]) + evaluate_cases(spark, cases[len(cases) // 2 :])


def create_session(url: str, settings: dict[str, str]) -> SparkSession:
    spark = SparkSession.builder.remote(url).create()
    spark.client.disable_reattachable_execute()
    for key, value in {"spark.sql.session.timeZone": "America/Los_Angeles", **settings}.items():
        spark.conf.set(key, value)
    return spark


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tenon", required=True, metavar="URL")
    parser.add_argument("--spark", required=True, metavar="URL")
    parser.add_argument("--kinds", nargs="+", choices=UDF_FACTORIES, default=list(UDF_FACTORIES))
    parser.add_argument("--settings", type=int, choices=range(len(SETTING_VARIANTS)), default=0, help="variant index")
    parser.add_argument("--error-count", type=int, default=50, help="how many failing cases to run on Spark")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    logging.disable(logging.ERROR)

    tenon = create_session(args.tenon, SETTING_VARIANTS[args.settings])
    results = [(case, evaluate_cases(tenon, [case])[0]) for case in generate_cases(args.kinds)]
    failing = [result for result in results if result[1] == ERROR]
    succeeding = [result for result in results if result[1] != ERROR]
    sampled = random.Random(args.seed).sample(failing, min(args.error_count, len(failing)))

    spark = create_session(args.spark, SETTING_VARIANTS[args.settings])
    difference_count = 0
    for query in [*batched(succeeding, CASES_PER_QUERY, strict=False), *batched(sampled, 1, strict=True)]:
        for (case, actual), expected in zip(query, evaluate_cases(spark, [case for case, _ in query]), strict=True):
            if actual != expected:
                difference_count += 1
                print(f"{case.name}: Spark gives {expected!r}, Tenon {actual!r}", flush=True)
    spark.stop()
    print(f"{len(succeeding) + len(sampled)} of {len(results)} cases compared, {difference_count} differ")
    return int(difference_count > 0)


if __name__ == "__main__":
    sys.exit(main())
